#include "model/analysis/scan/rules/rules.h"
#include "model/analysis/scan/zero_runs.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/io/paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace ckpt::rules {
namespace {

constexpr std::uint64_t fewestRows = 2;

/// A run may miss a row's bounds by this many times the most zeros in a row nearby, and by a few elements more.
constexpr std::uint64_t gapsOfSlack = 4;
constexpr std::uint64_t elementsOfSlack = 2;

/// A vector has no rows to compare a run with. A run in one counts only if it is this long, or goes on into a matrix.
constexpr std::uint64_t shortestInVector = mebibyte;
constexpr std::uint64_t shortestEndOfParameter = 64 * kibibyte;

/// Downloads go in pieces of whole MiB, and some disks and copies in smaller blocks.
constexpr std::uint64_t downloadPiece = mebibyte;
constexpr std::uint64_t copyBlock = 64 * kibibyte;

constexpr std::uint64_t shortestOverTensors = 16 * kibibyte;
constexpr std::size_t fewestLostWeights = 2;

/// A tensor whose values lie in a file as they are.
struct PlacedTensor {
    TensorId id;
    FileId file;
    ByteRange range;
};

/// The part of a stretch of zeros that lies in one tensor.
struct Span {
    const PlacedTensor* place;
    ZeroRun run;
};

/// Zeros in a row in a file, over any number of tensors and whatever lies between those.
struct Stretch {
    std::vector<Span> spans{};
    ByteRange range{};
    bool endsFile = false;
};

std::vector<PlacedTensor> inFileOrder(const Evidence& evidence)
{
    const Manifest& checkpoint = evidence.checkpoint;
    const auto isTensor = [&](NodeId id) {
        return checkpoint.node(id).kind == NodeKind::Tensor && checkpoint.node(id).role == NodeRole::Part;
    };
    std::vector<PlacedTensor> tensors;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        const Summary* summary = evidence.results.summaryOf(id);

        // The layers of a flat vector of parameters have rows, so they are judged in its place.
        if (!summary || summary->count() == 0 || std::ranges::any_of(checkpoint.children(tensor.mainName), isTensor))
            continue;
        const Extent extent = checkpoint.firstStorageOf(id).extent.value_or(Extent());
        const ByteRange bytes = tensor.storedView().span();
        tensors.push_back({id, extent.file, {extent.range.offset + bytes.offset, bytes.size}});
    }
    std::ranges::stable_sort(tensors, {},
                             [](const PlacedTensor& each) { return std::pair(each.file, each.range.offset); });
    return tensors;
}

/// A name without its numbers, and a shape: what the same tensor of another layer shares.
std::pair<std::string, Shape> kindOf(const Manifest& checkpoint, TensorId id)
{
    std::string name = checkpoint.pathOf(id);
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return {std::move(name), checkpoint.tensor(id).shape()};
}

class ZeroRunJudge {
public:
    explicit ZeroRunJudge(const Evidence& evidence)
        : m_evidence(evidence), m_checkpoint(evidence.checkpoint), m_tensors(inFileOrder(evidence))
    {
    }

    std::vector<Finding> judge()
    {
        std::vector<Stretch> suspect;
        std::vector<Stretch> ignored;
        for (Stretch& stretch : findStretches()) {
            const std::vector<TensorId> witnesses = witnessesOf(stretch);
            if (witnesses.empty())
                continue;
            const auto isIgnored = [this](TensorId id) { return m_evidence.isIgnored[indexOf(id)]; };
            const auto stillCounts = [&](const Span& each) {
                return isOfWeightMatrix(each) && !isIgnored(each.place->id);
            };
            const bool isExcused =
                std::ranges::all_of(witnesses, isIgnored) && std::ranges::none_of(stretch.spans, stillCounts);
            (isExcused ? ignored : suspect).push_back(std::move(stretch));
        }
        std::vector<Finding> findings;
        if (!suspect.empty())
            findings.push_back(describe(suspect));
        if (!ignored.empty()) {
            findings.push_back(describe(ignored));
            findings.back().excused = true;
        }
        return findings;
    }

private:
    const TensorView& viewOf(const Span& span) const { return m_checkpoint.tensor(span.place->id).storedView(); }

    bool hasChecksum(const Span& span) const
    {
        return m_checkpoint.format().checksumsValues || m_checkpoint.firstStorageOf(span.place->id).crc32;
    }

    std::uint64_t offsetOf(const Span& span, std::uint64_t element) const
    {
        return span.place->range.offset + element * sizeOf(viewOf(span).dtype);
    }

    std::vector<Stretch> findStretches() const
    {
        std::vector<Stretch> stretches;
        const PlacedTensor* open = nullptr; // The tensor at whose end the last stretch stands.
        for (const PlacedTensor& place : m_tensors) {
            bool continues = open && open->file == place.file && open->range.end() <= place.range.offset;
            if (open && open->file != place.file)
                stretches.back().endsFile = true;
            open = nullptr;
            for (const ZeroRun& run : m_evidence.results.find(place.id)->zeroRuns.runs) {
                const Span span = {&place, run};
                if (!std::exchange(continues, false) || run.first > 0)
                    stretches.push_back({.range = {offsetOf(span, run.first)}});
                Stretch& stretch = stretches.back();
                stretch.spans.push_back(span);
                stretch.range.size = offsetOf(span, run.end) - stretch.range.offset;
                open = run.end == elementCount(viewOf(span).shape) ? &place : nullptr;
            }
        }
        if (open)
            stretches.back().endsFile = true;
        std::erase_if(stretches, [](const Stretch& each) { return each.range.size < ZeroRunFinder::shortestRun; });
        return stretches;
    }

    enum class Side { Start, End };

    /// How many zeros in a row the elements near that end would explain.
    static std::uint64_t slackAt(const Span& span, Side side)
    {
        return gapsOfSlack * (side == Side::Start ? span.run.gapBefore : span.run.gapAfter) + elementsOfSlack;
    }

    bool liesInsideTensor(const Span& span, Side side) const
    {
        const std::uint64_t count = elementCount(viewOf(span).shape);
        return (side == Side::Start ? count - span.run.first : span.run.end) % count > slackAt(span, side);
    }

    /// Pruning by magnitude can leave a weak row with one value near its start. So a run splits a row only if both
    /// parts are longer than the slack.
    static bool splitsRow(const Span& span, Side side, std::uint64_t rowLength)
    {
        const std::uint64_t column = (side == Side::Start ? span.run.first : span.run.end) % rowLength;
        return std::min(column, rowLength - column) > slackAt(span, side);
    }

    /// Whether a stretch is whole blocks of the file that are not whole blocks of its tensor, as pruned heads would be.
    static bool isBlocksOfFile(const Stretch& stretch)
    {
        return stretch.range.offset % copyBlock == 0 && stretch.range.size % copyBlock == 0 &&
               stretch.spans.front().place->range.offset % copyBlock != 0;
    }

    /// Whether a stretch starts or ends where nothing in the model would make it.
    bool cutsAcross(const Stretch& stretch, const Span& span, Side side) const
    {
        // Zeros that pass a checksum were there at the save, as when a damaged file was loaded and saved again.
        // Buffers and optimizer state have such zeros by design, so only parameters are judged then.
        const Role role = m_evidence.roles.of(span.place->id);
        const Role lastJudged = hasChecksum(span) ? Role::Parameter : Role::Optimizer;
        const DType dtype = viewOf(span).dtype;
        if (role > lastJudged || dtype == DType::Bool || !liesInsideTensor(span, side))
            return false;
        const std::uint64_t place = side == Side::Start ? stretch.range.offset : stretch.range.end();
        if ((place % downloadPiece == 0 && stretch.range.size >= downloadPiece) || isBlocksOfFile(stretch))
            return true;
        const std::uint64_t row = m_evidence.results.find(span.place->id)->zeroRuns.rowLength;
        if (row > 0)
            return stretch.range.size >= fewestRows * row * sizeOf(dtype) && splitsRow(span, side, row);

        // An optimizer's flat state is zero for every unused row, and a table of counts for every unused word. So
        // neither optimizer state nor integer buffers count here.
        const auto takesMatrix = [this](const Span& each) { return isOfWeightMatrix(each); };
        const std::uint64_t shortest =
            stretch.endsFile && role == Role::Parameter ? shortestEndOfParameter : shortestInVector;
        return (stretch.range.size >= shortest || std::ranges::any_of(stretch.spans, takesMatrix)) &&
               (role == Role::Parameter || (role == Role::Weight && !isInteger(dtype)));
    }

    bool isZero(TensorId id) const { return isAllZero(*m_evidence.results.summaryOf(id)); }

    bool isWeightMatrix(TensorId id) const
    {
        return isWeight(m_evidence.roles.of(id)) && isMatrix(m_checkpoint.tensor(id).shape());
    }

    bool isOfWeightMatrix(const Span& span) const
    {
        const std::uint64_t bytes = offsetOf(span, span.run.end) - offsetOf(span, span.run.first);
        return bytes >= ZeroRunFinder::shortestRun && isWeightMatrix(span.place->id);
    }

    void surveyWeights()
    {
        for (const PlacedTensor& place : m_tensors) {
            const bool isOfModel = isWeight(m_evidence.roles.of(place.id));
            m_weightBytes += isOfModel ? place.range.size : 0;
            m_hasValues = m_hasValues || (isOfModel && !isZero(place.id));
            if (isWeightMatrix(place.id) && !isZero(place.id))
                m_trainedKinds.insert(kindOf(m_checkpoint, place.id));
        }
    }

    /// Whole weights under a stretch that no initialisation explains.
    std::vector<TensorId> lostWeightsOf(const Stretch& stretch)
    {
        std::vector<TensorId> matrices;
        std::vector<TensorId> gains;
        std::uint64_t bytes = 0;
        for (const Span& span : stretch.spans) {
            const TensorId id = span.place->id;
            if (!isZero(id) || !isWeight(m_evidence.roles.of(id)))
                continue;
            const std::string path = m_checkpoint.pathOf(id);
            if (isWeightMatrix(id) && !startsAtZero(path)) {
                matrices.push_back(id);
                bytes += span.place->range.size;
            } else if (!isWeightMatrix(id) && mentions(ownNameIn(path), {"weight", "gamma", "var", "variance"})) {
                gains.push_back(id);
            }
        }
        if (matrices.empty())
            return {};
        if (m_weightBytes == 0)
            surveyWeights();
        const auto isParameter = [this](TensorId id) { return m_evidence.roles.of(id) == Role::Parameter; };
        if (!m_hasValues && std::ranges::any_of(matrices, isParameter))
            return matrices;

        // The zeros of pruned layers begin and end at the bounds of tensors. Such a stretch counts only at the end of
        // a file without checksums, which may be unfinished.
        const bool cutsTensor =
            liesInsideTensor(stretch.spans.front(), Side::Start) || liesInsideTensor(stretch.spans.back(), Side::End);
        if (!cutsTensor && (!stretch.endsFile || hasChecksum(stretch.spans.back())))
            return {};
        const bool isMostOfModel = (cutsTensor || !m_hasValues) && 2 * bytes > m_weightBytes;
        if (!isMostOfModel)
            std::erase_if(matrices, [this](TensorId id) { return !m_trainedKinds.contains(kindOf(m_checkpoint, id)); });
        return matrices.size() + gains.size() >= fewestLostWeights ? matrices : std::vector<TensorId>();
    }

    /// The tensors that show a stretch to be no part of the model. None where it may be one.
    std::vector<TensorId> witnessesOf(const Stretch& stretch)
    {
        std::vector<TensorId> witnesses;
        if (stretch.range.size >= shortestOverTensors)
            witnesses = lostWeightsOf(stretch);
        if (cutsAcross(stretch, stretch.spans.front(), Side::Start))
            witnesses.push_back(stretch.spans.front().place->id);
        if (cutsAcross(stretch, stretch.spans.back(), Side::End))
            witnesses.push_back(stretch.spans.back().place->id);
        return witnesses;
    }

    Finding describe(std::span<const Stretch> stretches) const
    {
        std::set<TensorId> seen;
        std::set<FileId> files;
        std::uint64_t bytes = 0;
        const FileId file = stretches.front().spans.front().place->file;
        Finding finding = {.code = FindingCode::ZeroRun, .extent = Extent{file, stretches.front().range}};
        for (const Stretch& stretch : stretches) {
            bytes += stretch.range.size;
            for (const Span& span : stretch.spans) {
                files.insert(span.place->file);
                const TensorId id = m_checkpoint.packedWeightOf(span.place->id).value_or(span.place->id);
                if (seen.insert(id).second)
                    finding.tensors.push_back(id);
            }
        }

        std::uint64_t total = 0;
        std::vector<std::string> names;
        for (const PlacedTensor& place : m_tensors)
            total += files.contains(place.file) ? place.range.size : 0;
        for (const FileId id : m_checkpoint.files().size() > 1 ? files : std::set<FileId>())
            names.push_back(printable(m_checkpoint.shortNameOf(m_checkpoint.fileInfo(id).path)));
        if (std::ranges::any_of(finding.tensors,
                                [&](TensorId id) { return !m_checkpoint.tensor(id).pieces.empty(); })) {
            names = {"the joined values"}; // The zeros may be in any rank's file.
            finding.extent.reset();
        }

        const bool isTail = stretches.size() == 1 && stretches.front().endsFile;
        const std::uint64_t percent = (100 * bytes + total / 2) / std::max({total, bytes, std::uint64_t{1}});
        finding.message = fmt::format(
            "{}{} of {} ({}%){} is only zeros where {} should have values, as after an unfinished download.",
            isTail ? "The last " : "", readableSize(bytes), names.empty() ? "this file" : listInWords(names, 3),
            percent > 0 ? std::to_string(percent) : "under 1",
            stretches.size() > 1 ? ", in " + groupDigits(stretches.size()) + " places," : "",
            counted(finding.tensors.size(), "tensor"));
        return finding;
    }

    const Evidence& m_evidence;
    const Manifest& m_checkpoint;
    std::vector<PlacedTensor> m_tensors;
    std::uint64_t m_weightBytes = 0;
    bool m_hasValues = false;
    std::set<std::pair<std::string, Shape>> m_trainedKinds;
};

} // namespace

std::vector<Finding> judgeZeroRuns(const Evidence& evidence)
{
    return ZeroRunJudge(evidence).judge();
}

} // namespace ckpt::rules

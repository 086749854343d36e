#include "model/core/text.h"
#include "model/io/error.h"
#include "model/layouts/distributed/gathering.h"
#include "model/layouts/huggingface/shard_index.h"

#include <algorithm>

/// What DCP's HuggingFaceStorageWriter leaves: shard-RANK-model-K-of-N.safetensors, each with pieces under the names
/// of their tensors and their offsets in its header. Nothing records a whole shape, or how many ranks there were.
namespace ckpt::layouts {
namespace {

bool isPieceFile(std::string_view name)
{
    return name.starts_with("shard-") && contains(name, "-model-") && name.ends_with(".safetensors") &&
           NumberedName::behind(name, "shard") && ShardName::parse(name);
}

/// The files count from 1.
std::uint32_t rankOfPieceFile(const std::string& name)
{
    return std::max(NumberedName::behind(name, "shard")->number, 1U) - 1;
}

class PieceFileReader {
public:
    PieceFileReader(const Place& place, Assembly& assembly) : m_place(place), m_assembly(assembly) {}

    void read(const Save& save)
    {
        m_assembly.openEach(m_place, save.files, [this](Part& part) { gather(part); });
        const std::optional<Finding> absence = reportAbsentFiles(save);
        for (const std::string& name : m_order) {
            Gathering& gathering = m_tensors.at(name);
            gathering.growToFit();
            gathering.lose(absence);
            gathering.lose(m_damage);
            const std::optional<Finding>& doubt = absence ? absence : m_damage;
            const TensorId id = doubt && mayLackItsEnd(gathering) ? m_assembly.builder().addLost(*doubt)
                                                                  : std::move(gathering).join(m_assembly, m_rankCount);
            m_assembly.builder().addName(m_place.parent, Segment::key(name), id);
        }
    }

private:
    void gather(Part& part)
    {
        const std::uint32_t rank = rankOfPieceFile(fileNameOf(part.name));
        m_rankCount = std::max(m_rankCount, rank + 1);
        m_assembly.adoptFindings(part, true);
        const Branch root(part.content.get());
        const Value* placing = root["__metadata__"]["DCP_SHARDING_INFO"].value();
        Json offsets;
        ignoreDamage([&] { offsets = placing ? parseJson(*textInMemory(placing->text)) : Json(); });
        if (!offsets.is_object() && !part.failure)
            part.failure = {FindingCode::Malformed, printable(part.name) + " does not say where its pieces belong."};
        if (part.failure) {
            m_assembly.report(m_place, m_damage.emplace(*part.failure));
            m_lastInDoubt = std::max(m_lastInDoubt, rank);
        }

        for (const Branch& entry : root.children()) {
            const Tensor* tensor = entry.tensor();
            if (!tensor)
                continue;
            const auto [known, isNew] = m_tensors.try_emplace(entry.name(), tensor->dtype(), tensor->shape());
            if (isNew)
                m_order.push_back(entry.name());
            Shape offset;
            for (const Json& number : memberOf(memberOf(offsets, entry.name()), "saved_offsets"))
                offset.push_back(countIn(number).value_or(UINT32_MAX));
            if (isPlainlyStored(tensor) && offsets.is_object())
                known->second.add({offset, adoptView(*part.content, tensor->view, m_assembly.builder()), rank});
            else
                known->second.lose(part.failure.value_or(
                    Finding{FindingCode::UnsupportedTensor,
                            "Elements of type " + printable(tensor->dtypeName()) + " are not decoded."}));
        }
    }

    /// A rank with nothing for one of the N files skips it, so only a rank or a file that nobody has is missed.
    std::optional<Finding> reportAbsentFiles(const Save& save)
    {
        std::set<std::uint32_t> ranks;
        std::set<std::uint32_t> numbers;
        for (const std::string& name : save.files) {
            ranks.insert(rankOfPieceFile(name));
            numbers.insert(ShardName::parse(name)->name.number);
        }
        std::vector<std::string> absent;
        for (std::uint32_t rank = 0; rank < m_rankCount; ++rank) {
            if (!ranks.contains(rank)) {
                absent.push_back(NumberedName{"shard-", 0, 5, "-*"}.with(rank + 1));
                m_lastInDoubt = std::max(m_lastInDoubt, rank);
            }
        }
        const ShardName first = *ShardName::parse(save.files.front());
        for (std::uint32_t number = 1; number <= first.count; ++number) {
            if (!numbers.contains(number))
                absent.push_back(NumberedName{"*-model-", 0, 5, first.name.after}.with(number));
        }
        if (absent.empty())
            return std::nullopt;
        Finding finding = {FindingCode::MissingShard, "The files " + printable(listInWords(absent)) + " are missing."};
        m_assembly.report(m_place, finding);
        return finding;
    }

    /// Pieces that fit together may still be only the start of their tensor, unless a later rank has its last corner.
    bool mayLackItsEnd(const Gathering& gathering) const
    {
        const auto last = std::ranges::max_element(gathering.pieces(), {}, &RankPiece::offset);
        return last == gathering.pieces().end() ||
               (last->rank <= m_lastInDoubt && !gathering.shape().empty() && !isInteger(last->view.dtype));
    }

    const Place& m_place;
    Assembly& m_assembly;
    std::map<std::string, Gathering> m_tensors;
    std::vector<std::string> m_order;
    std::optional<Finding> m_damage;
    std::uint32_t m_rankCount = 1;
    std::uint32_t m_lastInDoubt = 0; ///< The highest rank whose files are missing or damaged.
};

void readPieceFiles(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("pytorch-dcp-safetensors", "PyTorch distributed checkpoint (safetensors)");
    assembly.composition().isSplit = true;
    if (save.files.size() == 1 && fileNameOf(assembly.draft().path()) == save.files.front()) {
        assembly.report(place, {FindingCode::Partial,
                                "This file holds one rank's pieces, and does not record their whole shapes. "
                                "The rest is in the other ranks' files, shard-*.safetensors."});
    }
    PieceFileReader(place, assembly).read(save);
    assembly.setWeights(place, place.parent);
}

std::vector<Save> findPieceFiles(const Listing& listing)
{
    std::vector<Save> saves = saveOfFiles(listing, isPieceFile);
    for (Save& save : saves)
        save.mayGrow = true;
    return saves;
}

} // namespace

constexpr Layout dcpSafetensorsLayout = {findPieceFiles, readPieceFiles, isPieceFile};

} // namespace ckpt::layouts

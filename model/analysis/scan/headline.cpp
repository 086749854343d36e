#include "model/analysis/scan/headline.h"

#include "model/core/text.h"
#include "model/core/totals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace ckpt {
namespace {

/// "1 of 54 tensors holds", "3 of 54 tensors hold".
std::string share(std::uint64_t part, std::uint64_t whole, std::string_view singular, std::string_view plural)
{
    return fmt::format("{} of {} {}", groupDigits(part), counted(whole, "tensor"), part == 1 ? singular : plural);
}

std::uint64_t countWith(TensorStatus status, const Manifest& checkpoint, const ScanResults& results)
{
    std::uint64_t count = 0;
    for (const TensorId id : checkpoint.tensorIds())
        count += isCounted(checkpoint, id) && results.statusOf(checkpoint, id) == status ? 1 : 0;
    return count;
}

std::string pointerOnlyHeadline(const Manifest& checkpoint, const ScanResults& results, std::uint64_t total)
{
    bool allAreAddresses = checkpoint.conventions().savesDeviceAddresses;
    bool allArePlaceholders = true;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        if (tensor.status != TensorStatus::PointerOnly)
            continue;
        allArePlaceholders = allArePlaceholders && tensor.isPlaceholder;
        allAreAddresses = allAreAddresses && checkpoint.placementOf(id).isDevice();
    }

    const std::uint64_t lost = countWith(TensorStatus::PointerOnly, checkpoint, results);
    const std::string opening = fmt::format("{} weights are not in this {}.", lost == total ? "The" : "Some",
                                            checkpoint.composition() ? "folder" : "file");
    if (allArePlaceholders)
        return fmt::format("{} {} for values kept in other files.", opening,
                           share(lost, total, "is a placeholder", "are placeholders"));
    return fmt::format("{} {} {}.", opening, share(lost, total, "holds", "hold"),
                       allAreAddresses ? "only a GPU address" : "no values");
}

std::string nonFiniteHeadline(const Manifest& checkpoint, const Diagnosis& diagnosis, std::uint64_t total)
{
    std::uint64_t spoiled = 0;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.verdict() == Verdict::NonFinite)
            spoiled += std::ranges::count_if(finding.tensors, [&](TensorId id) { return isCounted(checkpoint, id); });
    }
    return spoiled == 0 ? diagnosis.findings.front().message : share(spoiled, total, "holds", "hold") + " NaN or Inf.";
}

std::string corruptHeadline(const Manifest& checkpoint, const ScanResults& results, const Diagnosis& diagnosis,
                            std::uint64_t total)
{
    const Finding& first = diagnosis.findings.front();

    // A wrong digest does not say which bytes differ, so no tensor is called whole. A run of zeros is the likely cause.
    if (diagnosis.hasWrongDigest && first.code == FindingCode::ChecksumMismatch && first.tensors.empty()) {
        const Finding* zeros = diagnosis.find(FindingCode::ZeroRun);
        return zeros ? zeros->message : first.message;
    }

    // Zeros at the end of a file cause whatever other damage its reader met, so they are named first.
    const Finding* zeroEnd = diagnosis.find(FindingCode::ZeroFilled);
    const std::string& cause = (zeroEnd ? *zeroEnd : first).message;
    if (total == 0)
        return cause;
    if (const Finding* zeros = diagnosis.find(FindingCode::ZeroRun))
        return zeroEnd ? cause : cause + " " + zeros->message;
    return fmt::format("{} {} whole.", cause,
                       share(countWith(TensorStatus::Ok, checkpoint, results), total, "is", "are"));
}

std::string suspectHeadline(const Manifest& checkpoint, const Diagnosis& diagnosis)
{
    const Finding& first = diagnosis.findings.front();
    if (first.code != FindingCode::Outlier)
        return first.message;
    std::uint64_t tensors = 0;
    for (const Finding& finding : diagnosis.findings)
        tensors += finding.code == FindingCode::Outlier && !finding.excused ? finding.tensors.size() : 0;
    std::string message = first.message;
    message.front() = static_cast<char>(std::tolower(message.front()));
    return fmt::format("In {}, {}{}", printable(checkpoint.pathOf(first.tensors.front())), message,
                       tensors > 1 ? " In all, " + counted(tensors, "tensor") + " have such values." : "");
}

/// It leaves the cause to the finding, whose message can be long.
std::string loadFailureOf(const Finding& willNotLoad)
{
    const std::string refusal = "its framework will not load it by default";
    switch (willNotLoad.cure) {
    case Cure::PlainExport: return refusal + ". An export cures that.";
    case Cure::WeightsOnly: return refusal + ". A weights-only export cures that.";
    case Cure::None: break;
    }
    return refusal + ".";
}

std::string deviceHeadline(const Manifest& checkpoint)
{
    std::vector<std::string> names(checkpoint.devices().size());
    std::ranges::transform(checkpoint.devices(), names.begin(), &Placement::toString);
    return "All values are here, but loading asks for " + listInWords(names);
}

std::string verdictSentence(const Manifest& checkpoint, const ScanResults& results, const Diagnosis& diagnosis)
{
    const std::uint64_t total = totalsOf(checkpoint).tensors;
    const Finding* willNotLoad = diagnosis.find(FindingCode::WillNotLoad);
    switch (diagnosis.verdict) {
    case Verdict::Unsupported: return diagnosis.findings.front().message;
    case Verdict::Corrupt: return corruptHeadline(checkpoint, results, diagnosis, total);
    case Verdict::PointerOnly: {
        const Finding* partial = diagnosis.find(FindingCode::Partial);
        return partial ? partial->message : pointerOnlyHeadline(checkpoint, results, total);
    }
    case Verdict::NonFinite: return nonFiniteHeadline(checkpoint, diagnosis, total);
    case Verdict::Suspect: return suspectHeadline(checkpoint, diagnosis);
    case Verdict::Unchecked: return "Nothing wrong so far. " + diagnosis.findings.front().message;
    case Verdict::DeviceTagged:
        return deviceHeadline(checkpoint) + (willNotLoad ? ", and " + loadFailureOf(*willNotLoad) : ".");
    case Verdict::Healthy: break;
    }
    if (willNotLoad)
        return "All values are here, but " + loadFailureOf(*willNotLoad);
    if (std::ranges::count(diagnosis.findings, FindingCode::ChecksumMismatch, &Finding::code) > 0)
        return "Nothing looks wrong, but this is no longer the file that was downloaded: it has been written since.";
    if (total == 0)
        return "Nothing is wrong with this file, but it holds no tensors.";
    return fmt::format("This checkpoint is healthy: {} read in full, {}and it asks for no device.",
                       counted(total, "tensor"), results.confirmsDigestsOf(checkpoint) ? "its SHA-256 is right, " : "");
}

/// What a folder is still good for, where the verdict leaves that open.
std::string usesSentence(const Manifest& checkpoint, const Diagnosis& diagnosis)
{
    const std::optional<Composition>& composition = checkpoint.composition();
    if (!diagnosis.weightsLoad || !composition || diagnosis.verdict == Verdict::Unchecked)
        return {};
    if (!*diagnosis.weightsLoad)
        return diagnosis.verdict >= Verdict::Suspect ? " The weights will not load as they are." : "";
    const auto doubtsWeights = [&](const Finding& finding) {
        return finding.verdict() >= Verdict::Suspect && !checkpoint.concernsOnlyTrainingState(finding);
    };
    if (std::ranges::any_of(diagnosis.findings, doubtsWeights))
        return {};
    if (diagnosis.canResume == true)
        return " The weights load, and training can resume" +
               (composition->step ? " from step " + groupDigits(*composition->step) + "." : ".");
    if (composition->hasOptimizer || diagnosis.verdict >= Verdict::Suspect)
        return " The weights load, but training cannot resume.";
    return composition->step ? " The weights load, but there is no optimizer state to resume from." : "";
}

} // namespace

std::string headlineOf(const Manifest& checkpoint, const ScanResults& results, const Diagnosis& diagnosis)
{
    std::string headline = verdictSentence(checkpoint, results, diagnosis) + usesSentence(checkpoint, diagnosis);
    for (const FindingCode code : {FindingCode::OneOfSeveral, FindingCode::NotJoined}) {
        if (const Finding* caveat = diagnosis.find(code))
            headline += " " + caveat->message;
    }
    return headline;
}

} // namespace ckpt

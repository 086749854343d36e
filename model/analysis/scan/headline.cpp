#include "model/analysis/scan/headline.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace ckpt {
namespace {

constexpr std::optional<TensorStatus> anyStatus;

/// "1 of 54 tensors holds", "3 of 54 tensors hold".
std::string share(std::uint64_t part, std::uint64_t whole, std::string_view singular, std::string_view plural)
{
    return fmt::format("{} of {} {}", groupDigits(part), counted(whole, "tensor"), part == 1 ? singular : plural);
}

/// Views that the tree shows beneath a tensor, such as the layers of a ComponentArray, are not counted again.
bool isCounted(const Checkpoint& checkpoint, TensorId id)
{
    return checkpoint.node(checkpoint.tensor(id).mainName).role != NodeRole::Part;
}

std::uint64_t countWith(std::optional<TensorStatus> status, const Checkpoint& checkpoint, const ScanResults& results)
{
    std::uint64_t count = 0;
    for (const TensorId id : checkpoint.tensorIds())
        count += isCounted(checkpoint, id) && (!status || results.statusOf(checkpoint, id) == status) ? 1 : 0;
    return count;
}

std::string pointerOnlyHeadline(const Checkpoint& checkpoint, const ScanResults& results)
{
    bool allAreAddresses = true;
    bool allArePlaceholders = true;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        if (tensor.status != TensorStatus::PointerOnly)
            continue;
        allArePlaceholders = allArePlaceholders && tensor.isPlaceholder;
        allAreAddresses = allAreAddresses && checkpoint.placementOf(id).isDevice();
    }
    // Only Julia's serializers save addresses. A PyTorch tensor can be on a device and lack values for other reasons.
    allAreAddresses = allAreAddresses && checkpoint.format().language == Language::Julia;

    const std::uint64_t total = countWith(anyStatus, checkpoint, results);
    const std::uint64_t lost = countWith(TensorStatus::PointerOnly, checkpoint, results);
    const std::string_view opening =
        lost == total ? "The weights are not in this file." : "Some weights are not in this file.";
    if (allArePlaceholders)
        return fmt::format("{} {} for values kept in other files.", opening,
                           share(lost, total, "is a placeholder", "are placeholders"));
    return fmt::format("{} {} {}.", opening, share(lost, total, "holds", "hold"),
                       allAreAddresses ? "only a GPU address" : "no values");
}

std::string nonFiniteHeadline(const Checkpoint& checkpoint, const Diagnosis& diagnosis, std::uint64_t total)
{
    std::uint64_t spoiled = 0;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.verdict() == Verdict::NonFinite)
            spoiled += std::ranges::count_if(finding.tensors, [&](TensorId id) { return isCounted(checkpoint, id); });
    }
    return spoiled == 0 ? diagnosis.findings.front().message : share(spoiled, total, "holds", "hold") + " NaN or Inf.";
}

std::string corruptHeadline(const Checkpoint& checkpoint, const ScanResults& results, const Diagnosis& diagnosis)
{
    const Finding& first = diagnosis.findings.front();

    // A digest says only that something differs. Zeros tell what, and no tensor can be called whole.
    if (diagnosis.hasWrongDigest && first.code == FindingCode::ChecksumMismatch && first.tensors.empty()) {
        const Finding* zeros = diagnosis.find(FindingCode::ZeroRun);
        return zeros ? zeros->message : first.message;
    }

    // Whatever else a reader stumbled on, an end of zeros is its cause.
    const Finding* zeroEnd = diagnosis.find(FindingCode::ZeroFilled);
    const std::string& cause = (zeroEnd ? *zeroEnd : first).message;
    const std::uint64_t total = countWith(anyStatus, checkpoint, results);
    if (total == 0)
        return cause;
    if (const Finding* zeros = diagnosis.find(FindingCode::ZeroRun))
        return zeroEnd ? cause : cause + " " + zeros->message;
    return fmt::format("{} {} whole.", cause,
                       share(countWith(TensorStatus::Ok, checkpoint, results), total, "is", "are"));
}

std::string suspectHeadline(const Checkpoint& checkpoint, const Diagnosis& diagnosis)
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

/// The finding has the cause, which can be long.
std::string refusalOf(const Finding& willNotLoad)
{
    const std::string refusal = "its framework will not load it by default";
    switch (willNotLoad.cure) {
    case Cure::PlainExport: return refusal + ". An export cures that.";
    case Cure::WeightsOnly: return refusal + ". A weights-only export cures that.";
    case Cure::None: break;
    }
    return refusal + ".";
}

std::string deviceHeadline(const Checkpoint& checkpoint)
{
    std::vector<std::string> names(checkpoint.devices().size());
    std::ranges::transform(checkpoint.devices(), names.begin(), &Placement::toString);
    return "All values are here, but loading asks for " + listInWords(names);
}

} // namespace

std::string headlineOf(const Checkpoint& checkpoint, const ScanResults& results, const Diagnosis& diagnosis)
{
    const std::uint64_t total = countWith(anyStatus, checkpoint, results);
    const Finding* willNotLoad = diagnosis.find(FindingCode::WillNotLoad);
    switch (diagnosis.verdict) {
    case Verdict::Unsupported: return diagnosis.findings.front().message;
    case Verdict::Corrupt: return corruptHeadline(checkpoint, results, diagnosis);
    case Verdict::PointerOnly: return pointerOnlyHeadline(checkpoint, results);
    case Verdict::NonFinite: return nonFiniteHeadline(checkpoint, diagnosis, total);
    case Verdict::Suspect: return suspectHeadline(checkpoint, diagnosis);
    case Verdict::Unchecked: return "Nothing wrong so far. " + diagnosis.findings.front().message;
    case Verdict::DeviceTagged:
        return deviceHeadline(checkpoint) + (willNotLoad ? ", and " + refusalOf(*willNotLoad) : ".");
    case Verdict::Healthy: break;
    }
    if (willNotLoad)
        return "All values are here, but " + refusalOf(*willNotLoad);
    if (std::ranges::count(diagnosis.findings, FindingCode::ChecksumMismatch, &Finding::code) > 0)
        return "Nothing looks wrong, but this is no longer the file that was downloaded: it has been written since.";
    if (total == 0)
        return "Nothing is wrong with this file, but it holds no tensors.";
    return fmt::format("This checkpoint is healthy: {} read in full, {}and it asks for no device.",
                       counted(total, "tensor"), results.confirmsDigestsOf(checkpoint) ? "its SHA-256 is right, " : "");
}

} // namespace ckpt

#include "model/gpu/types/verification.h"

#include "model/core/text.h"

#include <algorithm>
#include <array>

namespace ckpt::gpu {
namespace {

double rateOf(std::uint64_t bytes, std::chrono::duration<double> time)
{
    return time.count() > 0 ? static_cast<double>(bytes) / time.count() : 0;
}

std::string rateText(double bytesPerSecond)
{
    return readableSize(static_cast<std::uint64_t>(bytesPerSecond)) + "/s";
}

} // namespace

std::string_view nameOf(Outcome outcome)
{
    constexpr auto names = std::to_array<std::string_view>({"passed", "not-checked", "failed"});
    return names.at(indexOf(outcome));
}

double Transfer::uploadRate() const
{
    return rateOf(bytes, uploading);
}

double Transfer::overallRate() const
{
    return rateOf(bytes, elapsed);
}

const TensorCheck* Verification::find(TensorId id) const
{
    return indexOf(id) < tensors.size() && tensors[indexOf(id)] ? &*tensors[indexOf(id)] : nullptr;
}

std::uint64_t Verification::count(Outcome outcome) const
{
    return std::ranges::count_if(tensors, [&](const auto& check) { return check && check->outcome == outcome; });
}

std::optional<bool> Verification::fits() const
{
    if (!device || !device->freeBytes || bytesToLoad == 0)
        return std::nullopt;
    return bytesToLoad <= *device->freeBytes;
}

Outcome Verification::outcome() const
{
    if (count(Outcome::Failed) > 0)
        return Outcome::Failed;
    const bool isComplete = !failure && !fileFault && count(Outcome::NotChecked) == 0 && count(Outcome::Passed) > 0;
    return isComplete ? Outcome::Passed : Outcome::NotChecked;
}

std::string Verification::headline() const
{
    if (failure)
        return failure->message;
    const std::uint64_t passed = count(Outcome::Passed);
    const std::uint64_t failed = count(Outcome::Failed);
    const std::uint64_t skipped = count(Outcome::NotChecked);
    const std::string fault = fileFault ? " " + fileFault->message : "";
    if (!device || passed + failed == 0)
        return "There is nothing to load." + (fileFault ? fault : " No tensor has values that can be read.");

    const std::string gpu = Placement::cuda(device->index).toString() + " (" + device->name + ")";
    if (failed + skipped == 0)
        return counted(passed, "tensor") + " arrived intact on " + gpu + "." + fault;
    std::vector<std::string> parts = {counted(passed, "tensor") + " passed"};
    if (failed > 0)
        parts.push_back(groupDigits(failed) + " failed");
    if (skipped > 0)
        parts.push_back(groupDigits(skipped) + " could not be checked");
    return "On " + gpu + ", " + listInWords(parts) + "." + fault;
}

std::string Verification::details() const
{
    std::vector<std::string> sentences;
    if (transfer.bytes > 0) {
        sentences.push_back("Uploaded " + readableSize(transfer.bytes) + " at " + rateText(transfer.uploadRate()) +
                            " (" + rateText(transfer.overallRate()) + " with reading and checking).");
    }
    if (const std::optional<bool> fit = fits()) {
        sentences.push_back("The whole checkpoint takes " + readableSize(bytesToLoad) + " and would " +
                            (*fit ? "fit" : "not fit") + " in the " + readableSize(*device->freeBytes) + " free.");
    }
    const auto nonFinite = std::ranges::count_if(tensors, [](const auto& check) {
        return check && check->outcome == Outcome::Passed && check->figures->nan + check->figures->inf > 0;
    });
    if (nonFinite > 0)
        sentences.push_back("The file itself has NaN or Inf in " + counted(nonFinite, "tensor") + ".");
    return join(sentences, " ");
}

} // namespace ckpt::gpu

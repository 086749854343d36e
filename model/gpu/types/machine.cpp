#include "model/gpu/types/machine.h"

#include "model/core/text.h"

#include <climits>

namespace ckpt::gpu {

bool Machine::searchFailed() const
{
    return failure && failure->problem > Problem::NoGpu;
}

std::optional<int> gpuCountOf(const Machine& machine)
{
    if (!machine.failure)
        return static_cast<int>(machine.devices.size());
    const Problem problem = machine.failure->problem;
    return problem == Problem::NoDriver || problem == Problem::NoGpu ? std::optional(0) : std::nullopt;
}

std::optional<Mismatch> mismatchOf(const Manifest& manifest, std::optional<int> gpuCount)
{
    Mismatch mismatch;
    std::vector<std::string> absent;
    std::vector<std::string> foreign;
    for (const Placement& device : manifest.devices()) {
        const bool isCuda = device.kind == "cuda";
        if (isCuda && device.index.value_or(0) < gpuCount.value_or(INT_MAX))
            continue;
        mismatch.missing.push_back(device);
        (isCuda ? absent : foreign).push_back(device.toString());
    }
    std::vector<std::string> sentences;
    if (!absent.empty())
        sentences.push_back("Saved on " + listInWords(absent) + ", and this machine has " +
                            (gpuCount == 0 ? "no NVIDIA GPU" : counted(gpuCount.value_or(0), "GPU")) + ".");
    if (!foreign.empty())
        sentences.push_back("Saved on " + listInWords(foreign) + ", which no NVIDIA GPU can stand in for.");
    mismatch.message = join(sentences, " ");
    return sentences.empty() ? std::nullopt : std::optional(std::move(mismatch));
}

std::uint64_t bytesToLoad(const Manifest& manifest)
{
    constexpr std::uint64_t allocationUnit = 512; // PyTorch's allocator rounds up to this.
    std::vector<bool> isCounted(manifest.storageIds().size());
    std::uint64_t bytes = 0;
    for (const TensorId id : manifest.tensorIds()) {
        const Tensor& tensor = manifest.tensor(id);
        if (tensor.status == TensorStatus::PointerOnly)
            continue;
        for (const TensorView* view : tensor.views()) {
            if (isCounted[indexOf(view->storage)])
                continue;
            isCounted[indexOf(view->storage)] = true;
            const std::uint64_t size = std::min(manifest.storageInfo(view->storage).size, UINT64_MAX - allocationUnit);
            bytes += std::min((size + allocationUnit - 1) / allocationUnit * allocationUnit, UINT64_MAX - bytes);
        }
    }
    return bytes;
}

} // namespace ckpt::gpu

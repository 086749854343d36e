#include "model/gpu/client/machine.h"

#include "model/core/text.h"

#include <climits>

namespace ckpt::gpu {

bool Machine::searchFailed() const
{
    return failure && failure->problem() > Problem::NoGpu;
}

Machine findGpus(const WorkerOptions& options, const std::stop_token& stop, FreeMemory freeMemory)
{
    try {
        Worker worker(options, stop);
        Machine machine;
        const auto count = static_cast<int>(worker.ask({Request::Kind::Count}).number);
        const auto question = freeMemory == FreeMemory::Measure ? Request::Kind::Describe : Request::Kind::Identify;
        for (int index = 0; index < count; ++index)
            machine.devices.push_back(worker.ask({question, index}).device);
        return machine;
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled)
            throw;
        return {.failure = Failure::from(error)};
    }
}

std::optional<int> gpuCountOf(const Machine& machine)
{
    if (!machine.failure)
        return static_cast<int>(machine.devices.size());
    const Problem problem = machine.failure->problem();
    return problem == Problem::NoDriver || problem == Problem::NoGpu ? std::optional(0) : std::nullopt;
}

std::optional<Mismatch> mismatchOf(const Checkpoint& checkpoint, std::optional<int> gpuCount)
{
    Mismatch mismatch;
    std::vector<std::string> absent;
    std::vector<std::string> foreign;
    for (const Placement& device : checkpoint.devices()) {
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

std::uint64_t bytesToLoad(const Checkpoint& checkpoint)
{
    constexpr std::uint64_t allocationUnit = 512; // PyTorch's.
    std::vector<bool> isCounted(checkpoint.storageIds().size());
    std::uint64_t bytes = 0;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        if (tensor.status == TensorStatus::PointerOnly)
            continue;
        for (const TensorView* view : tensor.views()) {
            if (isCounted[indexOf(view->storage)])
                continue;
            isCounted[indexOf(view->storage)] = true;
            const std::uint64_t size = std::min(checkpoint.storage(view->storage).size, UINT64_MAX - allocationUnit);
            bytes += std::min((size + allocationUnit - 1) / allocationUnit * allocationUnit, UINT64_MAX - bytes);
        }
    }
    return bytes;
}

} // namespace ckpt::gpu

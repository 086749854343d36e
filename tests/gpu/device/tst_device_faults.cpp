#include "model/gpu/client/worker.h"
#include "model/gpu/worker/cuda_backend.h"
#include "model/gpu/worker/service.h"
#include "tests/gpu/device/samples.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>

using namespace ckpt;
using Kind = gpu::Request::Kind;

namespace {

/// Holds all the memory of cuda:0 that it can get, as a training job would.
class Hoard {
public:
    Hoard()
    {
        for (const std::size_t size : {gibibyte, step}) {
            for (void* block = nullptr; cudaMalloc(&block, size) == cudaSuccess;)
                m_blocks.push_back(block);
        }
        cudaGetLastError();
    }
    Hoard(const Hoard&) = delete;
    Hoard& operator=(const Hoard&) = delete;
    ~Hoard() { std::ranges::for_each(m_blocks, cudaFree); }

private:
    static constexpr std::size_t step = 2 * mebibyte;
    std::vector<void*> m_blocks;
};

std::optional<gpu::Problem> problemOfOpening(const std::function<void()>& open)
try {
    open();
    return std::nullopt;
} catch (const gpu::GpuError& error) {
    std::printf("  %s\n", error.what());
    return error.problem();
}

void openInWorker()
{
    gpu::Worker({}, {}).ask({Kind::Open, 0});
}

bool aFullGpuIsNamedAndRecovers()
{
    {
        const Hoard hoard;
        const gpu::Machine machine = gpu::findGpus();
        if (problemOfOpening(openInWorker) != gpu::Problem::OutOfMemory || machine.failure ||
            !machine.devices.front().unavailableReason.starts_with("Out of memory"))
            return false;
    }
    return !problemOfOpening(openInWorker);
}

/// A service in this process already has its context, so it is the batches that do not fit.
bool noRoomForTheBatchesIsNamed()
{
    const auto runtime = gpu::makeCudaRuntime();
    const auto staging = std::make_unique<gpu::Staging>();
    runtime->select(0);
    const Hoard hoard;
    const auto problem = problemOfOpening([&] { gpu::Service(*runtime, *staging).answer({Kind::Open, 0}); });
    cudaHostUnregister(staging.get());
    return problem == gpu::Problem::OutOfMemory;
}

/// CUDA refuses to pin a range that overlaps a pinned one, which leaves the first slot pageable.
bool valuesArriveWithoutPinning()
{
    const auto runtime = gpu::makeCudaRuntime();
    const auto staging = std::make_unique<gpu::Staging>();
    runtime->select(0);
    runtime->pin(staging->back().returned);
    gpu::Service service(*runtime, *staging);
    service.answer({Kind::Open, 0});

    gpu::Slot& slot = staging->front();
    std::ranges::copy(test::randomBytes(gpu::batchBytes), slot.sent.begin());
    slot.pieces.front() = {gpu::encodingOf(DType::Float32), 0, 0, gpu::batchBytes};
    service.answer({Kind::Start, 0, 1, gpu::batchBytes});
    service.answer({Kind::Finish, 0});

    cudaPointerAttributes memory = {};
    cudaPointerGetAttributes(&memory, slot.sent.data());
    cudaHostUnregister(staging->back().returned.data());
    const gpu::Digest onHost = gpu::digestOnHost(slot.pieces.front(), slot.sent.data());
    return memory.type == cudaMemoryTypeUnregistered && slot.returned == slot.sent &&
           gpu::differencesBetween(onHost, slot.digests.front()).empty();
}

} // namespace

/// What goes wrong on a real cuda:0. It takes all the free memory for a few seconds.
int main()
try {
    int failures = 0;
    for (const auto& [name, holds] : {std::pair("A full GPU is named, and recovers", &aFullGpuIsNamedAndRecovers),
                                      std::pair("No room for the batches is named", &noRoomForTheBatchesIsNamed),
                                      std::pair("Values arrive without pinning", &valuesArriveWithoutPinning)}) {
        const bool passed = holds();
        std::printf("%s: %s\n", name, passed ? "passed" : "FAILED");
        failures += passed ? 0 : 1;
    }
    return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::printf("Failed: %s\n", error.what());
    return 1;
}

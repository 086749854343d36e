#include "model/gpu/client/worker.h"
#include "model/io/file.h"
#include "tests/gpu/device/samples.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>

using namespace ckpt;

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t blockSize = 256 * mebibyte;
constexpr std::uint64_t leastTotal = 8 * gibibyte;

void check(cudaError_t result)
{
    if (result != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(result));
}

double rateSince(Clock::time_point start, std::uint64_t bytes)
{
    return static_cast<double>(bytes) / std::chrono::duration<double>(Clock::now() - start).count();
}

double bareCopyRate()
{
    void* host = nullptr;
    void* device = nullptr;
    check(cudaMallocHost(&host, blockSize));
    check(cudaMalloc(&device, blockSize));
    std::memset(host, 1, blockSize);
    check(cudaMemcpy(device, host, blockSize, cudaMemcpyHostToDevice)); // The first one wakes the link.

    const Clock::time_point start = Clock::now();
    for (std::uint64_t done = 0; done < leastTotal; done += blockSize)
        check(cudaMemcpy(device, host, blockSize, cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
    const double rate = rateSince(start, leastTotal);
    check(cudaFree(device));
    check(cudaFreeHost(host));
    return rate;
}

double readRate(const ByteSource& source)
{
    constexpr std::uint64_t step = 256 * kibibyte;
    const Clock::time_point start = Clock::now();
    parallelFor((source.size() + step - 1) / step, {}, [&](std::size_t i) {
        thread_local Bytes buffer(step);
        source.read(i * step, std::span(buffer).first(std::min(step, source.size() - i * step)));
    });
    return rateSince(start, source.size());
}

gpu::Transfer ourTransfer(const SharedBytes& source)
{
    gpu::Worker worker({}, {});
    worker.ask({gpu::Request::Kind::Open, 0});
    gpu::Pipeline pipeline(worker, {});
    const TensorReader values(source, DType::BFloat16, {source->size() / 2});
    for (std::uint64_t done = 0; done < leastTotal; done += source->size()) {
        pipeline.add(values, [](const gpu::RoundTrip& roundTrip) {
            if (!roundTrip.fault().empty())
                throw std::runtime_error(roundTrip.fault());
        });
    }
    pipeline.finish();
    return pipeline.transfer();
}

} // namespace

/// Usage: gpu-benchmark [FILE]. Sends the file, or else random memory, to cuda:0 as bfloat16.
int main(int argc, char** argv)
try {
    const gpu::Machine machine = gpu::findGpus();
    if (machine.failure)
        throw gpu::GpuError(*machine.failure);
    const SharedBytes source = argc > 1 ? std::make_shared<File>(argv[1]) : inMemory(test::randomBytes(gibibyte));
    if (source->size() < blockSize)
        throw std::runtime_error("The file is too small to time. Use one of at least 256 MiB.");

    const gpu::Transfer ours = ourTransfer(source);
    const double bare = bareCopyRate();
    std::printf("%s, %u host threads\n", machine.devices.front().name.c_str(), Execution().threadCount());
    for (const auto& [name, rate] :
         {std::pair("Bare pinned cudaMemcpy", bare), std::pair("Our uploads", ours.uploadRate()),
          std::pair("With reading and checking", ours.overallRate()), std::pair("Reading alone", readRate(*source))})
        std::printf("%-28s %7.2f GiB/s %5.0f%%\n", name, rate / gibibyte, 100 * rate / bare);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}

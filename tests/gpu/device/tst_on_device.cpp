#include "model/gpu/client/worker.h"
#include "model/values/element.h"
#include "tests/gpu/device/samples.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr int skipped = 77;

/// Holds what the device found against decoded numbers, which share no code with the kernel.
bool matchesNumbers(const gpu::Digest& digest, const TensorReader& values)
{
    const DType part = infoOf(values.dtype()).component;
    std::vector<double> numbers(values.byteCount() / sizeOf(part));
    decodeElements(part, values.asBytes()->read({0, values.byteCount()}), numbers);
    const std::size_t nan = std::erase_if(numbers, [](double number) { return std::isnan(number); });
    const std::size_t inf = std::erase_if(numbers, [](double number) { return std::isinf(number); });

    const gpu::Figures figures = gpu::figuresOf(digest, values.dtype());
    if (figures.nan != nan || figures.inf != inf || figures.min.has_value() == numbers.empty())
        return false;
    return numbers.empty() ||
           (numberOf(*figures.min) == std::ranges::min(numbers) && numberOf(*figures.max) == std::ranges::max(numbers));
}

/// Every dtype, sizes around a word and a block of threads, and arrays that fill both slots more than once.
std::vector<TensorReader> arrays()
{
    std::vector<TensorReader> all;
    for (const DTypeInfo& info : knownDTypes()) {
        all.push_back(readerOf(info.dtype, awkwardElements(info.dtype)));
        for (const std::size_t count : {0, 1, 7, 255, 256, 257})
            all.push_back(readerOf(info.dtype, randomBytes(count * info.size, count)));
    }
    all.push_back(readerOf(DType::Float64, randomBytes(3 * gpu::batchBytes + 8)));
    for (std::size_t i = 0; i < 2 * gpu::mostPiecesInBatch; ++i)
        all.push_back(readerOf(DType::Float16, randomBytes(6, i)));
    return all;
}

bool passesOn(const gpu::Device& device, const gpu::WorkerOptions& options)
{
    gpu::Worker worker(options, {});
    worker.ask({gpu::Request::Kind::Open, device.index});
    gpu::Pipeline pipeline(worker, {});
    const std::vector<TensorReader> all = arrays();
    std::size_t intact = 0;
    for (const TensorReader& values : all) {
        pipeline.add(values, [&](const gpu::RoundTrip& roundTrip) {
            if (roundTrip.fault().empty() && matchesNumbers(roundTrip.onDevice, values))
                ++intact;
            else
                std::printf("Wrong figures for %s × %s. %s\n", shapeText(values.shape()).c_str(),
                            std::string(nameOf(values.dtype())).c_str(), roundTrip.fault().c_str());
        });
    }
    pipeline.finish();
    std::printf("cuda:%d (%s): %zu of %zu arrays passed\n", device.index, device.name.c_str(), intact, all.size());
    return intact == all.size();
}

} // namespace

/// Runs the real kernel on every GPU. An argument names another worker, so that this test can itself be tested.
int main(int argc, char** argv)
try {
    const gpu::WorkerOptions options = {.program = argc > 1 ? argv[1] : ""};
    const gpu::Machine machine = gpu::findGpus(options);
    if (machine.searchFailed())
        throw gpu::GpuError(*machine.failure);
    if (machine.failure) {
        std::printf("Skipped: %s\n", machine.failure->message.c_str());
        return skipped;
    }
    const auto fails = [&](const gpu::Device& device) { return !passesOn(device, options); };
    return std::ranges::count_if(machine.devices, fails) == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::printf("Failed: %s\n", error.what());
    return 1;
}

#include "model/formats/torch_bundle/gpu_operators.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// By how their names start. `optimize_for_inference` and `run_decompositions` put them into a model on a GPU.
constexpr auto gpuOperators = std::to_array<std::string_view>({
    "cudnn_batch_norm",
    "cudnn_convolution",
    "_cudnn_rnn",
    "miopen_",
    "_scaled_dot_product_cudnn_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_flash_attention",
});

bool needsGpu(std::string_view name)
{
    return !name.ends_with("_for_cpu") &&
           std::ranges::any_of(gpuOperators, [&](std::string_view start) { return name.starts_with(start); });
}

} // namespace

void refuseGpuOperators(std::string_view program, std::string_view prefix, const Manifest& model,
                        const DeviceMap& devices)
{
    constexpr std::size_t longestName = 64;
    if (std::ranges::none_of(model.devices(), [&](const Placement& saved) { return devices.targetOf(saved).isCpu(); }))
        return;
    for (std::size_t at = 0; (at = program.find(prefix, at)) != std::string_view::npos;) {
        at += prefix.size();
        std::string_view name = program.substr(at, longestName);
        name = name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
        if (needsGpu(name))
            throw Error(ErrorKind::Refused, "The model calls " + std::string(name) +
                                                ", which PyTorch has only for a GPU, so it would not run on the CPU. "
                                                "Export its weights alone, or save it again from a model on the CPU.");
    }
}

} // namespace ckpt::pytorch

#include "model/gpu/types/device.h"

#include "model/core/ids.h"

#include <array>

namespace ckpt::gpu {

std::string_view nameOf(Problem problem)
{
    constexpr auto names = std::to_array<std::string_view>({"not-built", "no-driver", "old-driver", "no-gpu",
                                                            "bad-index", "unsupported-gpu", "gpu-busy", "out-of-memory",
                                                            "cuda-error", "worker-died", "worker-hung", "system"});
    static_assert(names.size() == indexOf(lastOf(Problem())) + 1);
    return names.at(indexOf(problem));
}

Failure Failure::from(const Error& error)
{
    const auto* gpuError = dynamic_cast<const GpuError*>(&error);
    return {gpuError ? gpuError->problem() : Problem::System, error.what()};
}

} // namespace ckpt::gpu

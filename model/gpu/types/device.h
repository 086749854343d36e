#pragma once

#include "model/io/error.h"

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

namespace ckpt::gpu {

struct Device {
    int index = 0; ///< The N of cuda:N, so it counts only what CUDA_VISIBLE_DEVICES shows.
    std::string name{};
    int major = 0; ///< Of the compute capability.
    int minor = 0;
    std::uint64_t totalBytes = 0;
    std::optional<std::uint64_t> freeBytes{};
    std::string unavailableReason{}; ///< Empty if the GPU can be used.

    std::string computeCapability() const { return std::to_string(major) + "." + std::to_string(minor); }
    static auto fields(auto& d)
    {
        return std::tie(d.index, d.name, d.major, d.minor, d.totalBytes, d.freeBytes, d.unavailableReason);
    }
};

/// Up to `NoGpu`, the machine simply has nothing to use. The rest are faults.
enum class Problem : std::uint8_t {
    NotBuilt,
    NoDriver,
    OldDriver,
    NoGpu,
    BadIndex,
    UnsupportedGpu,
    Busy,
    OutOfMemory,
    CudaError,
    WorkerDied,
    WorkerHung,
    System, ///< Not the GPU's fault: the file changed, or a process cannot be started.
};

constexpr Problem lastOf(Problem /*tag*/)
{
    return Problem::System;
}

std::string_view nameOf(Problem problem);

/// Why work on a GPU could not be done.
struct Failure {
    Problem problem = Problem::System;
    std::string message{};

    /// What a `GpuError` carries. Any other error is `Problem::System`.
    static Failure from(const Error& error);
    static auto fields(auto& f) { return std::tie(f.problem, f.message); }
};

/// A `Failure` as an exception.
class GpuError : public Error {
public:
    explicit GpuError(const Failure& failure) : Error(ErrorKind::Refused, failure.message), m_problem(failure.problem)
    {
    }

    Problem problem() const { return m_problem; }

private:
    Problem m_problem;
};

} // namespace ckpt::gpu

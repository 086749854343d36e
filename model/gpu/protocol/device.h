#pragma once

#include "model/io/error.h"

#include <cstdint>
#include <optional>
#include <string>

namespace ckpt::gpu {

struct Device {
    int index = 0; ///< The N of cuda:N, so it counts only what CUDA_VISIBLE_DEVICES shows.
    std::string name{};
    int major = 0; ///< Of the compute capability.
    int minor = 0;
    std::uint64_t totalBytes = 0;
    std::optional<std::uint64_t> freeBytes{};
    std::string trouble{}; ///< Why the GPU cannot be used just now.

    std::string computeCapability() const { return std::to_string(major) + "." + std::to_string(minor); }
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

std::string_view nameOf(Problem problem);

/// Why work on a GPU could not be done.
class Failure : public Error {
public:
    Failure(Problem problem, const std::string& message) : Error(ErrorKind::Refused, message), m_problem(problem) {}

    /// `error` itself if it is one of these.
    static Failure from(const Error& error);

    Problem problem() const { return m_problem; }

private:
    Problem m_problem;
};

} // namespace ckpt::gpu

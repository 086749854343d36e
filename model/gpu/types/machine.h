#pragma once

#include "model/core/manifest.h"
#include "model/gpu/types/device.h"

#include <chrono>

namespace ckpt::gpu {

/// How to start the process that talks to CUDA.
struct WorkerOptions {
    std::string program{}; ///< Empty for checkpoint-gpu-worker.
    std::vector<std::string> arguments{};

    /// The longest wait for one answer. A driver that has been idle takes seconds to wake each GPU.
    std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

/// The GPUs that this process may use.
struct Machine {
    std::vector<Device> devices{};
    std::optional<Failure> failure{}; ///< Why there are none.

    /// Whether the search itself broke down, as opposed to finding nothing to use.
    bool searchFailed() const;
};

/// Measuring creates a CUDA context on each GPU. For about a second, that takes a few hundred MiB from running jobs.
enum class FreeMemory : std::uint8_t { Measure, Skip };

/// The CUDA devices that a checkpoint asks for and a machine lacks.
struct Mismatch {
    std::vector<Placement> missing;
    std::string message; ///< "Saved on cuda:2, and this machine has 2 GPUs."
};

/// Empty if nothing is missing, or if it is not known what the machine has.
std::optional<Mismatch> mismatchOf(const Manifest& manifest, std::optional<int> gpuCount);

/// Empty where the search failed in a way that says nothing about the number.
std::optional<int> gpuCountOf(const Machine& machine);

/// The device memory that all saved values take once loaded. Tensors that share a storage count once.
std::uint64_t bytesToLoad(const Manifest& manifest);

} // namespace ckpt::gpu

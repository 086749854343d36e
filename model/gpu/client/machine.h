#pragma once

#include "model/core/checkpoint.h"
#include "model/gpu/client/worker.h"

namespace ckpt::gpu {

/// The GPUs that this process may use.
struct Machine {
    std::vector<Device> devices{};
    std::optional<Failure> failure{}; ///< Why there are none.

    /// Whether the search itself broke down, as opposed to finding nothing to use.
    bool searchFailed() const;
};

/// Measuring takes a second or so, and for that long a few hundred MiB of each GPU, which a running job may miss.
enum class FreeMemory : std::uint8_t { Measure, Skip };

/// Only cancelling throws.
Machine findGpus(const WorkerOptions& options = {}, const std::stop_token& stop = {},
                 FreeMemory freeMemory = FreeMemory::Measure);

/// The CUDA devices that a checkpoint asks for and a machine lacks.
struct Mismatch {
    std::vector<Placement> missing;
    std::string message; ///< "Saved on cuda:2, and this machine has 2 GPUs."
};

/// Empty if nothing is missing, or if it is not known what the machine has.
std::optional<Mismatch> mismatchOf(const Checkpoint& checkpoint, std::optional<int> gpuCount);

/// Empty where a failure leaves the number open.
std::optional<int> gpuCountOf(const Machine& machine);

/// The device memory that all saved values take once loaded. Tensors that share a storage count once.
std::uint64_t bytesToLoad(const Checkpoint& checkpoint);

} // namespace ckpt::gpu

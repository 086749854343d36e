#pragma once

#include "model/gpu/types/figures.h"
#include "model/gpu/types/machine.h"

namespace ckpt::gpu {

struct VerifyRequest {
    int device = 0;
    std::vector<NodeId> selection = {rootNode}; ///< The tensors at or below these.
    WorkerOptions worker{};
};

enum class Outcome : std::uint8_t { Passed, NotChecked, Failed };

std::string_view nameOf(Outcome outcome);

struct TensorCheck {
    Outcome outcome = Outcome::NotChecked;
    std::string reason{};             ///< Unless it passed.
    std::optional<Figures> figures{}; ///< Empty unless the values reached the GPU.
};

struct Transfer {
    std::uint64_t bytes = 0;
    std::chrono::nanoseconds uploading{}; ///< The copies to the device alone, by its own clock.
    std::chrono::nanoseconds elapsed{};   ///< With reading, digesting, copying back and comparing.

    /// In bytes a second.
    double uploadRate() const;
    double overallRate() const;
};

/// What loading a checkpoint onto a GPU showed.
struct Verification {
    /// By tensor id. Empty for those that were not asked for.
    std::vector<std::optional<TensorCheck>> tensors{};

    std::optional<Device> device{};   ///< As it was before anything was loaded. Empty if it was never reached.
    std::optional<Failure> failure{}; ///< What ended the work early.
    std::optional<Mismatch> mismatch{};
    std::optional<Finding> fileFault{}; ///< The worst damage, loss or unread content in the file as a whole.
    Transfer transfer{};
    std::uint64_t bytesToLoad = 0; ///< Of the whole checkpoint, whatever was asked for.

    const TensorCheck* find(TensorId id) const;
    std::uint64_t count(Outcome outcome) const;

    /// Whether the whole checkpoint would fit in the free memory. Empty if either size is unknown.
    std::optional<bool> fits() const;

    /// `Passed` only if everything that was asked for did, and the file has no fault.
    Outcome outcome() const;

    /// The outcome in a sentence, then the transfer rate and the fit in another two.
    std::string headline() const;
    std::string details() const;
};

} // namespace ckpt::gpu

#pragma once

#include "model/core/ids.h"

#include <optional>
#include <string>
#include <vector>

namespace ckpt {

struct LoggedLoss {
    std::uint64_t step = 0;
    double loss = 0;
};

/// How the files of a folder make one checkpoint.
struct Composition {
    std::string folder{};
    /// The group whose names are the keys that the framework loads. All that is outside it is training state.
    NodeId weights = rootNode;
    std::vector<NodeId> stateAmongWeights{}; ///< Children of that group that are training state all the same.
    /// What a loader calls one file with all the weights. Empty where each component needs a file of its own.
    std::string weightsFile = "model.safetensors";
    std::string joinedExtension{}; ///< Where the files are parts of what could be one file of their own format.
    std::optional<std::uint64_t> step{};
    std::vector<LoggedLoss> losses{}; ///< Trainer's log, in its order.
    bool isSplit = false;             ///< Saved by several ranks, so an export joins it.
    bool hasOptimizer = false;
};

} // namespace ckpt

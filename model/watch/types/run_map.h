#pragma once

#include "model/watch/types/run.h"

namespace ckpt::watch {

/// The course of a run, as its weights' layers against its saves.
struct RunMap {
    struct Cell {
        std::size_t layer = 0;
        std::size_t save = 0;
        std::optional<double> change{}; ///< Relative L2, since the save before.
        bool isDoubted = false;
    };

    /// The log's steps, on the axis of the saves: those that led to save `i` lie between `i` and `i + 1`.
    struct Loss {
        double position = 0;
        double loss = 0;
    };

    std::vector<SharedSave> saves{};
    std::vector<std::string> layers{};
    std::vector<Cell> cells{}; ///< By save, then by layer.
    std::vector<Loss> losses{};

    /// The latest save with values before this one, or null.
    SharedSave saveBefore(std::size_t save) const;

    /// "It first goes wrong in checkpoint-600, in layer 17." Empty if no weight is in doubt.
    std::string firstFault() const;
};

RunMap runMapOf(const Series& series);

} // namespace ckpt::watch

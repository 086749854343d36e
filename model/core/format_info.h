#pragma once

#include "model/core/conventions.h"

namespace ckpt {

/// What the layers above the formats may know about one.
struct FormatInfo {
    std::string_view id = "unknown";          ///< For JSON: "pytorch-zip".
    std::string_view name = "Unknown format"; ///< For people: "PyTorch".
    Conventions conventions{};
    bool checksumsValues = false;
    bool holdsOptimizerState = false; ///< All of it is an optimizer's state, although its names do not say so.

    /// Where an export can only copy the file: the extension of the format that one with any change takes.
    std::string_view conversionExtension{};

    // The registry of formats sets these after reading.
    bool hasWriter = false;              ///< Whether a new file in this format can be built from a tree.
    std::string_view rebuildExtension{}; ///< Where it cannot: the extension of the format to build instead.
    std::string_view
        compoundExtension{}; ///< ".weights.h5", if the file's name has such an ending. A copy keeps it whole.

    bool isKnown() const { return id != FormatInfo().id; }
};

} // namespace ckpt

#pragma once

#include "model/engine/checkpoint_handle.h"

namespace ckpt {

/// Values that a view shows, and the engine that can read them.
struct ShownTensor {
    Engine* engine = nullptr;
    TensorExpression values{};
    DType dtype = DType::Unknown;
    Shape shape{};
    Conventions conventions{}; ///< By which to count its indices.

    static ShownTensor of(const CheckpointHandle& checkpoint, TensorId id, bool transposed = false,
                          const Conversion& undone = {});

    /// This tensor less another of the same shape.
    ShownTensor minus(const ShownTensor& other) const;
};

} // namespace ckpt

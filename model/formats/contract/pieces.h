#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt {

/// A tensor that ranks saved in pieces, whose storages are the builder's.
struct SplitTensor {
    DType dtype = DType::Unknown;
    Shape shape{};
    std::vector<RankPiece> pieces{};
    std::uint32_t rankCount = 1;
    std::optional<Finding> causeOfHole{}; ///< What is known to have taken pieces, such as a missing file.
};

/// Adds the tensor that the pieces make. If they do not cover it exactly once it has no values, and a finding says why.
/// A piece whose bytes are not all there counts as absent.
TensorId addJoined(CheckpointBuilder& builder, SplitTensor split);

/// The part of `view` from `first` on, along one axis.
TensorView slicedView(TensorView view, std::size_t axis, std::uint64_t first, std::uint64_t count);

} // namespace ckpt

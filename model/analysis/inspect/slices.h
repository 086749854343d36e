#pragma once

#include "model/analysis/inspect/plane.h"
#include "model/values/tensor_reader.h"

#include <stop_token>

namespace ckpt {

/// A reader of shape `{plane.rows(), plane.columns()}`. It may throw as `TensorReader::requireWalkable` does.
TensorReader matrixOf(const TensorReader& tensor, const Plane& plane);

TensorReader partOf(const TensorReader& matrix, Stretch rows, Stretch columns);

/// The elements of each region, row by row.
std::vector<Bytes> elementsIn(const TensorReader& matrix, std::span<const MatrixRegion> regions,
                              const std::stop_token& stop = {});

Value elementAt(const TensorReader& tensor, const Shape& index);

} // namespace ckpt

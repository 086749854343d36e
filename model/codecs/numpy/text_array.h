#pragma once

#include "model/codecs/numpy/element_type.h"
#include "model/core/tensor.h"
#include "model/core/value.h"
#include "model/io/byte_source.h"

namespace ckpt::numpy {

constexpr std::uint64_t mostTextBytes = 16 * mebibyte;

/// An array of text as one flat list in row-major order, or as its one text if it has no axes. Empty if it is too
/// large to show. Throws `ErrorKind::Malformed` unless `values` has the size that the shape gives it.
std::optional<Value> readTexts(const ElementType& type, const Shape& shape, const Strides& strides,
                               const ByteSource& values);

} // namespace ckpt::numpy

#pragma once

#include "model/core/tensor.h"
#include "model/formats/flax/token.h"

namespace ckpt::flax {

/// An array is the list [shape, dtype, bytes], inside its extension.
struct ArrayHeader {
    Shape shape{};
    std::string dtypeName{};
    ByteRange values{}; ///< Row-major. In a cut file they may reach past the end.

    DType dtype() const { return dtypeNamed(dtypeName).value_or(DType::Unknown); }
};

/// From the start of the extension's bytes to the start of the values.
ArrayHeader readArrayHeader(Cursor& cursor);

/// One length of a shape.
std::uint64_t readLength(Cursor& cursor);

/// Whether the text stands for an array that Orbax, or Flax on several hosts, saved in a folder of its own.
bool isPlaceholder(std::string_view text);

} // namespace ckpt::flax

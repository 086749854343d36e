#pragma once

#include "model/core/dtype.h"
#include "model/io/byte_source.h"

namespace ckpt::safetensors {

/// A file that is longer than its header says had bytes appended, which harms nothing, or inserted, which moves every
/// value after them. There is no checksum to tell which. This looks for signs that the last tensor, which the header
/// places at `last`, really ends with the file.
bool looksShifted(const ByteSource& file, ByteRange last, DType dtype);

} // namespace ckpt::safetensors

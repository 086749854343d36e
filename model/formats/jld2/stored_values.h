#pragma once

#include "model/codecs/julia/graph.h"
#include "model/formats/jld2/object_header.h"

namespace ckpt::jld2 {

/// Sets the storage of a dataset's `size` bytes, behind any compression, or else why they cannot be read.
void locateValues(const SharedBytes& file, const DataLayout& layout, std::uint64_t size, std::size_t elementSize,
                  julia::Elements& elements);

} // namespace ckpt::jld2

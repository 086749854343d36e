#pragma once

#include "model/formats/contract/format.h"

/// JLD2: Julia's values in a small subset of HDF5. libhdf5 opens neither a cut nor an unclosed file, and this does.
namespace ckpt::jld2 {

const Format& format();

/// JLD2 writes the names of the variables last. The order of the twin's tells what the surviving ones were called.
WritePlan complete(const Twins& twins);

} // namespace ckpt::jld2

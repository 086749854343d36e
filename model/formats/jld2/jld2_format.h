#pragma once

#include "model/formats/contract/format.h"

/// JLD2: Julia's values in a small subset of HDF5. libhdf5 opens neither a cut nor an unclosed file, and this does.
namespace ckpt::jld2 {

const Format& format();

} // namespace ckpt::jld2

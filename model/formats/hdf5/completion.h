#pragma once

#include "model/formats/contract/twins.h"

namespace ckpt::hdf5 {

/// The twin's file with the values of each surviving tensor in the place of its own. Null where that cannot keep all
/// that survives: a plain value differs, or a tensor is compressed or has another shape.
SharedBytes overlay(const Twins& twins, bool comparesMetadata);

} // namespace ckpt::hdf5

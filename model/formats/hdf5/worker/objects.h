#pragma once

#include "model/formats/hdf5/worker/library.h"

namespace ckpt::hdf5 {

/// Reads no element of a dataset, and follows no link but to learn where a soft one ends.
Object describeObject(hid_t file, Address address);

/// From a dataset's creation properties. Empty where it has no chunks.
Shape chunkShapeOf(hid_t creation);

} // namespace ckpt::hdf5

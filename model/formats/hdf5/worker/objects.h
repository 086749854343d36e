#pragma once

#include "model/formats/hdf5/worker/library.h"

namespace ckpt::hdf5 {

/// Reads no element of a dataset, and follows no link but to learn where a soft one ends.
Object describeObject(hid_t file, Address address);

} // namespace ckpt::hdf5

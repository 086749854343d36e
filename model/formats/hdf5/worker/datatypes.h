#pragma once

#include "model/formats/hdf5/worker/library.h"

#include <functional>

namespace ckpt::hdf5 {

/// Fills in what `dataset` says about its elements.
void describeType(hid_t type, Dataset& dataset);

/// The little-endian type that h5py takes for this dtype.
Id typeOf(DType dtype);

/// All elements of an attribute or a dataset, which `read` fetches as the type that it is given.
/// Throws `ErrorKind::Unsupported` where they are too many.
Datum decode(hid_t type, hid_t space, const std::function<herr_t(hid_t memoryType, void* out)>& read);

} // namespace ckpt::hdf5

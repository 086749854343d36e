#pragma once

#include "model/formats/hdf5/worker/library.h"

#include <functional>

namespace ckpt::hdf5 {

/// Fills in what `dataset` says about its elements.
void describeType(hid_t type, Dataset& dataset);

/// The little-endian type that h5py takes for this dtype.
Id typeOf(DType dtype);

/// Fetches all elements of an attribute or a dataset, as the type that it is given.
using ReadElements = std::function<herr_t(hid_t memoryType, void* out)>;

/// Throws `ErrorKind::Unsupported` where they are too many.
Datum decode(hid_t type, hid_t space, const ReadElements& read);

} // namespace ckpt::hdf5

#pragma once

#include "model/formats/hdf5/worker/library.h"

namespace ckpt::hdf5 {

/// Reads no element of a dataset, and follows no link but to learn where a soft one ends.
Object describeObject(hid_t file, Address address);
std::vector<Object> describeObjects(hid_t file, std::span<const Address> addresses);

} // namespace ckpt::hdf5

#pragma once

#include "model/formats/hdf5/protocol/messages.h"

namespace ckpt::hdf5 {

/// Has the library lay out a new file, with room for each dataset's values. A group comes before what it links to.
/// Attributes are numbers, text, or arrays of one of these.
Skeleton layOut(const std::vector<Object>& objects);

} // namespace ckpt::hdf5

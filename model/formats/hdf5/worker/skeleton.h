#pragma once

#include "model/formats/hdf5/protocol/messages.h"

namespace ckpt::hdf5 {

/// Has the library lay out a new file, with room for each dataset's values. A group comes before what it links to.
/// Attributes are stored ones, None, numbers, text, or arrays of numbers or of text.
Skeleton layOut(const std::vector<Object>& objects);

} // namespace ckpt::hdf5

#pragma once

#include "model/formats/contract/twins.h"

namespace ckpt::pytorch {

/// `Format::complete` for a bundle: the members that are whole, and the twin's in place of the others.
WritePlan completeBundle(const Twins& twins);

} // namespace ckpt::pytorch

#pragma once

#include "model/formats/contract/format.h"

namespace ckpt::bson {

/// Closes the documents that the cut left open with the twin's elements. No Julia value is decoded, so none changes.
WritePlan complete(const Twins& twins);

} // namespace ckpt::bson

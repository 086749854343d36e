#pragma once

#include "model/formats/julia/tree.h"

namespace ckpt::bson {

/// Reads all that survives of a file into `contents`, and none of its numeric arrays.
void parse(const SharedBytes& file, julia::Contents& contents);

} // namespace ckpt::bson

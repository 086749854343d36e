#pragma once

#include "model/core/checkpoint.h"

namespace ckpt {

/// For an export that leaves out the stray bytes after the end of `source`. Adds nothing if there are none.
void noteTrailingBytes(const Checkpoint& source, std::vector<std::string>& notes);

} // namespace ckpt

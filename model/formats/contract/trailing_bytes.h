#pragma once

#include "model/core/checkpoint.h"

namespace ckpt {

/// The note for a whole file that ends at `end`, where its `loader` takes no notice of the rest.
Finding trailingBytes(std::uint64_t end, std::uint64_t fileSize, std::string_view loader);

/// For an export that leaves out the stray bytes after the end of `source`. Adds nothing if there are none.
void noteTrailingBytes(const Checkpoint& source, std::vector<std::string>& notes);

} // namespace ckpt

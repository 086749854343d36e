#pragma once

#include "model/io/byte_source.h"

#include <string>

namespace ckpt {

/// The files that an index of shards lists, relative to its folder, without opening them. Throws for damage.
std::vector<std::string> shardNamesIn(const ByteSource& index);

} // namespace ckpt

#pragma once

#include "model/core/limits.h"

namespace ckpt::leveldb {

/// Decodes one block of Snappy, and charges its size to `budget` first. Throws for damage.
Bytes fromSnappy(ByteSpan compressed, Budget& budget);

} // namespace ckpt::leveldb

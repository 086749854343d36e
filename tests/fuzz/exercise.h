#pragma once

#include "model/layouts/open.h"

namespace ckpt::test {

/// Does with an open file what a user can: reads its values, judges it, and exports it to memory.
/// Refusals are expected and swallowed. Whatever escapes, crashes or hangs is a fault of ours.
void exercise(const Checkpoint& file);

} // namespace ckpt::test

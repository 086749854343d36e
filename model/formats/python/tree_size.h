#pragma once

#include "model/formats/python/plain_values.h"

namespace ckpt::python {

/// Throws `ErrorKind::OverLimit` where the tree below `root` is sure to go past a limit. The builder would too, but
/// only after the time and memory that a tree of that size takes. Unlike the pickle's census, this looks into objects.
void refuseOversizedTree(const Context& context, const Libraries& libraries, PlainValues& plain, const Object& root);

} // namespace ckpt::python

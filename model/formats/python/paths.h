#pragma once

#include "model/formats/python/instance.h"

namespace ckpt::python {

/// A `pathlib` path as `str` would spell it on the system that it is for. Empty for any other object.
std::optional<std::string> pathIn(const Object& object);

} // namespace ckpt::python

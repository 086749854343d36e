#pragma once

#include "model/layouts/assembly/layout.h"

namespace ckpt::layouts {

/// The index that a user means by TensorFlow's name for a save, which is no file, or by the file `checkpoint` that
/// names the latest. Any other path is returned as it is.
std::string indexMeantBy(const std::string& path);

/// Adds the variables of the bundle with this index.
const Part& addBundle(const Place& place, const std::string& index, Assembly& assembly);

} // namespace ckpt::layouts

#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::julia {

/// The fields of a well-known struct, in each version of its package.
std::vector<std::vector<std::string>> knownFieldsOf(const Object* type);

/// BSON and Serialization store fields by position. These are their names, where the type has them or is well known.
/// If `isPartial`, the struct had at least `count` fields, and there may be more names than that.
std::vector<std::string> fieldNamesOf(const Object* type, std::size_t count, bool isPartial);

} // namespace ckpt::julia

#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::bson {

/// The fields of a well-known struct, in each version of its package.
std::vector<std::vector<std::string>> knownFieldsOf(const julia::Object* type);

/// BSON stores a struct's fields by position. These are their names, where the type has them or is a well-known one.
/// If `isPartial`, the struct had at least `count` fields, and there may be more names than that.
std::vector<std::string> fieldNamesOf(const julia::Object* type, std::size_t count, bool isPartial);

} // namespace ckpt::bson

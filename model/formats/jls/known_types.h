#pragma once

#include "model/codecs/julia/graph.h"

/// A .jls file names a type and leaves out its definition. This is what we know of the common ones.
namespace ckpt::jls {

/// How many values follow an instance's type, in each version of its package. Empty for a type that we do not know.
std::vector<std::uint32_t> fieldCountsOf(const julia::Object* type);

/// Empty for any type but a known primitive one.
std::optional<std::uint64_t> primitiveSizeOf(const julia::Object* type);

/// The bytes that each element of an array takes, if `type` is known to be a bits type.
std::optional<std::uint64_t> bitsSizeOf(julia::Graph& graph, const julia::Object* type);

/// Whether it is known to be no bits type, so that an array's elements are written one by one.
bool isBoxed(julia::Graph& graph, const julia::Object* type);

/// Also of one that captures variables.
bool isFunctionType(const julia::Object* type);

} // namespace ckpt::jls

#pragma once

#include "model/layouts/assembly/assembly.h"

/// An item is one of the things that a step saves. This is the kind that holds a tree of arrays.
namespace ckpt::layouts::orbax {

constexpr std::string_view treeName = "_METADATA";
constexpr std::string_view shardingsName = "_sharding";
constexpr std::string_view stringsName = "_strings.json";

/// Older versions kept the tree, and at first its small arrays too, in this one file of Flax's format.
constexpr std::string_view aggregateName = "checkpoint";

bool holdsTree(const Listing& listing);

/// With `needsTree`, arrays that nothing gives a place in a tree are an incomplete save.
void readTreeItem(const Place& place, Assembly& assembly, bool needsTree);

} // namespace ckpt::layouts::orbax

#pragma once

#include "model/core/tally.h"
#include "model/formats/hdf5/census/records.h"

/// The trees in which a group keeps its links, and an object its attributes, when they are not in its header. Each one
/// that is found is added to `tally` as an entry, so a single huge group is refused before it is listed in full.
namespace ckpt::hdf5::census {

/// The objects that a group of the original format links to. `tree` is its version 1 B-tree.
std::vector<std::uint64_t> symbolTableTargets(Records& records, std::uint64_t tree, Tally& tally);

/// The addresses and sizes of the messages in a fractal heap. `names` is the version 2 B-tree that lists them.
std::vector<ByteRange> denseMessages(Records& records, std::uint64_t heap, std::uint64_t names, Tally& tally);

} // namespace ckpt::hdf5::census

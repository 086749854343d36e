#pragma once

#include "model/io/bytes.h"

/// The fuzz target for an Orbax folder: OCDBT's manifest and nodes, and the Zarr arrays that lie in a leaf.
namespace ckpt::test {

inline constexpr std::string_view orbaxTarget = "orbax";

/// Makes a database of a manifest or a node, in the current folder, and exercises it. False for any other input.
bool fuzzOrbaxFolder(ByteSpan input);

} // namespace ckpt::test

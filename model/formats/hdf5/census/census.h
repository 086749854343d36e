#pragma once

#include "model/core/tally.h"
#include "model/formats/hdf5/superblock.h"

namespace ckpt::hdf5 {

/// Counts a file's links and attributes as entries, and the elements that would be decoded as values. It reads the
/// records itself, since libhdf5 would need minutes to reach a limit. What is damaged goes uncounted and unreported.
Tally takeCensus(const ByteSource& file, const Superblock& superblock, const std::stop_token& stop = {});

} // namespace ckpt::hdf5

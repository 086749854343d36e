#pragma once

#include "model/formats/hdf5/worker/library.h"

#include <functional>

/// A file driver for libhdf5 that touches no file. A worker opens or creates one file in its life; the driver refuses
/// any other, so that external links and virtual datasets lead nowhere.
namespace ckpt::hdf5 {

/// The bytes of a range, or fewer where the file was cut.
using Fetch = std::function<Bytes(ByteRange range)>;

/// `size` is what the file should have. The library then opens a cut one, and fails only on what is missing.
Id openFetchedFile(std::uint64_t size, Fetch fetch);

/// Whether a read has reached past the end of a cut file since this was last asked.
bool ranPastTheCut();

/// A file that keeps in memory what is written to it, and spends nothing on what is not.
Id createSparseFile();

/// The size and the pieces of that file, once it is closed.
Skeleton takeSparseFile();

} // namespace ckpt::hdf5

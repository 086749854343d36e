#pragma once

#include "model/formats/contract/format.h"

/// Whatever libhdf5 reads. It runs in a worker process; see protocol/messages.h.
namespace ckpt::hdf5 {

/// Any HDF5 file, Keras 2's .h5 and Keras 3's .weights.h5 among them.
const Format& format();

/// For a file that no format recognises by its start. It takes a read for each power of two up to the file's size.
bool followsLargeUserBlock(const Input& input);

/// A zip archive of a model's configuration and such a file.
const Format& kerasFormat();

/// Julia's format before JLD2.
const Format& jldFormat();

WritePlan write(const Checkpoint& content);
WritePlan complete(const Twins& twins);

/// The twin's file with the values of each surviving tensor in the place of its own. Null where that cannot keep all
/// that survives: a plain value differs, or a tensor is compressed or has another shape.
SharedBytes overlay(const Twins& twins, bool comparesMetadata);

} // namespace ckpt::hdf5

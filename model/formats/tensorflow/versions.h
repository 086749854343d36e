#pragma once

#include "model/codecs/leveldb/table.h"
#include "model/formats/contract/format.h"

/// Both versions of a checkpoint are a table whose first entry has the empty key.
namespace ckpt::tensorflow {

/// Version 1: that entry lists the tensors, and each of the others holds the values of one slice.
void readSlices(leveldb::Table& table, CheckpointBuilder& builder);

/// Version 2: that entry counts the data files, and each of the others locates a tensor or a slice in one.
void readBundle(leveldb::Table& table, const Input& input, CheckpointBuilder& builder);

} // namespace ckpt::tensorflow

#pragma once

#include "model/io/byte_source.h"

namespace ckpt::numpy {

/// One field of every record, with nothing between them. `field` lies within `recordSize`, and is not empty.
SharedBytes fieldOfRecords(SharedBytes records, std::uint64_t recordSize, ByteRange field);

} // namespace ckpt::numpy

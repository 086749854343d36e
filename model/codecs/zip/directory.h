#pragma once

#include "model/codecs/zip/entry.h"
#include "model/io/byte_source.h"

#include <stop_token>

namespace ckpt::zip {

/// The offset of the record that ends an archive. One that was cut has none.
std::optional<std::uint64_t> findEndRecord(const ByteSource& archive);

/// The entries of the central directory, each held against its local header. Throws if the directory is damaged.
std::vector<Entry> readDirectory(const ByteSource& archive, std::uint64_t endRecord, const std::stop_token& stop);

} // namespace ckpt::zip

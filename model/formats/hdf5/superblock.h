#pragma once

#include "model/io/byte_source.h"

#include <optional>

namespace ckpt::hdf5 {

/// libhdf5 refuses a file that is cut or still open, so these fields are read without it.
struct Superblock {
    std::uint8_t version = 0;
    std::uint64_t fileSize = 0; ///< As its writer last recorded it.
    bool isMarkedOpen = false;

    /// Where the signature is: at the start, or after a user block of 512, 1024, ... bytes.
    static std::optional<std::uint64_t> find(const ByteSource& file);

    /// Throws where it is cut or makes no sense.
    static Superblock read(const ByteSource& file, std::uint64_t offset);
};

} // namespace ckpt::hdf5

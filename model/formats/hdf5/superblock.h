#pragma once

#include "model/io/byte_source.h"

#include <optional>

namespace ckpt::hdf5 {

/// The few facts that we read without the library, which only refuses a file that is cut or still open.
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

#pragma once

#include "model/codecs/compression/decoder.h"
#include "model/io/error.h"

#include <optional>
#include <stop_token>

/// Files that are compressed as a whole.
namespace ckpt {

struct Compressor {
    std::string_view name;
    std::string_view signature;
    Compression compression;
    bool alwaysHasChecksum = false;
    bool isProgram = true; ///< Whether `name -dc` unpacks it.

    /// Null unless `head` starts with a signature.
    static const Compressor* of(std::string_view head);
};

struct Unpacked {
    SharedBytes bytes;             ///< As many as came before any damage.
    std::uint64_t end = 0;         ///< Of the compressed data in the file.
    std::optional<Error> damage{}; ///< Unless it is a cut, any of the bytes may be wrong.
};

/// Decodes a file, and the streams that were appended to it. More than a few megabytes go to a temporary file, so that
/// they can be read in any order.
Unpacked unpack(const Compressor& compressor, const SharedBytes& file, const std::stop_token& stop);

/// The same for about `size` bytes, in bounded time. Damage that lies further on is not met.
Unpacked unpackStart(const Compressor& compressor, const SharedBytes& file, std::uint64_t size);

} // namespace ckpt

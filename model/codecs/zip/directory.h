#pragma once

#include "model/codecs/zip/entry.h"
#include "model/io/byte_source.h"

#include <stop_token>

namespace ckpt::zip {

/// Who will read the archive. Each checks other fields, and a wrong one that it never looks at does no harm.
enum class Loader : std::uint8_t {
    Zipfile, ///< Python's, and so NumPy and Keras.
    Miniz,   ///< PyTorch's.
};

/// The entries of the central directory, each checked against its local header.
struct Directory {
    /// What the local header of an entry says, where the two disagree and either could be right.
    struct Mismatch {
        std::size_t index;
        std::string name;
        std::optional<std::uint32_t> crc32;
    };

    std::vector<Entry> entries{};
    std::vector<Mismatch> mismatches{};
    std::optional<ByteRange> flaw{}; ///< A record that the loader refuses, although it hides no entry.
    std::uint64_t end = 0;           ///< Of the archive, with its comment.

    /// Throws if the directory cannot be followed.
    static Directory read(const ByteSource& archive, std::uint64_t endRecord, Loader loader,
                          const std::stop_token& stop);
};

/// The offset of the record that ends an archive, where loaders look for it: in the last 64 KiB.
std::optional<std::uint64_t> findEndRecord(const ByteSource& archive);

/// The same, by walking through the directory that starts at `offset`.
std::optional<std::uint64_t> findEndRecordAfter(const ByteSource& archive, std::uint64_t offset);

} // namespace ckpt::zip

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ckpt {

/// A SHA-256 that a file should have.
struct KnownDigest {
    std::string sha256;      ///< In lower-case hexadecimal.
    std::string_view source; ///< Completes "the one that …".
    bool isOutdated = false; ///< The file was written after the record, so it may differ on purpose.
};

/// Parses a digest as a user types or pastes it. Throws `ErrorKind::Refused` for anything but 64 hexadecimal digits.
KnownDigest expectedDigest(std::string_view text);

struct ScanOptions {
    /// Without statistics, only what can fail is read: storages that have a checksum or are compressed.
    bool statistics = true;
    std::size_t bins = 0;
    bool kurtosis = false;
    bool skipsTrainingState = false;

    /// A file's SHA-256 is always taken where one is known for it. This asks for that of every file.
    bool sha256 = false;
    std::optional<KnownDigest> expectedDigest{}; ///< For the file that was opened.
};

} // namespace ckpt

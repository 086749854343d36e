#pragma once

#include "model/io/file.h"

namespace ckpt {

/// A SHA-256 that a file should have.
struct KnownDigest {
    std::string sha256;      ///< In lower-case hexadecimal.
    std::string_view source; ///< Completes "the one that …".
    bool isOutdated = false; ///< The file was written after the record, so it may differ on purpose.
};

/// As a user types or pastes it. Throws `ErrorKind::Refused` for anything but 64 hexadecimal digits.
KnownDigest expectedDigest(std::string_view text);

/// What a Hugging Face cache or download folder records for the file, if it lies in one.
std::optional<KnownDigest> recordedDigestOf(const File& file);

} // namespace ckpt

#pragma once

#include "model/io/byte_source.h"

#include <stop_token>
#include <string>

namespace ckpt::pickle {

/// Before protocol 3 a pickle has no bytes, so arrays travel as text.
enum class Transcoding : std::uint8_t {
    Utf8ToLatin1,
    Latin1ToUtf8,
    StringEscapes,  ///< From the inside of a Python 2 string literal, to bytes.
    UnicodeEscapes, ///< From Python's raw-unicode-escape, to UTF-8.
};

/// Throws for text that is not valid.
std::string transcode(Transcoding transcoding, std::string_view text);

/// Reads through `source` once, to learn the result's size, and keeps none of it. Throws for text that is not valid.
SharedBytes transcoded(Transcoding transcoding, SharedBytes source, const std::stop_token& stop = {});

} // namespace ckpt::pickle

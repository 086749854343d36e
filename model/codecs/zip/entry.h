#pragma once

#include "model/io/bytes.h"

#include <optional>
#include <string>

namespace ckpt::zip {

/// One file in an archive.
struct Entry {
    enum class Method : std::uint8_t { Stored, Deflated, Other }; ///< `Other` includes whatever is encrypted.

    enum class State : std::uint8_t {
        Whole,
        Cut,       ///< The archive ends inside it. Where its sizes were lost too, they are those of what is left.
        Misplaced, ///< It is not where the archive says, has no end, or overlaps another. Its bytes mean nothing.
    };

    std::string name{};
    Method method = Method::Stored;
    State state = State::Whole;
    std::uint64_t headerOffset = 0;
    ByteRange range{};                    ///< Of the bytes as they lie in the archive. It may reach past a cut.
    std::uint64_t size = 0;               ///< Decompressed.
    std::optional<std::uint32_t> crc32{}; ///< Empty where it was cut off.
};

} // namespace ckpt::zip

#pragma once

#include "model/formats/contract/format.h"

namespace ckpt::archive {

constexpr std::size_t mostHeaders = 10'000;

/// The files in a tar or a zip archive alike.
struct Contents {
    struct Member {
        std::string name;
        ByteRange range;                      ///< In the archive. It may reach past a cut.
        SharedBytes bytes;                    ///< Decompressed. Null where they cannot be had.
        bool liesInPlace = true;              ///< Whether `range` holds them as they are.
        std::optional<std::uint32_t> crc32{}; ///< Of all of them.
    };

    FormatInfo format{};
    std::string_view unpacker{}; ///< The command, without the path.
    std::vector<Member> members{};
    std::optional<Finding> damage{};

    /// With no members for any other file, and for an archive of so many that it is a data set.
    static Contents of(const Input& input, const std::stop_token& stop = {});
};

} // namespace ckpt::archive

#pragma once

#include "model/core/finding.h"
#include "model/io/byte_source.h"

namespace ckpt::tar {

/// Whether `head` starts with a member's header, in the POSIX or the GNU form.
bool startsLikeTar(std::string_view head);

/// The regular files of a tar archive, whole or damaged.
struct Archive {
    struct Member {
        std::string name{};
        std::uint64_t start = 0; ///< Of its header, or of the entries that extend that.
        ByteRange range{};       ///< It may reach past a cut.
        bool isSparse = false;   ///< The range then lacks its holes.
    };

    std::vector<Member> members{};
    std::optional<Finding> damage{};
    bool hasMore = false; ///< It goes on after the headers that were asked for.

    static Archive read(const ByteSource& file, std::size_t mostHeaders);
};

} // namespace ckpt::tar

#pragma once

#include "model/core/limits.h"

namespace ckpt {

/// Refuses JSON whose objects at `depth`, where the outermost is at 1, have more members than the tree may have
/// entries. Counting them is several times as quick as parsing that far.
inline void limitJsonMembers(std::string_view json, std::int64_t depth)
{
    if (json.size() <= limits::nodes.most)
        return;
    std::uint64_t members = 0;
    std::int64_t level = 0;
    for (std::size_t at = 0; at < json.size(); ++at) {
        switch (json[at]) {
        case '"':
            for (++at; at < json.size() && json[at] != '"'; ++at) {
                if (json[at] == '\\')
                    ++at;
            }
            break;
        case '{':
        case '[': ++level; break;
        case '}':
        case ']': --level; break;
        case ':':
            if (level == depth)
                limits::nodes.enforce(++members);
            break;
        default: break;
        }
    }
}

} // namespace ckpt

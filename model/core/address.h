#pragma once

#include <string>
#include <string_view>

namespace ckpt {

/// A path on this machine, or [USER@]HOST:PATH.
struct Address {
    std::string host{}; ///< With its user, as it was written. Empty for this machine.
    std::string path{};

    /// By the spelling alone. What ssh or a shell could take for more than a name is never a host, and on
    /// Windows nor is a drive's letter.
    static Address parse(std::string_view text);

    /// The same, except that a local file of that name wins.
    static Address resolve(const std::string& text);

    bool isRemote() const { return !host.empty(); }
    std::string toString() const { return isRemote() ? host + ":" + path : path; }
};

} // namespace ckpt

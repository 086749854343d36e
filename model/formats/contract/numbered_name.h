#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ckpt {

/// A file's name around one number in it, such as its rank.
struct NumberedName {
    std::string before;
    std::uint32_t number = 0;
    std::size_t width = 0; ///< With its leading zeros, if it has any.
    std::string after;

    /// The number that follows `marker`, and any one separator.
    static std::optional<NumberedName> behind(std::string_view name, std::string_view marker);

    /// The number after the word "rank", or else the last one before the extension.
    static std::optional<NumberedName> ofRank(std::string_view name);

    std::string with(std::uint32_t other) const;
};

} // namespace ckpt

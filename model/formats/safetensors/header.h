#pragma once

#include "model/core/checkpoint.h"

#include <deque>
#include <set>
#include <stop_token>

namespace ckpt::safetensors {

constexpr std::string_view metadataKey = "__metadata__";
constexpr std::uint64_t largestHeader = 100'000'000; ///< The reference loader refuses more.

struct Header {
    struct Entry {
        std::string name{};
        std::string dtype{};
        std::optional<Shape> shape{};
        std::vector<std::uint64_t> offsets{}; ///< Begin and end, counted from the end of the header.
        bool isValid = true;

        bool operator==(const Entry&) const = default;
    };

    /// In the file's order, duplicates included. If the text is damaged, those before the damage.
    std::deque<Entry> entries;
    std::vector<Property> metadata;
    std::optional<std::uint64_t> damagedAt;

    /// What the reference loader refuses, although it hides nothing. Each completes "The header ...".
    std::set<std::string_view> flaws;
    bool hasBadPadding = false;

    static Header parse(std::string_view json, const std::stop_token& stop);

    /// Padded with spaces, so that the values start on a multiple of 8.
    std::string toJson() const;
};

} // namespace ckpt::safetensors

#pragma once

#include "model/core/checkpoint.h"

namespace ckpt::safetensors {

constexpr std::string_view metadataKey = "__metadata__";

struct Header {
    struct Entry {
        std::string name{};
        std::string dtype{};
        std::optional<Shape> shape{};
        std::vector<std::uint64_t> offsets{}; ///< Begin and end, counted from the end of the header.
        bool isValid = true;
    };

    /// In the file's order, duplicates included. If the text is damaged, those before the damage.
    std::vector<Entry> entries;
    std::vector<Property> metadata;
    std::optional<std::uint64_t> damagedAt;

    static Header parse(std::string_view json);

    /// Padded with spaces, so that the values start on a multiple of 8.
    std::string toJson() const;
};

} // namespace ckpt::safetensors

#pragma once

#include "model/core/checkpoint_builder.h"

#include <nlohmann/json.hpp>

namespace ckpt::layouts {

using Json = nlohmann::json;

/// As Python reads it, which takes NaN and Infinity. Those become text. Throws for damage.
Json parseJson(const ByteSource& file);

/// Indented. What `parseJson` made text of is NaN and Infinity again.
std::string pythonTextOf(const Json& json);

/// Null where the file is missing, damaged or unreadable.
Json peekJson(const std::string& path);

/// Null unless `object` is one, and has the key.
const Json& memberOf(const Json& object, const std::string& key);

/// Empty for any other kind of value.
std::string textIn(const Json& json);
std::optional<std::uint64_t> countIn(const Json& json);

NodeId addJson(CheckpointBuilder& builder, NodeId parent, Segment name, const Json& json,
               NodeRole role = NodeRole::Content);

} // namespace ckpt::layouts

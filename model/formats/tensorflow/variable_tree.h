#pragma once

#include "model/codecs/protobuf/message.h"
#include "model/core/checkpoint_builder.h"

#include <variant>

namespace ckpt::tensorflow {

constexpr std::string_view objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

/// Puts a checkpoint's entries into the tree. The key of an object's variable becomes a path of groups, and any other
/// stays as it is.
class VariableTree {
public:
    using Content = std::variant<TensorId, Value>;

    explicit VariableTree(CheckpointBuilder& builder) : m_builder(builder) {}

    /// Takes paths and the variables' own names from a TrackableObjectGraph. Throws for damage.
    void readObjectGraph(const protobuf::Message& graph);

    void add(std::string key, Content content) { m_entries.emplace_back(std::move(key), std::move(content)); }

    /// Adds the entries to the builder.
    void build();

private:
    using Path = std::vector<std::string>;

    struct Placed {
        Path path{};
        std::optional<std::size_t> slotsAt{}; ///< Which step is the group of an optimizer's slots.
    };

    Path pathOfObject(std::string_view escaped) const;
    Placed placeOf(std::string_view key) const;
    NodeId groupFor(const Placed& placed);

    CheckpointBuilder& m_builder;
    std::vector<std::pair<std::string, Content>> m_entries;
    std::map<std::string, Path, std::less<>> m_betterPaths; ///< By the path in the key.
    std::map<std::string, std::string> m_ownNames;          ///< By key.
    std::map<std::pair<NodeId, std::string>, NodeId> m_groups;
};

} // namespace ckpt::tensorflow

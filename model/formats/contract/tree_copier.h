#pragma once

#include "model/core/checkpoint_builder.h"

#include <functional>

namespace ckpt {

/// Copies nodes from one checkpoint into a builder. Tensors keep their ties and their findings, and no value is read.
///
/// To join checkpoints, use one copier for each on the same builder. To map a checkpoint to another, give a rule.
class TreeCopier {
public:
    /// How a copy differs from its original.
    struct Changes {
        std::optional<Segment> name{};
        std::optional<NodeRole> role{};   ///< With `Content`, the copy takes the role of its new parent.
        std::optional<TensorId> tensor{}; ///< A tensor of the builder, in place of the node's own.
        std::optional<Value> value{};     ///< Replaces the node, whatever its kind, and everything below it.
    };

    /// Called for each node before it is copied. An empty result leaves out the node and everything below it.
    /// A reference that the rule keeps becomes a copy of its target, so a rule must not keep one in a cycle.
    using Rule = std::function<std::optional<Changes>(NodeId id)>;

    struct Copied {
        NodeId original;
        NodeId copy;
    };

    /// With no rule, everything is copied but references, whose targets are in the
    /// tree already.
    TreeCopier(const Checkpoint& source, CheckpointBuilder& builder, Rule rule = {});

    /// Copies `top` and everything below it to under `parent`. `name` overrides the name that the copy would have.
    void copyTree(NodeId top, NodeId parent, std::optional<Segment> name = {});

    /// Copies one node without its children and without asking the rule, and returns the copy.
    NodeId copyNode(NodeId id, NodeId parent, Changes changes);

    /// Every copy so far, in the order in which they were made.
    std::span<const Copied> copies() const { return m_copies; }

private:
    const Checkpoint& m_source;
    CheckpointBuilder& m_builder;
    Rule m_rule;
    std::vector<Copied> m_copies;
};

} // namespace ckpt

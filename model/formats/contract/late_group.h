#pragma once

#include "model/core/checkpoint_builder.h"

namespace ckpt {

/// A group that is added with its first entry, so that one which stays empty is not in the tree.
class LateGroup {
public:
    /// The root.
    explicit LateGroup(CheckpointBuilder& builder) : m_builder(builder), m_id(rootNode) {}

    /// `parent` must outlive it.
    LateGroup(LateGroup& parent, Segment name, NodeRole role = NodeRole::Content)
        : m_builder(parent.m_builder), m_parent(&parent), m_name(std::move(name)), m_role(role)
    {
    }

    NodeId id()
    {
        if (!m_id) {
            m_id = m_builder.addGroup(m_parent->id(), m_name, GroupKind::Dictionary);
            if (m_role != NodeRole::Content)
                m_builder.setRole(*m_id, m_role);
        }
        return *m_id;
    }

private:
    CheckpointBuilder& m_builder;
    LateGroup* m_parent = nullptr;
    Segment m_name;
    NodeRole m_role = NodeRole::Content;
    std::optional<NodeId> m_id;
};

} // namespace ckpt

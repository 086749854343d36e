#pragma once

#include "model/analysis/roles/roles.h"

#include <unordered_map>

namespace ckpt {

/// Which weight each tensor of an optimizer belongs to, where that is certain.
class StateLinks {
public:
    StateLinks() = default;
    StateLinks(const Manifest& checkpoint, const Roles& roles);

    /// The weight's name, for a tensor of state or for the group that holds all of one weight's state.
    std::optional<NodeId> weightOf(NodeId state) const;

    /// The largest tensor of that weight's state.
    std::optional<NodeId> stateOf(TensorId weight) const;

private:
    void link(const Manifest& checkpoint, NodeId state, NodeId weight);

    std::unordered_map<NodeId, NodeId> m_weights;
    std::unordered_map<TensorId, NodeId> m_states;
};

} // namespace ckpt

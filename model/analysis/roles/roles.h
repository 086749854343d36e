#pragma once

#include "model/core/manifest.h"

namespace ckpt {

/// What an entry is to the model. A tensor with several names has the first role here that any of them has.
enum class Role : std::uint8_t {
    Parameter, ///< A weight that is named as layers name what they learn: weight, bias, kernel.
    Weight,    ///< Any other part of the model: a buffer, or a parameter with a name of its own.
    Optimizer,
    Other,   ///< RNG state, gradients, a replay buffer.
    History, ///< A record of the run, which training never reads.
};

constexpr bool isWeight(Role role)
{
    return role <= Role::Weight;
}

/// "weight", "optimizer" or "other".
std::string_view nameOf(Role role);

/// The role of each entry, told from names, types and shapes alone. What nothing explains is a weight, since weights
/// are held to the strictest rules.
class Roles {
public:
    Roles() = default;
    explicit Roles(const Manifest& checkpoint);

    Role of(TensorId id) const { return m_tensors[indexOf(id)]; }
    Role of(NodeId id) const { return m_nodes[indexOf(id)]; } ///< Of a tensor's name, or of a plain value.
    bool hasParameters() const { return m_hasParameters; }

private:
    void demoteTopLevelExtras(const Manifest& checkpoint);

    std::vector<Role> m_nodes;
    std::vector<Role> m_tensors;
    bool m_hasParameters = false;
};

/// The first name of each tensor that is a weight, in the order of the tree.
std::vector<NodeId> weightsOf(const Manifest& checkpoint, const Roles& roles);

/// The elements of those.
std::uint64_t parameterCount(const Manifest& checkpoint, const Roles& roles);

/// Whether at least two axes are longer than 1.
bool isMatrix(const Shape& shape);

} // namespace ckpt

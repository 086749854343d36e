#pragma once

#include "model/core/checkpoint.h"

namespace ckpt::layouts {

/// A node of a checkpoint's tree, or nothing, so that look-ups by name can be chained.
class Branch {
public:
    Branch() = default;

    /// Nothing for a null checkpoint.
    explicit Branch(const Checkpoint* checkpoint, NodeId id = rootNode) : m_checkpoint(checkpoint), m_id(id) {}

    explicit operator bool() const { return m_checkpoint != nullptr; }
    Branch operator[](std::string_view name) const;
    std::vector<Branch> children() const;

    // These three are for a node that exists.
    const Checkpoint& checkpoint() const { return *m_checkpoint; }
    NodeId id() const { return m_id; }
    const std::string& name() const { return m_checkpoint->node(m_id).name.text; }

    // Null or empty for anything else.
    const Value* value() const;
    const Tensor* tensor() const;
    std::optional<Shape> numbers() const;

    /// A whole number that is not negative, as a plain value or as the one element of a tensor.
    std::optional<std::uint64_t> count() const;

private:
    const Checkpoint* m_checkpoint = nullptr;
    NodeId m_id = rootNode;
};

/// The numbers in a list or tuple of counts. Empty for any other value.
std::optional<Shape> countsIn(const Value& value);

} // namespace ckpt::layouts

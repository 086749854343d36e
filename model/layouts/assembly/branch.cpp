#include "model/layouts/assembly/branch.h"

#include "model/io/error.h"
#include "model/values/tensor_reader.h"

#include <cmath>

namespace ckpt::layouts {

Branch Branch::operator[](std::string_view name) const
{
    const std::optional<NodeId> child = m_checkpoint ? m_checkpoint->childNamed(m_id, name) : std::nullopt;
    return child ? Branch(m_checkpoint, *child) : Branch();
}

std::vector<Branch> Branch::children() const
{
    if (!m_checkpoint)
        return {};
    std::vector<Branch> branches;
    for (const NodeId child : m_checkpoint->children(m_id)) {
        if (m_checkpoint->node(child).role == m_checkpoint->node(m_id).role)
            branches.emplace_back(m_checkpoint, child);
    }
    return branches;
}

const Value* Branch::value() const
{
    return m_checkpoint && m_checkpoint->node(m_id).kind == NodeKind::Value ? &m_checkpoint->valueAt(m_id) : nullptr;
}

const Tensor* Branch::tensor() const
{
    const bool isTensor = m_checkpoint && m_checkpoint->node(m_id).kind == NodeKind::Tensor;
    return isTensor ? &m_checkpoint->tensor(m_checkpoint->tensorAt(m_id)) : nullptr;
}

std::optional<Shape> Branch::numbers() const
{
    return value() ? countsIn(*value()) : std::nullopt;
}

std::optional<std::uint64_t> Branch::count() const
{
    double number = -1;
    if (const Value* plain = value(); plain && plain->isNumber() && plain->dtype != DType::Bool)
        number = plain->kind == Value::Kind::Real ? plain->real : static_cast<double>(plain->integer);
    else if (const Tensor* one = tensor(); one && one->status == TensorStatus::Ok && one->elementCount() == 1)
        ignoreDamage([&] { TensorReader(*m_checkpoint, m_checkpoint->tensorAt(m_id)).readNumbers(0, {&number, 1}); });
    const bool isCount = number >= 0 && number < 0x1p53 && number == std::floor(number);
    return isCount ? std::optional(static_cast<std::uint64_t>(number)) : std::nullopt;
}

std::optional<Shape> countsIn(const Value& value)
{
    Shape counts;
    for (const Value& item : value.items) {
        if (item.kind != Value::Kind::Integer || item.integer < 0)
            return std::nullopt;
        counts.push_back(item.integer);
    }
    return value.isSequence() ? std::optional(std::move(counts)) : std::nullopt;
}

} // namespace ckpt::layouts

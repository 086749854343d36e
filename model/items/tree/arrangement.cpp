#include "model/items/tree/arrangement.h"

#include "model/core/text.h"
#include "model/io/error.h"
#include "model/items/tree/row_filter.h"

#include <algorithm>
#include <numeric>

namespace ckpt {
namespace {

/// The rows that match and, in a tree, the groups above them.
std::vector<bool> findShown(const Outline& outline, const RowFilter& filter, bool isFlat, const std::stop_token& stop)
{
    std::vector<bool> shown(outline.rowIds().size());
    for (std::size_t index = shown.size() - 1; index > 0; --index) {
        throwIfCancelled(stop);
        const auto id = static_cast<RowId>(index);
        if (isFlat && (!outline.tensorAt(id) || outline.roleOf(id) == NodeRole::Part))
            continue;
        shown[index] = shown[index] || filter.isEmpty() || filter.accepts(id);
        if (shown[index] && !isFlat)
            shown[indexOf(outline.row(id).parent)] = true;
    }
    return shown;
}

/// Orders siblings. A group ranks as the first of the tensors in it, so the very first is found by following the top
/// rows down; by size, it ranks as their sum. Rows with no figure come last in either direction.
class RowOrder {
public:
    RowOrder(const TreeFacts& facts, const TreeQuery& query, const std::vector<bool>& shown)
        : m_outline(facts.outline), m_descending(query.order == Qt::DescendingOrder)
    {
        const TreeColumn column = *query.sortColumn;
        if (column == TreeColumn::Name) {
            for (const RowId id : m_outline.rowIds())
                m_names.push_back(query.isFlat ? m_outline.shortNameOf(id) : m_outline.row(id).label);
            return;
        }
        m_keys.resize(shown.size());
        const bool bySize = column == TreeColumn::Count || column == TreeColumn::Axes;
        for (std::size_t index = shown.size() - 1; index > 0; --index) {
            const auto id = static_cast<RowId>(index);
            const OutlineRow& row = m_outline.row(id);
            if (const std::optional<TensorId> tensor = m_outline.tensorAt(id))
                m_keys[index] = facts.figure(*tensor, column);
            else if (bySize && row.totals.tensors > 0)
                m_keys[index] = static_cast<double>(row.totals.elements);
            if (shown[index] && (*this)(id, row.parent))
                m_keys[indexOf(row.parent)] = m_keys[index];
        }
    }

    bool operator()(RowId a, RowId b) const
    {
        if (!m_names.empty())
            return naturalLess(m_names[indexOf(m_descending ? b : a)], m_names[indexOf(m_descending ? a : b)]);
        const std::optional<double>& left = m_keys[indexOf(a)];
        const std::optional<double>& right = m_keys[indexOf(b)];
        if (!left || !right)
            return left.has_value();
        return m_descending ? *left > *right : *left < *right;
    }

private:
    const Outline& m_outline;
    bool m_descending;
    std::vector<std::string> m_names;
    std::vector<std::optional<double>> m_keys;
};

} // namespace

Arrangement::Arrangement(const TreeFacts& facts, const TreeQuery& query, const std::stop_token& stop)
    : m_isFlat(query.isFlat)
{
    const Outline& outline = facts.outline;
    const RowFilter filter(facts, query.filter);
    const std::vector<bool> shown = findShown(outline, filter, m_isFlat, stop);
    m_isFiltered = !filter.isEmpty();
    gatherChildren(outline, shown);

    if (query.sortColumn) {
        const RowOrder order(facts, query, shown);
        for (std::size_t parent = 0; parent < shown.size(); ++parent) {
            throwIfCancelled(stop);
            std::stable_sort(m_children.begin() + m_starts[parent], m_children.begin() + m_starts[parent + 1],
                             std::cref(order));
        }
    }

    m_positions.assign(shown.size(), -1);
    std::vector<NodeId> names;
    for (std::uint32_t place = 0; place < m_children.size(); ++place) {
        const RowId id = m_children[place];
        m_positions[indexOf(id)] = static_cast<int>(place - m_starts[parentOf(outline, indexOf(id))]);
        if (outline.tensorAt(id) && outline.roleOf(id) != NodeRole::Part)
            names.push_back(outline.row(id).node);
    }
    m_shownTensors = tensorsAt(outline.checkpoint(), names).size();
}

std::size_t Arrangement::parentOf(const Outline& outline, std::size_t row) const
{
    return indexOf(m_isFlat ? rootRow : outline.row(static_cast<RowId>(row)).parent);
}

void Arrangement::gatherChildren(const Outline& outline, const std::vector<bool>& shown)
{
    m_starts.resize(shown.size() + 1);
    for (std::size_t index = 1; index < shown.size(); ++index)
        m_starts[parentOf(outline, index) + 1] += shown[index] ? 1 : 0;
    std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());

    m_children.resize(m_starts.back());
    std::vector<std::uint32_t> next = m_starts;
    for (std::size_t index = 1; index < shown.size(); ++index) {
        if (shown[index])
            m_children[next[parentOf(outline, index)]++] = static_cast<RowId>(index);
    }
}

} // namespace ckpt

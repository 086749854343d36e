#include "model/items/tree/arrangement.h"

#include "model/core/text.h"
#include "model/io/error.h"
#include "model/items/common/display_text.h"

#include <QStringList>

#include <algorithm>
#include <numeric>

namespace ckpt {
namespace {

QString searchable(const QString& text)
{
    return text.toCaseFolded().replace(u'/', u'.');
}

bool describesTensor(const QString& word, const TreeFacts& facts, TensorId id)
{
    const Manifest& checkpoint = facts.outline.checkpoint();
    const Tensor& tensor = checkpoint.tensor(id);
    const std::optional<RowFindings::Worst> worst = facts.findings.of(id);
    return word == searchable(toQString(tensor.dtypeName())) ||
           (!tensor.packing && word == toQString(infoOf(tensor.dtype()).shortName)) ||
           word == toQString(checkpoint.placementOf(id).toString()) || (worst && word == worst->word());
}

/// The rows that match, and the groups above them.
std::vector<bool> findShown(const TreeFacts& facts, const QStringList& words, const std::stop_token& stop)
{
    const Outline& outline = facts.outline;
    std::vector<bool> shown(outline.rowIds().size(), words.isEmpty());
    for (std::size_t index = shown.size() - 1; index > 0 && !words.isEmpty(); --index) {
        throwIfCancelled(stop);
        const auto id = static_cast<RowId>(index);
        if (!shown[index]) {
            const QString path = searchable(displayName(outline.pathOf(id)));
            const std::optional<TensorId> tensor = outline.tensorAt(id);
            shown[index] = std::ranges::all_of(words, [&](const QString& word) {
                return path.contains(word) || (tensor && describesTensor(word, facts, *tensor));
            });
        }
        if (shown[index])
            shown[indexOf(outline.row(id).parent)] = true;
    }
    return shown;
}

std::optional<double> statistic(const Summary& summary, TreeColumn column)
{
    if (column == TreeColumn::Zeros && summary.count() > 0)
        return static_cast<double>(summary.zeros()) / static_cast<double>(summary.count());
    if (!summary.hasFinite())
        return std::nullopt;
    switch (column) {
    case TreeColumn::Min: return summary.min();
    case TreeColumn::Max: return summary.max();
    case TreeColumn::Mean: return summary.mean();
    case TreeColumn::Deviation: return summary.deviation();
    default: return summary.max() - summary.min();
    }
}

/// Orders siblings. A group ranks as the first of the tensors in it, so the very first is found by following the top
/// rows down; by size, it ranks as their sum. Rows with no figure come last in either direction.
class RowOrder {
public:
    RowOrder(const TreeFacts& facts, TreeColumn column, Qt::SortOrder order, const std::vector<bool>& shown)
        : m_outline(facts.outline), m_byName(column == TreeColumn::Name), m_descending(order == Qt::DescendingOrder)
    {
        if (m_byName)
            return;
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
        if (m_byName)
            return naturalLess(m_outline.row(m_descending ? b : a).label, m_outline.row(m_descending ? a : b).label);
        const std::optional<double>& left = m_keys[indexOf(a)];
        const std::optional<double>& right = m_keys[indexOf(b)];
        if (!left || !right)
            return left.has_value();
        return m_descending ? *left > *right : *left < *right;
    }

private:
    const Outline& m_outline;
    bool m_byName;
    bool m_descending;
    std::vector<std::optional<double>> m_keys;
};

} // namespace

const TensorMark* TreeFacts::markOf(TensorId id) const
{
    const bool isMarked = marks && indexOf(id) < marks->size() && !(*marks)[indexOf(id)].word.isEmpty();
    return isMarked ? &(*marks)[indexOf(id)] : nullptr;
}

std::optional<double> TreeFacts::figure(TensorId id, TreeColumn column) const
{
    const Manifest& checkpoint = outline.checkpoint();
    const auto rank = [](auto enumerator) { return static_cast<double>(indexOf(enumerator)); };
    switch (column) {
    case TreeColumn::Name: return std::nullopt;
    case TreeColumn::Status: return rank(findings.of(id).value_or(RowFindings::Worst()).tone);
    case TreeColumn::Verified: return markOf(id) ? std::optional(rank(markOf(id)->tone)) : std::nullopt;
    case TreeColumn::Type: // Quantized weights come first, the coarsest at the top.
        if (const std::optional<double> bits = bitsPerWeight(checkpoint.tensor(id)))
            return -1 / *bits;
        return rank(checkpoint.tensor(id).dtype());
    case TreeColumn::Axes:
    case TreeColumn::Count: return static_cast<double>(checkpoint.tensor(id).elementCount());
    case TreeColumn::Device: {
        const Placement& placement = checkpoint.placementOf(id);
        const auto devices = checkpoint.devices();
        return placement.isDevice() ? rank(std::ranges::upper_bound(devices, placement) - devices.begin()) : 0;
    }
    default: break;
    }
    const Summary* summary = results.summaryOf(id);
    return summary ? statistic(*summary, column) : std::nullopt;
}

Arrangement::Arrangement(const TreeFacts& facts, const TreeQuery& query, const std::stop_token& stop)
{
    const Outline& outline = facts.outline;
    const QStringList words = searchable(query.filter).simplified().split(u' ', Qt::SkipEmptyParts);
    const std::vector<bool> shown = findShown(facts, words, stop);
    m_isFiltered = !words.isEmpty();
    gatherChildren(outline, shown);

    if (query.sortColumn) {
        const RowOrder order(facts, *query.sortColumn, query.order, shown);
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
        m_positions[indexOf(id)] = static_cast<int>(place - m_starts[indexOf(outline.row(id).parent)]);
        if (outline.tensorAt(id) && outline.roleOf(id) != NodeRole::Part)
            names.push_back(outline.row(id).node);
    }
    m_shownTensors = tensorsAt(outline.checkpoint(), names).size();
}

void Arrangement::gatherChildren(const Outline& outline, const std::vector<bool>& shown)
{
    const auto parentOf = [&](std::size_t index) { return indexOf(outline.row(static_cast<RowId>(index)).parent); };
    m_starts.resize(shown.size() + 1);
    for (std::size_t index = 1; index < shown.size(); ++index)
        m_starts[parentOf(index) + 1] += shown[index] ? 1 : 0;
    std::partial_sum(m_starts.begin(), m_starts.end(), m_starts.begin());

    m_children.resize(m_starts.back());
    std::vector<std::uint32_t> next = m_starts;
    for (std::size_t index = 1; index < shown.size(); ++index) {
        if (shown[index])
            m_children[next[parentOf(index)]++] = static_cast<RowId>(index);
    }
}

} // namespace ckpt

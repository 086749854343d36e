#include "model/items/comparison/merged_tree.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace ckpt {
namespace {

using Row = MergedTree::Row;
using RowNumber = MergedTree::RowNumber;

/// A name from a file can have any number of dots, so the depth of the tree is capped.
constexpr std::size_t deepest = 40;

/// The dots at which a name splits into groups. Dots in brackets belong to a key, as in "state.[fc.weight]".
std::vector<std::size_t> cutsIn(std::string_view name)
{
    std::vector<std::size_t> cuts;
    int brackets = 0;
    for (std::size_t i = 1; i + 1 < name.size() && cuts.size() < deepest; ++i) {
        brackets = std::max(brackets + (name[i - 1] == '[') - (name[i - 1] == ']'), 0);
        if (name[i] == '.' && name[i - 1] != '.' && brackets == 0)
            cuts.push_back(i);
    }
    return cuts;
}

ChangeRank changeRank(const Row& row)
{
    return row.tensor ? changeRank(*row.tensor) : changeRank(row.change());
}

ChangeRank rankIgnoringScalars(const Row& row)
{
    ChangeRank rank = changeRank(row);
    rank.size = row.difference.elements > 1 ? rank.size : 0;
    return rank;
}

ChangeRank sortKeyOf(const Row& row, ChangeColumn column)
{
    if (column != ChangeColumn::Elements)
        return changeRank(row);
    return {.size = row.difference.changed > 0 ? row.difference.changedShare() : 0};
}

bool matches(const Row& row, const ChangeQuery& query)
{
    const auto fold = [](char letter) {
        if (letter == '/')
            return '.';
        return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    };
    return !row.isGroup() && (query.kinds.none() || query.kinds.test(indexOf(row.change()))) &&
           (query.text.empty() || !std::ranges::search(row.name, query.text, {}, fold, fold).empty());
}

} // namespace

class MergedTree::Builder {
public:
    explicit Builder(std::vector<Row>& rows) : m_rows(rows) { m_rows.emplace_back(); }

    RowNumber add(const NamePair& pair, Change change, Row row)
    {
        row.name = pair.name;
        row.counts[change] = 1;
        std::size_t start = 0;
        for (const std::size_t cut : cutsIn(row.name)) {
            const std::string_view name = row.name.substr(0, cut);
            const auto [group, isNew] = m_groups.try_emplace(name);
            if (isNew)
                group->second = append({.label = name.substr(start), .name = name, .parent = row.parent});
            row.parent = group->second;
            start = cut + 1;
        }
        row.label = row.name.substr(start);
        return append(std::move(row));
    }

    /// Children come after their parents, so going backwards finishes each row before it is needed.
    void finish()
    {
        for (std::size_t number = m_rows.size(); number-- > 1;) {
            Row& row = m_rows[number];
            if (row.children.size() == 1 && m_rows[row.children.front()].isGroup())
                mergeOnlyChild(static_cast<RowNumber>(number));
            Row& parent = m_rows[row.parent];
            parent.difference.merge(row.difference);
            for (const Change change : allChanges)
                parent.counts[change] += row.counts[change];
        }
    }

private:
    RowNumber append(Row row)
    {
        const auto number = static_cast<RowNumber>(m_rows.size());
        m_rows[row.parent].children.push_back(number);
        m_rows.push_back(std::move(row));
        return number;
    }

    void mergeOnlyChild(RowNumber number)
    {
        Row& row = m_rows[number];
        Row& child = m_rows[row.children.front()];
        row.label = child.name.substr(row.name.size() - row.label.size());
        row.name = std::exchange(child.name, {});
        row.children = std::exchange(child.children, {});
        for (const RowNumber below : row.children)
            m_rows[below].parent = number;
    }

    std::vector<Row>& m_rows;
    std::unordered_map<std::string_view, RowNumber> m_groups;
};

Change MergedTree::Row::change() const
{
    for (const Change kind : allChanges) {
        if (counts[kind] == counts.total())
            return kind;
    }
    return Change::Changed;
}

MergedTree::MergedTree(SharedComparison comparison)
    : m_comparison(std::move(comparison)), m_scale(*m_comparison), m_digest(m_comparison)
{
    Builder builder(m_rows);
    for (const TensorPair& pair : m_comparison->tensors)
        m_tensorRows.push_back(
            builder.add(pair, pair.change, {.tensor = &pair, .difference = pair.difference.value_or(Difference())}));
    for (const ValuePair& pair : m_comparison->values)
        builder.add(pair, pair.change, {.value = &pair});
    for (const ValuePair& pair : m_comparison->metadata) {
        if (pair.change != Change::Identical)
            builder.add(pair, Change::Identical, {.value = &pair, .isMetadata = true});
    }
    builder.finish();

    for (RowNumber number = 1; number < m_rows.size(); ++number) {
        if (!row(number).isGroup() &&
            (m_mostChanged == root || rankIgnoringScalars(row(number)) > rankIgnoringScalars(row(m_mostChanged))))
            m_mostChanged = number;
    }
}

std::optional<RowNumber> MergedTree::rowNamed(std::string_view name) const
{
    const auto found = std::ranges::find(m_rows, name, &Row::name);
    return found == m_rows.end() || name.empty() ? std::nullopt : std::optional<RowNumber>(found - m_rows.begin());
}

ChangeLayout::ChangeLayout(const MergedTree& tree, const ChangeQuery& query)
    : isFlat(query.isFlat()), children(tree.size()), placeAmongSiblings(tree.size(), hidden)
{
    // Backwards, a group is met after everything in it.
    for (auto number = static_cast<RowNumber>(tree.size()); number-- > 1;) {
        if (!children[number].empty() || matches(tree.row(number), query))
            children[isFlat ? MergedTree::root : tree.row(number).parent].push_back(number);
    }
    for (std::vector<RowNumber>& siblings : children) {
        if (isFlat || !query.isDescending)
            std::ranges::reverse(siblings);
    }
    if (isFlat) {
        std::vector<ChangeRank> keys(tree.size());
        for (const RowNumber number : children[MergedTree::root])
            keys[number] = sortKeyOf(tree.row(number), query.column);
        std::ranges::stable_sort(children[MergedTree::root], [&](RowNumber a, RowNumber b) {
            return query.isDescending ? keys[b] < keys[a] : keys[a] < keys[b];
        });
    }

    for (std::vector<RowNumber> waiting = {MergedTree::root}; !waiting.empty();) {
        const RowNumber number = waiting.back();
        waiting.pop_back();
        if (number != MergedTree::root)
            order.push_back(number);
        for (std::size_t place = children[number].size(); place-- > 0;) {
            placeAmongSiblings[children[number][place]] = static_cast<int>(place);
            waiting.push_back(children[number][place]);
        }
    }
}

} // namespace ckpt

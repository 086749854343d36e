#include "model/items/comparison/comparison_model.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/items/comparison/pair_facts.h"

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

int alignmentOf(ChangeColumn column)
{
    return cellAlignment(column == ChangeColumn::Relative || column == ChangeColumn::Elements);
}

} // namespace

ComparisonModel::ComparisonModel(QObject* parent) : QAbstractItemModel(parent) {}

ComparisonModel::~ComparisonModel()
{
    backgroundJobs().dispose(std::make_shared<std::tuple<SharedMergedTree, SharedMergedTree, decltype(m_layout)>>(
        std::move(m_tree), std::move(m_nextTree), std::move(m_layout)));
}

void ComparisonModel::setTree(SharedMergedTree tree)
{
    m_nextTree = std::move(tree);
    layOut();
}

void ComparisonModel::setFilter(const QList<Change>& kinds, const QString& text)
{
    m_query.kinds.reset();
    for (const Change kind : kinds)
        m_query.kinds.set(indexOf(kind));
    m_query.text = text.trimmed().toStdString();
    layOut();
}

void ComparisonModel::sort(int column, Qt::SortOrder order)
{
    m_query.column = static_cast<ChangeColumn>(std::max(column, 0));
    m_query.isDescending = order == Qt::DescendingOrder;
    layOut();
}

void ComparisonModel::layOut()
{
    if (!m_nextTree)
        return;
    m_layingOut = backgroundJobs().start(
        [tree = m_nextTree, query = m_query](const JobContext& /*context*/) {
            return std::make_shared<const ChangeLayout>(*tree, query);
        },
        [this](std::shared_ptr<const ChangeLayout> layout) {
            beginResetModel();
            auto old = std::make_shared<std::pair<SharedMergedTree, decltype(m_layout)>>(
                std::exchange(m_tree, m_nextTree), std::exchange(m_layout, std::move(layout)));
            endResetModel();
            backgroundJobs().dispose(std::move(old));
        },
        [](const Error& error) { qWarning("Cannot arrange the comparison: %s", error.what()); });
}

QModelIndex ComparisonModel::indexOfRow(RowNumber number) const
{
    if (!m_layout || m_layout->placeAmongSiblings[number] == ChangeLayout::hidden)
        return {};
    return createIndex(m_layout->placeAmongSiblings[number], 0, number);
}

QModelIndex ComparisonModel::nextDifference(const QModelIndex& from, int step) const
{
    if (shownRows() == 0)
        return {};
    const std::vector<RowNumber>& order = m_layout->order;
    std::size_t place = step > 0 ? order.size() - 1 : 0;
    if (from.isValid())
        place = std::ranges::find(order, rowAt(from)) - order.begin();
    for (std::size_t tried = 0; tried < order.size(); ++tried) {
        place = (place + order.size() + step) % order.size();
        const MergedTree::Row& row = m_tree->row(order[place]);
        if (!row.isGroup() && row.change() != Change::Identical)
            return indexOfRow(order[place]);
    }
    return {};
}

QModelIndex ComparisonModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent) ? createIndex(row, column, m_layout->children[rowAt(parent)][row])
                                         : QModelIndex();
}

QModelIndex ComparisonModel::parent(const QModelIndex& child) const
{
    return child.isValid() && !isFlat() ? indexOfRow(m_tree->row(rowAt(child)).parent) : QModelIndex();
}

int ComparisonModel::rowCount(const QModelIndex& parent) const
{
    return m_layout && parent.column() <= 0 ? static_cast<int>(m_layout->children[rowAt(parent)].size()) : 0;
}

int ComparisonModel::columnCount(const QModelIndex& /*parent*/) const
{
    return static_cast<int>(ChangeColumn::Remarks) + 1;
}

QString ComparisonModel::textOf(const MergedTree::Row& row, ChangeColumn column) const
{
    const Difference& difference = row.difference;
    switch (column) {
    case ChangeColumn::Name: return displayName(isFlat() ? m_tree->shortNameOf(row) : row.label);
    case ChangeColumn::Kind: return wordFor(row);
    case ChangeColumn::Relative: return difference.maxAbs > 0 ? numberText(difference.relativeL2(), 3) : QString();
    case ChangeColumn::Elements: return difference.changed > 0 ? percentText(difference.changedShare()) : QString();
    case ChangeColumn::Remarks: break;
    }
    return remarksOn(*m_tree, row);
}

QVariant ComparisonModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const MergedTree::Row& row = m_tree->row(rowAt(index));
    const auto column = static_cast<ChangeColumn>(index.column());
    switch (role) {
    case Qt::DisplayRole: return textOf(row, column);
    case Qt::TextAlignmentRole: return alignmentOf(column);
    case Qt::ToolTipRole:
        return plainToolTip((displayName(row.name) + u'\n' + wordFor(row) + u'\n' + remarksOn(*m_tree, row)).trimmed());
    case ToneRole: return QVariant::fromValue(toneOf(row));
    case ChangeRole: return static_cast<int>(row.change());
    case BarRole: return column == ChangeColumn::Relative ? m_tree->scale().shareOf(row.difference) : QVariant();
    default: return {};
    }
}

QVariant ComparisonModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal)
        return {};
    const auto column = static_cast<ChangeColumn>(section);
    switch (role) {
    case Qt::DisplayRole:
        return QStringList{tr("Name"), tr("Change"), tr("Relative L2"), tr("Elements"), tr("Remarks")}.value(section);
    case Qt::ToolTipRole:
        return QStringList{tr("Sort by name for the tree, or by any other column for a ranking"),
                           {},
                           tr("The length of B − A over that of A. The bars are on a logarithmic scale."),
                           tr("The share of elements that changed")}
            .value(section);
    case Qt::TextAlignmentRole: return alignmentOf(column);
    case Qt::InitialSortOrderRole: return column == ChangeColumn::Name ? Qt::AscendingOrder : Qt::DescendingOrder;
    default: return {};
    }
}

} // namespace ckpt

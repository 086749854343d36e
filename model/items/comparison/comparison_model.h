#pragma once

#include "model/items/comparison/merged_tree.h"
#include "model/jobs/job.h"

#include <QAbstractItemModel>

namespace ckpt {

/// A merged tree, filtered and sorted. Both happen in the background, and end in a reset.
class ComparisonModel : public QAbstractItemModel {
    Q_OBJECT

public:
    using RowNumber = MergedTree::RowNumber;

    enum Role : int {
        ToneRole = Qt::UserRole, ///< Of the row.
        ChangeRole,              ///< Its `Change`, as an int.
        BarRole,                 ///< In `ChangeColumn::Relative`: a length from 0 to 1.
    };

    explicit ComparisonModel(QObject* parent = nullptr);
    ~ComparisonModel() override;

    void setTree(SharedMergedTree tree);

    /// The one whose rows are shown. Null at first.
    const SharedMergedTree& tree() const { return m_tree; }

    /// No kinds stand for all of them.
    void setFilter(const QList<Change>& kinds, const QString& text);
    void sort(int column, Qt::SortOrder order = Qt::AscendingOrder) override;

    std::size_t shownRows() const { return m_layout ? m_layout->order.size() : 0; }
    bool isFlat() const { return m_layout && m_layout->isFlat; }

    static RowNumber rowAt(const QModelIndex& index) { return static_cast<RowNumber>(index.internalId()); }
    QModelIndex indexOfRow(RowNumber number) const; ///< Invalid if it is filtered out.

    /// The nearest shown entry after `from` (before it, for a step of -1) that is not identical. It wraps around.
    QModelIndex nextDifference(const QModelIndex& from, int step) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role = Qt::DisplayRole) const override;

private:
    void layOut();
    QString textOf(const MergedTree::Row& row, ChangeColumn column) const;

    ChangeQuery m_query;
    SharedMergedTree m_nextTree;
    SharedMergedTree m_tree;
    std::shared_ptr<const ChangeLayout> m_layout;
    Job m_layingOut;
};

} // namespace ckpt

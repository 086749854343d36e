#pragma once

#include "model/items/file/document.h"
#include "model/items/tree/arrangement.h"

#include <QAbstractItemModel>

namespace ckpt {

class Cells;

/// The parameter tree of an open file. It is built, filtered and sorted in jobs, and resets when one ends.
class ParameterModel : public QAbstractItemModel {
    Q_OBJECT

public:
    /// `document` must outlive the model.
    explicit ParameterModel(const Document& document, QObject* parent = nullptr);
    ~ParameterModel() override;

    /// Null while it is being built. Row ids last as long as it does, whatever the filter and the order.
    const SharedOutline& outline() const { return m_outline; }

    static RowId rowAt(const QModelIndex& index) { return static_cast<RowId>(index.internalId()); }

    /// Invalid for a row that is filtered out.
    QModelIndex indexOfRow(RowId id, TreeColumn column = TreeColumn::Name) const;

    void setFlat(bool isFlat);
    bool isFlat() const { return m_arrangement && m_arrangement->isFlat(); }

    void setFilter(const QString& filter);
    bool isFiltered() const { return m_arrangement && m_arrangement->isFiltered(); }
    std::uint64_t shownTensors() const { return m_arrangement ? m_arrangement->shownTensors() : 0; }

    /// Fills `TreeColumn::Verified`, which is shown only while there are marks. Reloading drops them.
    void setVerification(TensorMarks marks);
    bool hasVerification() const { return m_marks != nullptr; }

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role = Qt::DisplayRole) const override;

    /// A negative column restores the file's order.
    void sort(int column, Qt::SortOrder order = Qt::AscendingOrder) override;

signals:
    /// Any cell may have changed. This stands in for `dataChanged`, for which QTreeView visits every row in the range:
    /// with 100,000 of them, that would stall the window at each step of a scan.
    void figuresChanged();

    void failed(const QString& message);

private:
    Cells cells() const;
    std::span<const RowId> childrenOf(const QModelIndex& parent) const;
    void rebuild();
    void rearrange();
    void adopt(SharedOutline outline, std::shared_ptr<const Arrangement> arrangement);
    void updateFindings();
    void rearrangeAfterScan();

    const Document& m_document;
    SharedOutline m_outline;
    std::shared_ptr<const Arrangement> m_arrangement;
    std::shared_ptr<const RowFindings> m_rowFindings;
    TensorMarks m_marks;
    TreeQuery m_query;
    Job m_building;
    Job m_arranging;
};

} // namespace ckpt

#pragma once

#include "model/items/tree/parameter_model.h"

#include <QTimer>
#include <QTreeView>

#include <set>

namespace ckpt {

class ParameterHeader;

/// The parameter tree. The current row and what is open survive filtering and sorting.
class ParameterView : public QTreeView {
    Q_OBJECT

public:
    explicit ParameterView(ParameterModel& model, QWidget* parent = nullptr);

    ParameterHeader& columns() const { return *m_header; }

    /// It may be one that the filter hides for now.
    std::optional<RowId> selectedRow() const { return m_selected; }

    /// Every row that is selected, in the outline's order. `selectedRow` is the one that the keys act on.
    std::vector<RowId> selectedRows() const;
    bool hasSeveralSelected() const;
    void deselect();

    /// Opens the groups above the row. One that is filtered out is shown as soon as it no longer is.
    void selectRow(RowId id);

    /// Opens as many groups as the view can take without a stall, from the top down.
    void expandGroups();

    /// The selected tensor, then those in sight.
    std::vector<TensorId> tensorsOfInterest() const;

signals:
    void selectedRowChanged();
    void interestChanged();

protected:
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void focusInEvent(QFocusEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void updateGeometries() override;

private:
    struct Bookmark {
        std::size_t rows = 0;
        RowId row = rootRow;
        std::string path{};
    };

    void restore();
    void enterOutline();
    void placeBookmark();
    void expandLevels();
    bool opensAtFirst(const QModelIndex& index) const;
    void expandInOrder(const QModelIndex& parent, int& rowsLeft);
    void showSelected();

    ParameterModel& m_model;
    ParameterHeader* m_header;
    std::weak_ptr<const Outline> m_outline; ///< The one that the next two belong to.
    std::optional<RowId> m_selected;
    std::set<RowId> m_expanded; ///< In the unfiltered tree.
    Bookmark m_bookmark;
    bool m_wasFiltered = false;
    bool m_revealIsPending = false; ///< The selected row was asked for while it could not be shown.
    QTimer m_interestDebounce;
};

} // namespace ckpt

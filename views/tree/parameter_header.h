#pragma once

#include "model/items/tree/columns.h"

#include <QHeaderView>

class QMenu;

namespace ckpt {

/// The headings of the parameter tree. It remembers which columns are shown, and how wide.
class ParameterHeader : public QHeaderView {
    Q_OBJECT

public:
    explicit ParameterHeader(QWidget* parent = nullptr);

    /// Call it once there is a model.
    void restoreColumns();

    void setColumnShown(TreeColumn column, bool isShown);

    /// Gives the names the room that the figures leave, unless the user has chosen their width.
    void fitNames();

    /// Where `TreeColumn::Type` starts in the viewport, or would if it were shown.
    int leftOfFigures() const;

    /// Adds a checkable entry for each column that can be hidden, and one that sorts by each column.
    void fillColumnsMenu(QMenu& menu);
    void fillSortMenu(QMenu& menu);

protected:
    void contextMenuEvent(QContextMenuEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QString titleOf(int section) const;
    void saveColumns() const;

    bool m_isFitting = false;
    bool m_fitsNames = true;
};

} // namespace ckpt

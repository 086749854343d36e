#pragma once

#include <QAbstractItemDelegate>

namespace ckpt {

/// Paints the cells of the parameter tree: badges, quiet text and small histograms. The view paints the rows behind.
class ParameterDelegate : public QAbstractItemDelegate {
    Q_OBJECT

public:
    using QAbstractItemDelegate::QAbstractItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

    /// `paint` leaves out the cells that are wider than their column. This paints any.
    static void paintText(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index);
};

} // namespace ckpt

#pragma once

#include <QStyledItemDelegate>

namespace ckpt {

/// Draws the cells of a `ComparisonModel`: a sign beside each kind of change, and a bar beside each size.
class ChangeDelegate : public QStyledItemDelegate {
    Q_OBJECT

public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

} // namespace ckpt

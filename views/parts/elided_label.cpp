#include "views/parts/elided_label.h"

#include <QPainter>

namespace ckpt {

ElidedLabel::ElidedLabel(QWidget* parent) : QLabel(parent)
{
    setTextFormat(Qt::PlainText);
    setForegroundRole(QPalette::PlaceholderText);
}

QSize ElidedLabel::minimumSizeHint() const
{
    return {0, fontMetrics().height()};
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setPen(palette().color(foregroundRole()));
    const bool fits = fontMetrics().horizontalAdvance(text()) <= contentsRect().width();
    painter.drawText(contentsRect(), static_cast<int>(alignment()),
                     fits ? text() : fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

} // namespace ckpt

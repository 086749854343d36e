#include "views/parts/icon_label.h"

#include <QPainter>

namespace ckpt {

IconLabel::IconLabel(int side, const QIcon& icon, QWidget* parent) : QWidget(parent)
{
    setFixedSize(side, side);
    setIcon(icon);
}

void IconLabel::setIcon(const QIcon& icon)
{
    m_icon = icon;
    update();
}

void IconLabel::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    m_icon.paint(&painter, rect(), Qt::AlignCenter, isEnabled() ? QIcon::Normal : QIcon::Disabled);
}

} // namespace ckpt

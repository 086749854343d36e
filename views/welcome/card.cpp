#include "views/welcome/card.h"

#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QKeyEvent>
#include <QPainter>

namespace ckpt {
namespace {

constexpr int tileIcon = 22;

} // namespace

Card::Card(Variant variant, const QIcon& icon, const QString& title, const QString& detail, QWidget* parent)
    : QAbstractButton(parent), m_variant(variant), m_title(title), m_detail(detail)
{
    setIcon(icon);
    setAccessibleName(title);
    setAccessibleDescription(detail);
    setAttribute(Qt::WA_Hover);
    setCursor(Qt::PointingHandCursor);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

QSize Card::sizeHint() const
{
    const int line = fontMetrics().lineSpacing();
    return {200, m_variant == Variant::Line ? line + spacing::wide
                                            : 4 * line + tileIcon + 2 * spacing::page + 2 * spacing::normal};
}

void Card::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const bool isTile = m_variant == Variant::Tile;
    const QColor resting = isTile ? palette().color(QPalette::AlternateBase) : palette().color(QPalette::Base);
    const QColor outline = isTile ? borderColor(palette()) : Qt::transparent;
    painter.setBrush(underMouse() || isDown() ? blend(resting, selectionColor(palette()), isDown() ? 1 : 0.5)
                                              : resting);
    painter.setPen(hasFocus() ? accentColor(palette()) : outline);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7);
    painter.setPen(palette().color(QPalette::Text));
    if (isTile)
        paintTile(painter);
    else
        paintLine(painter);
}

void Card::paintTile(QPainter& painter) const
{
    QRect area = rect().adjusted(spacing::page, spacing::page, -spacing::page, -spacing::tight);
    icon().paint(&painter, {area.topLeft(), QSize(tileIcon, tileIcon)});
    area.setTop(area.top() + tileIcon + spacing::wide);
    painter.setFont(strongFont());
    painter.drawText(area, Qt::TextSingleLine, painter.fontMetrics().elidedText(m_title, Qt::ElideRight, area.width()));
    area.setTop(area.top() + painter.fontMetrics().lineSpacing() + spacing::tight);
    painter.setFont(font());
    painter.setPen(mutedColor(palette()));
    painter.drawText(area, Qt::TextWordWrap, m_detail);
}

void Card::paintLine(QPainter& painter) const
{
    QRect area = rect().adjusted(spacing::normal, 0, -spacing::normal, 0);
    icon().paint(&painter, {area.left(), (height() - 16) / 2, 16, 16});
    area.setLeft(area.left() + 16 + spacing::normal);
    QRect used;
    painter.drawText(area, Qt::AlignVCenter, fontMetrics().elidedText(m_title, Qt::ElideMiddle, area.width() * 2 / 3),
                     &used);
    area.setLeft(used.right() + spacing::page);
    painter.setPen(mutedColor(palette()));
    painter.drawText(area, Qt::AlignVCenter | Qt::AlignRight,
                     fontMetrics().elidedText(m_detail, Qt::ElideLeft, area.width()));
}

void Card::keyPressEvent(QKeyEvent* event)
{
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        click();
    else
        QAbstractButton::keyPressEvent(event);
}

} // namespace ckpt

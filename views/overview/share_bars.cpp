#include "views/overview/share_bars.h"

#include "model/items/common/display_text.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QPainter>

namespace ckpt {

ShareBars::ShareBars(const QString& title, QWidget* parent) : QWidget(parent)
{
    setAccessibleName(title);
}

int ShareBars::rowHeight() const
{
    return fontMetrics().height() + 2;
}

void ShareBars::setShares(std::vector<Overview::Share> shares)
{
    m_shares = std::move(shares);
    QStringList lines;
    for (const auto& [name, totals] : m_shares)
        lines << tr("%1: %2 elements, %3")
                     .arg(displayName(name), exactCountText(totals.elements), exactSizeText(totals.bytes));
    setAccessibleDescription(lines.join(u'\n'));
    setToolTip(plainToolTip(accessibleDescription()));
    setFixedHeight(m_shares.empty() ? 0 : static_cast<int>(m_shares.size() + 1) * rowHeight());
    update();
}

void ShareBars::paintEvent(QPaintEvent* /*event*/)
{
    double bytes = 0;
    for (const Overview::Share& share : m_shares)
        bytes += static_cast<double>(share.totals.bytes);
    const int figure = fontMetrics().horizontalAdvance(QStringLiteral("00.00 MiB")) + spacing::normal;
    const int names = 15 * fontMetrics().averageCharWidth();

    QPainter painter(this);
    QRect row(0, 0, width(), rowHeight());
    painter.setFont(strongFont());
    painter.drawText(row, Qt::AlignVCenter, accessibleName());
    painter.setFont(font());
    for (const auto& [name, totals] : m_shares) {
        row.translate(0, rowHeight());
        QRectF bar = row.adjusted(names + spacing::normal, 5, -2 * figure, -5);
        bar.setWidth(std::max(1.0, bar.width() * static_cast<double>(totals.bytes) / std::max(bytes, 1.0)));
        painter.fillRect(bar, seriesColor(0, palette()));
        painter.setPen(palette().color(QPalette::Text));
        painter.drawText(row, Qt::AlignVCenter, fontMetrics().elidedText(displayName(name), Qt::ElideRight, names));
        painter.drawText(row.adjusted(0, 0, -figure, 0), Qt::AlignVCenter | Qt::AlignRight, countText(totals.elements));
        painter.setPen(mutedColor(palette()));
        painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, sizeText(totals.bytes));
    }
}

} // namespace ckpt

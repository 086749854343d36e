#include "views/comparison/change_delegate.h"

#include "model/items/comparison/comparison_model.h"
#include "views/theme/colors.h"
#include "views/theme/theme.h"

#include <QPainter>

namespace ckpt {
namespace {

constexpr int margin = 6;

QString signOf(Change change)
{
    constexpr std::array signs = {u"≠", u"=", u"↔", u"+", u"−", u"?"};
    return QString::fromUtf16(signs.at(indexOf(change)));
}

void paintBar(QPainter& painter, const QRectF& room, double share, const QColor& color)
{
    constexpr double height = 6;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(
        QRectF(room.left(), std::round(room.center().y() - height / 2), std::max(share * room.width(), 3.0), height), 2,
        2);
}

} // namespace

void ChangeDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const auto column = static_cast<ChangeColumn>(index.column());
    const auto change = static_cast<Change>(index.data(ComparisonModel::ChangeRole).toInt());
    const auto tone = index.data(ComparisonModel::ToneRole).value<Tone>();
    const bool isGroup = index.model()->hasChildren(index.siblingAtColumn(0));
    QRect area = option.rect.adjusted(column == ChangeColumn::Name ? 2 : margin, 0, -margin, 0);
    const bool isQuiet = column == ChangeColumn::Remarks || (isGroup && column != ChangeColumn::Name);
    QColor color = isQuiet ? mutedColor(option.palette) : option.palette.color(QPalette::Text);

    painter->save();
    painter->setFont(option.font);
    if (column == ChangeColumn::Kind && !isGroup) {
        color = toneColor(tone, option.palette);
        painter->setPen(color);
        painter->drawText(area, Qt::AlignVCenter, signOf(change));
        area.setLeft(area.left() + option.fontMetrics.height());
    }
    if (const double share = index.data(ComparisonModel::BarRole).toDouble(); share > 0) {
        const int figure = option.fontMetrics.horizontalAdvance(QStringLiteral("0.000888")) + spacing::tight;
        const QColor ink = tone == Tone::Bad ? toneColor(tone, option.palette) : seriesColor(0, option.palette);
        paintBar(*painter, area.adjusted(0, 0, -figure, 0), share,
                 blend(ink, option.palette.color(QPalette::Base), isGroup ? 0.55 : 0));
    }
    const Qt::TextElideMode elision = column == ChangeColumn::Name ? Qt::ElideMiddle : Qt::ElideRight;
    painter->setPen(color);
    painter->drawText(area, index.data(Qt::TextAlignmentRole).toInt() | Qt::TextSingleLine,
                      option.fontMetrics.elidedText(index.data().toString(), elision, area.width()));
    painter->restore();
}

QSize ChangeDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const int line = option.fontMetrics.height();
    return {option.fontMetrics.horizontalAdvance(index.data().toString()) + line + 2 * margin, line + 10};
}

} // namespace ckpt

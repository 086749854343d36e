#include "views/tree/parameter_delegate.h"

#include "model/items/tree/columns.h"
#include "views/theme/colors.h"
#include "views/theme/icons.h"
#include "views/theme/theme.h"

#include <QPainter>

namespace ckpt {
namespace {

constexpr int margin = 6;
constexpr int iconSide = 14;

QRect iconAt(int left, const QRect& row)
{
    return {left, row.top() + (row.height() - iconSide) / 2, iconSide, iconSide};
}

void paintBars(QPainter& painter, const QStyleOptionViewItem& option, const QList<float>& heights)
{
    // Whole pixels keep the bars crisp and equally wide.
    const QRect area = option.rect.adjusted(margin, 4, -margin, -5);
    const int step = std::clamp(area.width() / static_cast<int>(heights.size()), 1, 6);
    const QColor color = seriesColor(0, option.palette);
    int left = area.left();
    for (const float share : heights) {
        // A lone outlier still gets a pixel, since it is what sets the range.
        const int height = share > 0 ? std::max(1, qRound(share * static_cast<float>(area.height()))) : 0;
        if (height > 0)
            painter.fillRect(left, area.bottom() + 1 - height, step, height, color);
        else
            painter.fillRect(left, area.bottom(), step, 1, gridColor(option.palette));
        left += step;
    }
}

} // namespace

void ParameterDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    if (const auto bars = index.data(TreeRole::Bars).value<QList<float>>(); !bars.isEmpty())
        paintBars(*painter, option, bars);
    else if (!index.data(TreeRole::IsWide).toBool())
        paintText(*painter, option, index);
}

void ParameterDelegate::paintText(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index)
{
    const QString text = index.data().toString();
    if (text.isEmpty())
        return;
    const bool isName = index.column() == static_cast<int>(TreeColumn::Name);
    QRect area = option.rect.adjusted(isName ? 2 : margin, 0, -margin, 0);
    QColor color = option.palette.color(QPalette::Text);

    if (const QVariant badge = index.data(TreeRole::Badge); badge.isValid()) {
        const auto tone = badge.value<Tone>();
        // What is fine gets a bare tick, so that a column of them does not drown the one that is not.
        if (tone == Tone::Good)
            paintGlyph(painter, iconAt(area.left(), area), Glyph::Check, toneColor(tone, option.palette));
        else if (tone != Tone::Neutral)
            iconOf(tone).paint(&painter, iconAt(area.left(), area));
        area.setLeft(area.left() + iconSide + 5);
        color = tone >= Tone::Warning ? toneColor(tone, option.palette) : color;
    }
    const bool isTied = index.data(TreeRole::IsTied).toBool();
    if (isTied)
        area.setRight(area.right() - iconSide - margin);

    // Names differ most at their start and end, so they are elided in the middle.
    const QString shown = option.fontMetrics.elidedText(text, isName ? Qt::ElideMiddle : Qt::ElideRight, area.width());
    QRect used;
    painter.setFont(index.data(TreeRole::IsHeading).toBool() ? strongFont() : option.font);
    painter.setPen(index.data(TreeRole::IsQuiet).toBool() ? mutedColor(option.palette) : color);
    painter.drawText(area, index.data(Qt::TextAlignmentRole).toInt() | Qt::TextSingleLine, shown, &used);
    if (isTied)
        paintGlyph(painter, iconAt(used.right() + margin, area), Glyph::Link, mutedColor(option.palette));
}

QSize ParameterDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const int icon =
        index.data(TreeRole::Badge).isValid() || index.data(TreeRole::IsTied).toBool() ? iconSide + margin : 0;
    const bool takesRoom = !index.data(TreeRole::IsWide).toBool();
    const int text = takesRoom ? option.fontMetrics.horizontalAdvance(index.data().toString()) : 0;
    return {icon + text + 2 * margin + 2, option.fontMetrics.height() + 10};
}

} // namespace ckpt

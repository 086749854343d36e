#include "views/theme/flat_style.h"

#include "views/theme/colors.h"
#include "views/theme/icons.h"

#include <QPainter>
#include <QStyleOption>

namespace ckpt {
namespace {

constexpr double cornerRadius = 5;
constexpr int headerMargin = 6;

bool has(const QStyleOption& option, QStyle::State state)
{
    return (option.state & state) == state;
}

bool isHovered(const QStyleOption& option)
{
    return has(option, QStyle::State_MouseOver | QStyle::State_Enabled);
}

bool isPrimary(const QStyleOption& option)
{
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(&option);
    return button && button->features.testFlag(QStyleOptionButton::DefaultButton) && has(option, QStyle::State_Enabled);
}

QColor shaded(const QColor& color, const QStyleOption& option, double share)
{
    return blend(color, option.palette.color(QPalette::Active, QPalette::Text), share);
}

QColor underPointer(const QColor& color, const QStyleOption& option)
{
    if (has(option, QStyle::State_Sunken) || has(option, QStyle::State_On))
        return shaded(color, option, 0.13);
    return isHovered(option) ? shaded(color, option, 0.07) : color;
}

QColor outlineOf(const QStyleOption& option)
{
    if (has(option, QStyle::State_HasFocus))
        return accentColor(option.palette);
    return option.palette.color(has(option, QStyle::State_Enabled) ? QPalette::Dark : QPalette::Mid);
}

void drawBox(QPainter& painter, const QRectF& area, const QColor& fill, const QColor& outline = Qt::transparent,
             double radius = cornerRadius)
{
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(outline);
    painter.setBrush(fill);
    painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

void drawBottomLine(QPainter& painter, const QRect& area, const QColor& color, int height = 1)
{
    painter.fillRect(area.left(), area.bottom() + 1 - height, area.width(), height, color);
}

void drawGlyph(QPainter& painter, const QRectF& area, Glyph glyph, const QColor& color, double side = 14)
{
    paintGlyph(painter, QRectF(area.center() - QPointF(side, side) / 2, QSizeF(side, side)), glyph, color);
}

void drawButton(QPainter& painter, const QStyleOption& option)
{
    const QColor fill =
        underPointer(isPrimary(option) ? accentColor(option.palette) : option.palette.color(QPalette::Button), option);
    drawBox(painter, option.rect, fill, isPrimary(option) ? fill : outlineOf(option));
}

void drawToolButton(QPainter& painter, const QStyleOption& option)
{
    const QColor window = option.palette.color(QPalette::Window);
    if (!has(option, QStyle::State_AutoRaise))
        drawButton(painter, option);
    else if (const QColor fill = underPointer(window, option); fill != window)
        drawBox(painter, option.rect, fill);
}

bool hasIconAndText(const QStyleOptionToolButton& button)
{
    return button.toolButtonStyle == Qt::ToolButtonTextBesideIcon && !button.icon.isNull() && !button.text.isEmpty();
}

/// Qt's own puts the two hard against each other and the left edge.
void drawToolLabel(QPainter& painter, const QStyleOptionToolButton& button)
{
    constexpr int gap = 6;
    QRect area = button.rect.adjusted(gap, 0, 0, 0);
    button.icon.paint(&painter, {area.topLeft(), QSize(button.iconSize.width(), area.height())}, Qt::AlignCenter,
                      has(button, QStyle::State_Enabled) ? QIcon::Normal : QIcon::Disabled);
    area.setLeft(area.left() + button.iconSize.width() + gap);
    painter.setPen(button.palette.color(QPalette::ButtonText));
    painter.drawText(area, Qt::AlignVCenter | Qt::TextHideMnemonic, button.text);
}

void drawCheckBox(QPainter& painter, const QStyleOption& option)
{
    const QRectF box = option.rect;
    const bool isOn = has(option, QStyle::State_On);
    const QColor ink =
        has(option, QStyle::State_Enabled) ? accentColor(option.palette) : option.palette.color(QPalette::Dark);
    const QColor paper = option.palette.color(QPalette::Base);
    drawBox(painter, box, isOn ? ink : paper, isOn ? ink : shaded(paper, option, 0.45), 3);
    if (isOn)
        paintGlyph(painter, box, Glyph::Check, paper);
}

void drawTab(QPainter& painter, const QStyleOption& option)
{
    if (isHovered(option))
        painter.fillRect(option.rect, shaded(option.palette.color(QPalette::Window), option, 0.04));
    if (has(option, QStyle::State_Selected))
        drawBottomLine(painter, option.rect, accentColor(option.palette), 2);
    else
        drawBottomLine(painter, option.rect, borderColor(option.palette));
}

/// The arrow goes beside the title. Qt would make room for it at the edge, leaving a narrow column none for the title.
void drawHeading(QPainter& painter, const QStyleOptionHeader& header)
{
    constexpr int arrow = 12;
    const bool isSorted = header.sortIndicator != QStyleOptionHeader::None;
    const QRect area = header.rect.adjusted(headerMargin, 0, -headerMargin, 0);
    QRect title;
    painter.setPen(isSorted ? header.palette.color(QPalette::Text) : mutedColor(header.palette));
    painter.drawText(area, static_cast<int>(header.textAlignment | Qt::AlignVCenter), header.text, &title);
    if (!isSorted)
        return;
    const int left = header.textAlignment.testFlag(Qt::AlignRight) ? title.left() - arrow - 2 : title.right() + 2;
    // QHeaderView calls an ascending column SortDown.
    drawGlyph(painter,
              QRect(std::max(header.rect.left(), std::min(left, header.rect.right() - arrow)), area.top(), arrow,
                    area.height()),
              header.sortIndicator == QStyleOptionHeader::SortDown ? Glyph::Up : Glyph::Down,
              accentColor(header.palette));
}

void drawProgress(QPainter& painter, const QStyleOptionProgressBar& bar)
{
    const QRectF track(bar.rect.left(), bar.rect.center().y() - 3, bar.rect.width(), 7);
    drawBox(painter, track, borderColor(bar.palette), Qt::transparent, 3);
    if (bar.maximum <= bar.minimum || bar.progress <= bar.minimum)
        return;
    const double share =
        (static_cast<double>(bar.progress) - bar.minimum) / (static_cast<double>(bar.maximum) - bar.minimum);
    drawBox(painter, {track.topLeft(), QSizeF(std::max(track.width() * share, 7.0), 7)}, accentColor(bar.palette),
            Qt::transparent, 3);
}

} // namespace

FlatStyle::FlatStyle() : QProxyStyle(QStringLiteral("Fusion")) {}

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                              const QWidget* widget) const
{
    const QPalette& palette = option->palette;
    const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
    switch (element) {
    case PE_PanelButtonCommand: drawButton(*painter, *option); break;
    case PE_PanelButtonTool:
    case PE_IndicatorButtonDropDown: drawToolButton(*painter, *option); break;
    case PE_IndicatorCheckBox: drawCheckBox(*painter, *option); break;
    case PE_IndicatorArrowDown:
        drawGlyph(*painter, option->rect, Glyph::Down, palette.color(QPalette::Text), 12);
        break;
    case PE_FrameTabBarBase: drawBottomLine(*painter, option->rect, borderColor(palette)); break;
    case PE_FrameTabWidget:
        painter->fillRect(option->rect.adjusted(0, 0, 0, 1 - option->rect.height()), borderColor(palette));
        break;
    case PE_Frame: drawBox(*painter, option->rect, Qt::transparent, borderColor(palette), 0); break;
    case PE_PanelMenu:
        drawBox(*painter, option->rect, palette.color(QPalette::Base), palette.color(QPalette::Dark), 0);
        break;
    case PE_PanelLineEdit:
        if (frame && frame->lineWidth > 0)
            drawBox(*painter, option->rect, palette.color(QPalette::Base), outlineOf(*option));
        break;
    case PE_IndicatorToolBarSeparator:
        painter->fillRect(option->rect.center().x(), option->rect.center().y() - 8, 1, 18, borderColor(palette));
        break;
    case PE_IndicatorBranch:
        if (has(*option, State_Children))
            drawGlyph(*painter, option->rect, has(*option, State_Open) ? Glyph::Down : Glyph::Right,
                      mutedColor(palette));
        break;
    case PE_IndicatorTabClose:
        if (isHovered(*option))
            drawBox(*painter, option->rect, borderColor(palette));
        drawGlyph(*painter, option->rect, Glyph::Close, mutedColor(palette));
        break;
    case PE_FrameFocusRect:
        // A default button is filled with the accent, so the outline is blended with the base colour to show on it.
        if (has(*option, State_KeyboardFocusChange))
            drawBox(*painter, option->rect, Qt::transparent,
                    blend(accentColor(palette), palette.color(QPalette::Base), 0.4), 3);
        break;
    default: QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
}

void FlatStyle::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                            const QWidget* widget) const
{
    const QPalette& palette = option->palette;
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
    const auto* header = qstyleoption_cast<const QStyleOptionHeader*>(option);
    const auto* tool = qstyleoption_cast<const QStyleOptionToolButton*>(option);
    const auto* bar = qstyleoption_cast<const QStyleOptionProgressBar*>(option);
    if (element == CE_PushButtonLabel && isPrimary(*option)) {
        QStyleOptionButton label = *button;
        label.palette.setColor(QPalette::ButtonText, palette.color(QPalette::Base));
        QProxyStyle::drawControl(element, &label, painter, widget);
    } else if (element == CE_Header && header && header->icon.isNull()) {
        drawControl(CE_HeaderSection, option, painter, widget);
        drawHeading(*painter, *header);
    } else if (element == CE_ToolButtonLabel && tool && hasIconAndText(*tool)) {
        drawToolLabel(*painter, *tool);
    } else if (element == CE_HeaderSection || element == CE_HeaderEmptyArea) {
        const QColor base = palette.color(QPalette::Base);
        painter->fillRect(option->rect,
                          element == CE_HeaderSection && isHovered(*option) ? shaded(base, *option, 0.05) : base);
        drawBottomLine(*painter, option->rect, borderColor(palette));
    } else if (element == CE_ProgressBar && bar && !bar->textVisible && bar->maximum > bar->minimum) {
        drawProgress(*painter, *bar);
    } else if (element == CE_TabBarTabShape) {
        drawTab(*painter, *option);
    } else if (element == CE_Splitter) {
        painter->fillRect(option->rect, borderColor(palette));
    } else if (element == CE_ToolBar || element == CE_MenuBarEmptyArea) {
        painter->fillRect(option->rect, palette.window());
    } else if (element == CE_MenuBarItem) {
        const bool isOpen = has(*option, State_Selected);
        painter->fillRect(option->rect, shaded(palette.color(QPalette::Window), *option, isOpen ? 0.1 : 0));
        // NOLINTNEXTLINE(bugprone-parent-virtual-call): Fusion's own would draw a line under the bar.
        QCommonStyle::drawControl(element, option, painter, widget);
    } else {
        QProxyStyle::drawControl(element, option, painter, widget);
    }
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                                   const QWidget* widget) const
{
    if (control != CC_ScrollBar) {
        QProxyStyle::drawComplexControl(control, option, painter, widget);
        return;
    }
    const QColor base = option->palette.color(QPalette::Base);
    const QRect handle = subControlRect(control, option, SC_ScrollBarSlider, widget).adjusted(2, 2, -2, -2);
    painter->fillRect(option->rect, base);
    drawBox(*painter, handle, shaded(base, *option, isHovered(*option) ? 0.42 : 0.24), Qt::transparent, 3.5);
}

QRect FlatStyle::subElementRect(SubElement element, const QStyleOption* option, const QWidget* widget) const
{
    if (const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
        element == SE_LineEditContents && frame && frame->lineWidth > 0)
        return option->rect.adjusted(4, 1, -4, -1);

    if (element == SE_ItemViewItemFocusRect)
        return option->rect;

    return QProxyStyle::subElementRect(element, option, widget);
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                                  const QWidget* widget) const
{
    const QSize usual = QProxyStyle::sizeFromContents(type, option, size, widget);
    const int line = option ? option->fontMetrics.height() : 0;
    const auto padded = [&](int width, int height) {
        return QSize(usual.width() + width, std::max(usual.height(), line + height));
    };
    switch (type) {
    case CT_PushButton: return padded(14, 14);
    case CT_ToolButton: return padded(6, 14);
    case CT_ComboBox:
    case CT_LineEdit: return padded(4, 14);
    case CT_TabBarTab: return padded(4, 18);
    case CT_HeaderSection: return {usual.width(), std::max(usual.height() - 4, line + 10)};
    case CT_ItemViewItem: return padded(0, 9);
    case CT_MenuItem: return usual + QSize(8, 3);
    default: return usual;
    }
}

int FlatStyle::pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const
{
    switch (metric) {
    case PM_SplitterWidth:
    case PM_TabBarBaseOverlap:
    case PM_TabBarBaseHeight: return 1;
    case PM_TabBarTabOverlap:
    case PM_TabBarTabShiftVertical: return 0;
    case PM_HeaderMargin: return headerMargin;
    case PM_ScrollBarExtent: return 12;
    case PM_ToolBarIconSize: return 16;
    case PM_ToolBarItemMargin:
    case PM_ToolBarItemSpacing: return 3;
    case PM_MenuButtonIndicator: return 18;
    case PM_MessageBoxIconSize: return 32;
    default: return QProxyStyle::pixelMetric(metric, option, widget);
    }
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* returnData) const
{
    switch (hint) {
    case SH_DialogButtonBox_ButtonsHaveIcons:
    case SH_EtchDisabledText:
    case SH_ComboBox_Popup: return 0;
    default: return QProxyStyle::styleHint(hint, option, widget, returnData);
    }
}

QIcon FlatStyle::standardIcon(StandardPixmap icon, const QStyleOption* option, const QWidget* widget) const
{
    switch (icon) {
    case SP_LineEditClearButton: return iconOf(Glyph::Close);
    case SP_MessageBoxInformation: return iconOf(Tone::Info);
    case SP_MessageBoxWarning: return iconOf(Tone::Warning);
    case SP_MessageBoxCritical: return iconOf(Tone::Bad);
    default: return QProxyStyle::standardIcon(icon, option, widget);
    }
}

} // namespace ckpt

#include "views/theme/theme.h"

#include "views/theme/colors.h"
#include "views/theme/flat_style.h"

#include <QApplication>
#include <QFontDatabase>
#include <QToolTip>

namespace ckpt {
namespace {

struct Swatches {
    QColor window;
    QColor base;
    QColor button;
    QColor text;
    QColor accent;
    QColor onAccent;
};

const Swatches light = {0xF4F5F7, 0xFFFFFF, 0xFFFFFF, 0x1D2229, 0x2563D4, 0xFFFFFF};
const Swatches dark = {0x23262C, 0x1A1C21, 0x30343C, 0xE2E5EA, 0x6CA0F8, 0x10141B};

QPalette paletteOf(const Swatches& swatches)
{
    const auto towardsText = [&](double share) { return blend(swatches.window, swatches.text, share); };
    QPalette palette(swatches.button, swatches.window);
    palette.setColor(QPalette::Base, swatches.base);
    palette.setColor(QPalette::AlternateBase, blend(swatches.base, swatches.text, 0.025));
    palette.setColor(QPalette::Light, swatches.base);
    palette.setColor(QPalette::Midlight, towardsText(0.06));
    palette.setColor(QPalette::Mid, towardsText(0.14));
    palette.setColor(QPalette::Dark, towardsText(0.26));
    palette.setColor(QPalette::PlaceholderText, towardsText(0.66));
    palette.setColor(QPalette::Highlight, swatches.accent);
    palette.setColor(QPalette::HighlightedText, swatches.onAccent);
    palette.setColor(QPalette::Link, swatches.accent);
    palette.setColor(QPalette::LinkVisited, swatches.accent);
    palette.setColor(QPalette::ToolTipBase, swatches.button);
    palette.setColor(QPalette::ToolTipText, swatches.text);
    for (const QPalette::ColorRole role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
        palette.setColor(role, swatches.text);
        palette.setColor(QPalette::Disabled, role, towardsText(0.38));
    }
    return palette;
}

/// Qt 6.4 cannot ask the desktop. The palette that it chose before ours tells, and so does GTK's variable.
bool systemIsDark()
{
    static const bool isDarkDesktop =
        isDark(QApplication::palette()) || qEnvironmentVariable("GTK_THEME").contains(u"dark", Qt::CaseInsensitive);
    return isDarkDesktop;
}

QFont scaledFont(double factor, QFont::Weight weight, QFont font = QApplication::font())
{
    font.setPointSizeF(QFontInfo(QApplication::font()).pointSizeF() * factor);
    font.setWeight(weight);
    return font;
}

} // namespace

void applyTheme(ColorScheme scheme)
{
    const bool wantsDark = (systemIsDark() && scheme == ColorScheme::System) || scheme == ColorScheme::Dark;
    if (!qobject_cast<FlatStyle*>(QApplication::style()))
        QApplication::setStyle(new FlatStyle);
    const QPalette palette = paletteOf(wantsDark ? dark : light);
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);

    // Behind a selected row, a wash lets badges and quiet text keep their colours.
    QPalette rows = palette;
    rows.setColor(QPalette::Highlight, selectionColor(palette));
    rows.setColor(QPalette::HighlightedText, palette.color(QPalette::Text));
    for (const char* widgetClass : {"QAbstractItemView", "QMenu"})
        QApplication::setPalette(rows, widgetClass);
}

QFont titleFont()
{
    return scaledFont(2, QFont::DemiBold);
}

QFont headingFont()
{
    return scaledFont(1.2, QFont::DemiBold);
}

QFont strongFont()
{
    return scaledFont(1, QFont::DemiBold);
}

QFont smallFont()
{
    return scaledFont(0.9, QFont::Normal);
}

QFont codeFont()
{
    return scaledFont(1, QFont::Normal, QFontDatabase::systemFont(QFontDatabase::FixedFont));
}

} // namespace ckpt

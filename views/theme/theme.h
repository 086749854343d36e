#pragma once

#include <QFont>

namespace ckpt {

enum class ColorScheme { System, Light, Dark };

/// Sets the application's style and palette. Widgets that keep a colour hear of it through `QEvent::PaletteChange`.
void applyTheme(ColorScheme scheme);

/// The window's few sizes of type, relative to the user's own.
QFont titleFont();
QFont headingFont();
QFont strongFont();
QFont smallFont();
QFont codeFont();

/// Margins and gaps, in logical pixels.
namespace spacing {
constexpr int tight = 4;
constexpr int normal = 8;
constexpr int wide = 12;
constexpr int page = 16;
} // namespace spacing

} // namespace ckpt

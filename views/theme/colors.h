#pragma once

#include "model/items/common/tone.h"

#include <QPalette>

/// Every colour comes from a palette, so that light and dark both stay right. Ask when painting, and keep none.
///
/// For a quiet label, `setForegroundRole(QPalette::PlaceholderText)` gives `mutedColor` and follows the theme.
namespace ckpt {

bool isDark(const QPalette& palette);

/// `share` of the way from one colour to the other.
QColor blend(const QColor& from, const QColor& to, double share);

QColor accentColor(const QPalette& palette);
QColor mutedColor(const QPalette& palette);     ///< Secondary text, and the labels of axes.
QColor borderColor(const QPalette& palette);    ///< Hairlines between panels, and axes.
QColor gridColor(const QPalette& palette);      ///< Fainter still, on `QPalette::Base`.
QColor selectionColor(const QPalette& palette); ///< Behind a selected row, whose text keeps its colours.

/// Strong enough for text and icons.
QColor toneColor(Tone tone, const QPalette& palette);

/// A wash to put behind ordinary text.
QColor toneBackground(Tone tone, const QPalette& palette);

/// For the series of a plot. The first two, for A and B, also differ to colour-blind eyes.
QColor seriesColor(int series, const QPalette& palette);

} // namespace ckpt

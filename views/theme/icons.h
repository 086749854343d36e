#pragma once

#include "model/items/common/tone.h"

#include <QIcon>

/// Icons are painted when they are shown, so one QIcon is right at every scale and in every theme.
namespace ckpt {

enum class Glyph {
    File,
    Folder,
    Compare,
    Export,
    Chip,
    Search,
    Copy,
    Reload,
    Close,
    Check,
    Up,
    Down,
    Right,
    Link,
    Chart,
    Eye,
};

/// A line drawing in the colour of text.
QIcon iconOf(Glyph glyph);

/// A badge whose shape tells the tone as well as its colour does.
QIcon iconOf(Tone tone);

/// The same drawing as resources/checkpoint-browser.svg, which Qt could only read with one more plug-in.
QIcon applicationIcon();

/// Strokes a glyph in any colour, centred in `area`.
void paintGlyph(QPainter& painter, const QRectF& area, Glyph glyph, const QColor& color);

} // namespace ckpt

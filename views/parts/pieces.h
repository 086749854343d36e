#pragma once

#include <QFont>

class QAction;
class QLabel;
class QPushButton;
class QWidget;

/// The small widgets that every view makes in the same way. Each is for a layout to adopt.
namespace ckpt {

/// It never takes its text for markup, since much of that comes from files. It wraps, and can be selected.
QLabel* paragraph(const QString& text = {}, const QFont& font = {});

/// The same in the colour of secondary text.
QLabel* quietParagraph(const QString& text = {});

/// Names a part of a page or a dialog.
QLabel* sectionTitle(const QString& text);

/// For a form. It is level with `control`, the first in its row, and gives that its mnemonic.
QLabel* formLabel(const QString& text, QWidget* control);

QWidget* hairline();

/// Follows the action's text, tooltip and enabled state.
QPushButton* buttonFor(QAction& action);

/// Fills a widget with the colour behind views, where it would otherwise show the window's.
void putOnPaper(QWidget& widget);

} // namespace ckpt

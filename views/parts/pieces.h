#pragma once

#include <QFont>

class QAction;
class QBoxLayout;
class QLabel;
class QLayout;
class QPushButton;
class QScrollArea;
class QSplitter;
class QWidget;

/// The small widgets that every view makes in the same way. Each is for a layout to adopt.
namespace ckpt {

/// It never takes its text for markup, since much of that comes from files. It wraps, and can be selected.
QLabel* paragraph(const QString& text = {}, const QFont& font = {});

/// The same in the colour of secondary text.
QLabel* quietParagraph(const QString& text = {});

/// One line in that colour, which keeps its width.
QLabel* quietLabel(const QString& text = {});

/// Names a part of a page or a dialog.
QLabel* sectionTitle(const QString& text);

/// For a form. It is level with `control`, the first in its row, and gives that its mnemonic.
QLabel* formLabel(const QString& text, QWidget* control);

QWidget* hairline();

/// Gives `parent` a vertical layout with no margins and no spacing.
QBoxLayout* gaplessColumn(QWidget* parent);

/// Makes `area` a page that scrolls, and returns the column for its content.
QBoxLayout* scrollingColumn(QScrollArea& area);

/// It starts where the user last left the splitter of that name, or else at `shares`.
QSplitter* splitterOf(const char* name, Qt::Orientation orientation, QWidget* first, QWidget* second,
                      const QList<int>& shares);

/// Follows the action's text, tooltip and enabled state.
QPushButton* buttonFor(QAction& action);
QWidget* toolButtonFor(QAction& action);

/// Fills a widget with the colour behind views, where it would otherwise show the window's.
void useBaseBackground(QWidget& widget);

/// Sends the focus on to `target` whenever `container` is given it. With `setFocusProxy`, Tab would jump there too,
/// over the controls that come first.
void forwardFocus(QWidget& container, QWidget& target);

/// Safe to call from a click on one of them.
void discardWidgets(QLayout& layout);

} // namespace ckpt

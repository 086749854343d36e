#pragma once

#include <QAction>
#include <QWidget>

namespace ckpt {

/// `name` is the object name of the action and of its buttons. The tooltip is `tip`, or else the text, with the
/// shortcut.
QAction* makeAction(QObject* parent, const char* name, const QString& text, const QKeySequence& shortcut = {},
                    const QString& tip = {});

/// One of a page's own actions, which the window lists in its Tab menu.
template <typename Run>
QAction* addPageAction(QWidget* page, const char* name, const QString& text, const QKeySequence& shortcut, Run run)
{
    QAction* action = makeAction(page, name, text, shortcut);
    QObject::connect(action, &QAction::triggered, page, std::move(run));
    page->addAction(action);
    return action;
}

} // namespace ckpt

#include "views/parts/make_action.h"

namespace ckpt {

QAction* makeAction(QObject* parent, const char* name, const QString& text, const QKeySequence& shortcut,
                    const QString& tip)
{
    auto* action = new QAction(text, parent);
    action->setObjectName(name);
    action->setShortcut(shortcut);
    action->setStatusTip(tip);
    if (!shortcut.isEmpty())
        action->setToolTip(QAction::tr("%1 (%2)").arg(tip.isEmpty() ? action->iconText() : tip,
                                                      shortcut.toString(QKeySequence::NativeText)));
    return action;
}

} // namespace ckpt

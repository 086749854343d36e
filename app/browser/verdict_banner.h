#pragma once

#include "model/items/file/document.h"
#include "views/parts/banner.h"

namespace ckpt {

class Actions;

/// A file's verdict in one plain sentence, beside the actions that answer it.
class VerdictBanner : public Banner {
    Q_OBJECT

public:
    VerdictBanner(const Document& document, const Actions& actions, QWidget* parent = nullptr);

    /// One more sentence about this machine, with an action that may be null.
    void setAside(const QString& sentence, QAction* action);

signals:
    void changed();

private:
    void refresh();
    QList<QAction*> remedies() const;

    const Document& m_document;
    const Actions& m_actions;
    QString m_aside;
    QAction* m_asideAction = nullptr;
};

} // namespace ckpt

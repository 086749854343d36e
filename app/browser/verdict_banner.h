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

signals:
    void changed();

private:
    void refresh();
    QList<QAction*> remedies() const;

    const Document& m_document;
    const Actions& m_actions;
};

} // namespace ckpt

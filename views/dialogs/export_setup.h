#pragma once

#include "model/core/remedy.h"

#include <QAction>

#include <map>
#include <set>
#include <span>

namespace ckpt {

/// How the export dialog starts out.
struct ExportSetup {
    /// A part of the checkpoint, as in `ExportRequest`, with the path that names it.
    NodeId subtree = rootNode;
    std::vector<NodeId> only{};
    std::string partPath{};

    std::set<Remedy::Action> remedies{}; ///< The options that start out checked.
    std::string donor{};
    std::vector<std::string> otherFiles{}; ///< More donors to offer.
};

/// An action for each remedy that is an option of the export dialog.
class RemedyActions : public QObject {
    Q_OBJECT

public:
    explicit RemedyActions(QObject* parent);

    /// In their order, each once.
    QList<QAction*> actionsFor(std::span<const Remedy> remedies) const;

signals:
    void chosen(ckpt::Remedy::Action remedy);

private:
    std::map<Remedy::Action, QAction*> m_actions;
};

} // namespace ckpt

#pragma once

#include "app/browser/file_page.h"

#include <QObject>

#include <functional>

namespace ckpt {

class Workspace;

/// Carries out the actions on the file in the current tab, and keeps just those enabled that apply to it.
class FileCommands : public QObject {
    Q_OBJECT

public:
    FileCommands(const Actions& actions, Workspace& workspace, QObject* parent = nullptr);

private:
    using Condition = std::function<bool(FilePage&)>;
    using Command = std::function<void(FilePage&)>;

    void bind(QAction* action, Condition applies, Command run);
    void bindReading();
    void bindViews();
    void bindExports();
    void bindRow();
    void addContextMenu(FilePage* page);
    void update();
    ExportSetup setupFor(FilePage& page) const;

    const Actions& m_actions;
    Workspace& m_workspace;
    std::vector<std::pair<QAction*, Condition>> m_conditions;
};

} // namespace ckpt

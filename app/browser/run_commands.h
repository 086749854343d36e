#pragma once

#include <QObject>

#include <string>

class QAction;

namespace ckpt {

class Actions;
class FilePage;
class Menus;
class RunPage;
class Workspace;

/// Opens folders as runs, and ties their tabs to those of their files.
class RunCommands : public QObject {
    Q_OBJECT

public:
    RunCommands(const Actions& actions, Workspace& workspace, Menus& menus, QObject* parent = nullptr);

    /// Shows the folder's tab, opening it if there is none. The path must be absolute.
    RunPage& watch(const std::string& folder);

private:
    void askWhatToWatch();
    void watchInPlaceOf(FilePage* page);
    void showFirstNan(const std::string& path);
    void suggestDonors();

    Workspace& m_workspace;
    QAction* m_watch;
};

} // namespace ckpt

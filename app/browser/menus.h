#pragma once

#include <QObject>

class QMainWindow;
class QMenu;
class QToolBar;

namespace ckpt {

class Actions;
class Samples;
class Workspace;

/// Lays the actions out in the menu bar and the toolbar.
class Menus : public QObject {
    Q_OBJECT

public:
    Menus(QMainWindow& window, const Actions& actions, const Samples& samples, Workspace& workspace);

    QMenu& file() const { return *m_file; }
    QMenu& checkpoint() const { return *m_checkpoint; }
    QToolBar& toolBar() const { return *m_toolBar; }

signals:
    void recentFilesCleared();

private:
    void fillFile(const Samples& samples);
    void fillRecent(QMenu& menu);
    void fillCheckpoint();
    void fillView(QMenu& menu);
    void fillTheme(QMenu& menu);
    void fillToolBar();
    void showPageActions();

    const Actions& m_actions;
    Workspace& m_workspace;
    QMenu* m_file = nullptr;
    QMenu* m_checkpoint = nullptr;
    QMenu* m_page = nullptr;
    QToolBar* m_toolBar = nullptr;
};

} // namespace ckpt

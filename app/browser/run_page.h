#pragma once

#include "model/items/run/save_list_model.h"

#include <QWidget>

class QTabWidget;

namespace ckpt {

class RunBanner;
class RunMapView;
class SaveList;
class TimelineView;

/// The tab of a watched folder: how the run is going, its checkpoints, its map and its timeline.
class RunPage : public QWidget {
    Q_OBJECT

public:
    RunPage(Engine& engine, std::string path, QWidget* parent = nullptr);
    ~RunPage() override;

    WatchedFolder& folder() { return m_folder; }

signals:
    void openRequested(const std::string& path);
    void firstNanRequested(const std::string& path);
    void compareRequested(const std::string& a, const std::string& b);

private:
    void makeActions();
    void layOut();
    void connectViews();
    void refresh();
    void open(const watch::SharedSave& save);
    void openStep(const watch::SharedSave& before, const watch::SharedSave& save);
    void compareSelected();
    void chooseIgnored();
    watch::SharedSave firstNan() const;
    watch::SharedSave lastHealthy() const;

    WatchedFolder m_folder;
    SaveListModel m_saves;
    SaveList* m_list;
    QTabWidget* m_views;
    RunMapView* m_map;
    TimelineView* m_timeline;
    RunBanner* m_banner = nullptr;
    QAction* m_open = nullptr;
    QAction* m_compare = nullptr;
    QAction* m_openFirstNan = nullptr;
    QAction* m_openLastHealthy = nullptr;
    QAction* m_copyLines = nullptr;
};

} // namespace ckpt

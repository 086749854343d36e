#pragma once

#include "model/engine/engine.h"
#include "model/items/run/run_tiles.h"
#include "model/watch/types/timeline.h"

#include <QObject>

namespace ckpt {

/// A folder that is being watched in the background, and the timeline of one layer of one of its series.
class WatchedFolder : public QObject {
    Q_OBJECT

public:
    WatchedFolder(Engine& engine, std::string path, QObject* parent = nullptr);

    const std::string& path() const { return m_path; }
    const watch::WatchOptions& options() const { return m_options; }

    /// Forgets everything, and watches afresh.
    void restart(watch::WatchOptions options);

    const watch::Run& run() const { return *m_run; }
    bool isListed() const { return m_isListed; }

    /// Why the folder, or one below it, cannot be listed.
    const QString& listingError() const { return m_listingError; }

    /// These two are built in a job, so they may lag behind `run`.
    const watch::Timeline& timeline() const { return m_timeline; }
    const RunTiles& course() const { return m_course; }

    /// An index into `run().series()`, which is in range unless there are none.
    std::size_t series() const { return m_series < m_run->series().size() ? m_series : 0; }
    const std::string& layer() const { return m_layer; }
    void chooseSeries(std::size_t series);
    void chooseLayer(std::string layer);

signals:
    void changed();
    void timelineChanged();

    /// For a save that was written while we watched.
    void badSaveArrived(const ckpt::watch::SharedSave& save);

private:
    void receive(const WatchEvent& event);
    void setListingError(const std::string& listingError);
    void updateTimeline();

    Engine& m_engine;
    std::string m_path;
    watch::WatchOptions m_options;
    watch::SharedRun m_run;
    bool m_isListed = false;
    QString m_listingError;
    watch::Timeline m_timeline;
    RunTiles m_course;
    std::size_t m_series = 0;
    std::string m_layer;
    bool m_timelineIsStale = false;
    Job m_watching;
    Job m_updatingTimeline;
};

} // namespace ckpt

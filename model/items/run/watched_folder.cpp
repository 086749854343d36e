#include "model/items/run/watched_folder.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"

namespace ckpt {

WatchedFolder::WatchedFolder(Engine& engine, std::string path, QObject* parent)
    : QObject(parent), m_engine(engine), m_path(std::move(path))
{
    restart({});
}

void WatchedFolder::restart(watch::WatchOptions options)
{
    m_options = std::move(options);
    m_isListed = false;
    m_listingError.clear();
    m_run = std::make_shared<const watch::Run>();
    m_watching = m_engine.watch({.folder = m_path, .options = m_options, .reportsRun = true},
                                {[this](const WatchEvent& event) { receive(event); },
                                 [this](const Failure& failure) { setListingError(failure.message); }});
    emit changed();
    updateTimeline();
}

void WatchedFolder::receive(const WatchEvent& event)
{
    if (const auto* judged = std::get_if<SaveJudged>(&event)) {
        if (judged->save->isNew && judged->save->isBad())
            emit badSaveArrived(judged->save);
    } else if (const auto* failed = std::get_if<ListingFailed>(&event)) {
        setListingError(failed->reason);
    } else if (const auto* update = std::get_if<RunChanged>(&event)) {
        m_run = update->run;
        m_isListed = true;
        emit changed();
        updateTimeline();
    }
}

void WatchedFolder::setListingError(const std::string& listingError)
{
    m_listingError = toQString(listingError);
    emit changed();
}

void WatchedFolder::chooseSeries(std::size_t series)
{
    m_series = series;
    chooseLayer({});
}

void WatchedFolder::chooseLayer(std::string layer)
{
    m_layer = std::move(layer);
    updateTimeline();
}

void WatchedFolder::updateTimeline()
{
    // Snapshots of a long run can arrive faster than its timeline is built, so a running job is left to finish.
    m_timelineIsStale = m_updatingTimeline.isRunning();
    if (m_timelineIsStale)
        return;
    m_updatingTimeline = backgroundJobs().start(
        [run = m_run, index = series(), layer = m_layer](const JobContext& /*job*/) {
            const watch::Series series = run->series().empty() ? watch::Series() : run->series()[index];
            return std::pair(timelineOf(series, layer), RunTiles::of(series));
        },
        [this](std::pair<watch::Timeline, RunTiles> built) {
            std::tie(m_timeline, m_course) = std::move(built);
            if (m_timelineIsStale)
                updateTimeline();
            emit timelineChanged();
        },
        [this](const Error& error) { setListingError(error.what()); });
}

} // namespace ckpt

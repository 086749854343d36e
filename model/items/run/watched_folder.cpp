#include "model/items/run/watched_folder.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"

namespace ckpt {

WatchedFolder::WatchedFolder(std::string path, QObject* parent) : QObject(parent), m_path(std::move(path))
{
    restart({});
}

void WatchedFolder::restart(watch::WatchOptions options)
{
    m_options = std::move(options);
    m_isListed = false;
    m_trouble.clear();
    m_run = std::make_shared<const watch::Run>();
    m_watching = backgroundJobs().start(
        [this, path = m_path, options = m_options](const JobContext& job) {
            const auto judged = [&](const watch::SharedSave& save, const watch::Judgement& /*judgement*/) {
                if (save->isNew && save->isBad())
                    job.post([this, save] { emit badSaveArrived(save); });
                return watch::Next::Continue;
            };
            watchFolder(path, options,
                        {.judged = judged,
                         .changed = [&](const watch::SharedRun& run) { job.post([this, run] { adopt(run); }); },
                         .troubled = [&](const std::string& text) { job.post([this, text] { setTrouble(text); }); }},
                        {job.stop()});
        },
        [] {}, [this](const Error& error) { setTrouble(error.what()); });
    emit changed();
    trace();
}

void WatchedFolder::adopt(watch::SharedRun run)
{
    m_run = std::move(run);
    m_isListed = true;
    emit changed();
    trace();
}

void WatchedFolder::setTrouble(const std::string& trouble)
{
    m_trouble = toQString(trouble);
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
    trace();
}

void WatchedFolder::trace()
{
    // Starting over at every snapshot, a long run would never get its timeline.
    m_timelineIsStale = m_tracing.isRunning();
    if (m_timelineIsStale)
        return;
    m_tracing = backgroundJobs().start(
        [run = m_run, index = series(), layer = m_layer](const JobContext& /*job*/) {
            return run->series().empty() ? watch::Timeline() : timelineOf(run->series()[index], layer);
        },
        [this](watch::Timeline timeline) {
            m_timeline = std::move(timeline);
            if (m_timelineIsStale)
                trace();
            emit timelineChanged();
        },
        [this](const Error& error) { setTrouble(error.what()); });
}

} // namespace ckpt

#include "model/items/file/overview_model.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"

#include <utility>

namespace ckpt {
namespace {

QString describeCell(const Overview& overview, std::size_t item, Measure measure)
{
    const LayerMap::Cell& cell = overview.layers.cells()[item];
    const Overview::Figures& figures = overview.figures[item];
    QString value = noFigure();
    if (figures[measure])
        value = measure == Measure::Zeros ? percentText(*figures[measure]) : numberText(*figures[measure]);
    QString size =
        countedText(figures.parameters, OverviewModel::tr("%1 parameter"), OverviewModel::tr("%1 parameters"));
    if (cell.members.size() > 1)
        size = OverviewModel::tr("%1 in %2 tensors").arg(size, exactCountText(cell.members.size()));
    return QStringLiteral("%1\n%2: %3\n%4\n%5")
        .arg(displayName(overview.layers.nameOf(cell)), toQString(titleOf(measure)), value, size,
             toQString(figures.finding))
        .trimmed();
}

SharedTileMap tilesOf(const SharedOverview& overview, Measure measure)
{
    TileMap map = TileMap::of(overview->layers, [&](std::size_t cell) {
        const Overview::Figures& figures = overview->figures[cell];
        return TileMap::Figure{figures[measure], figures.finding.empty() ? Tone::Neutral : toneOf(figures.severity)};
    });
    map.zeroLabel = QStringLiteral("0");
    map.describe = [overview, measure](std::size_t item) { return describeCell(*overview, item, measure); };
    return std::make_shared<const TileMap>(std::move(map));
}

} // namespace

OverviewModel::OverviewModel(const Document& document, QObject* parent) : QObject(parent), m_document(document)
{
    m_pause.setSingleShot(true);
    m_pause.setInterval(std::chrono::seconds(1));
    connect(&m_pause, &QTimer::timeout, this, [this] {
        if (m_fetching.isRunning())
            m_pause.start();
        else
            fetch();
    });
    connect(&document, &Document::opened, this, [this] {
        m_layingOut.cancel();
        adopt(nullptr, nullptr);
        fetch();
    });
    connect(&document, &Document::diagnosed, this, [this] {
        if (m_document.state() != Document::State::Scanning)
            fetch();
        else if (!m_pause.isActive())
            m_pause.start();
    });
    connect(&document, &Document::stateChanged, this, [this] {
        if (m_document.state() == Document::State::Finished)
            fetch();
    });
}

OverviewModel::~OverviewModel()
{
    backgroundJobs().dispose(
        std::make_shared<std::pair<SharedOverview, SharedTileMap>>(std::move(m_overview), std::move(m_tiles)));
}

void OverviewModel::setMeasure(Measure measure)
{
    m_measure = measure;
    if (m_overview)
        fetch();
}

void OverviewModel::fetch()
{
    m_pause.stop();
    const CheckpointHandle& checkpoint = m_document.checkpoint();
    m_fetching =
        checkpoint.engine().overview({checkpoint.id(), m_document.ignored()},
                                     {[this](const SharedOverview& overview) { layOut(overview); },
                                      [this](const Failure& failure) { emit failed(toQString(failure.message)); }});
}

void OverviewModel::layOut(const SharedOverview& overview)
{
    m_layingOut = backgroundJobs().start(
        [overview, measure = m_measure](const JobContext& /*job*/) { return tilesOf(overview, measure); },
        [this, overview](SharedTileMap tiles) { adopt(overview, std::move(tiles)); },
        [this](const Error& error) { emit failed(toQString(error.what())); });
}

void OverviewModel::adopt(SharedOverview overview, SharedTileMap tiles)
{
    auto old = std::make_shared<std::pair<SharedOverview, SharedTileMap>>(
        std::exchange(m_overview, std::move(overview)), std::exchange(m_tiles, std::move(tiles)));
    emit changed();
    backgroundJobs().dispose(std::move(old));
}

} // namespace ckpt

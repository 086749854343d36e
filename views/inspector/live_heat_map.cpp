#include "views/inspector/live_heat_map.h"

namespace ckpt {

LiveHeatMap::LiveHeatMap(Qt::Orientation colorBar, QWidget* parent) : HeatMapPlot(colorBar, parent)
{
    m_debounce.setSingleShot(true);
    m_debounce.setInterval(30);
    connect(&m_debounce, &QTimer::timeout, this, &LiveHeatMap::fetchVisible);
    connect(this, &Plot::viewChanged, &m_debounce, qOverload<>(&QTimer::start));
    connect(this, &HeatMapPlot::resized, &m_debounce, qOverload<>(&QTimer::start));

    // Most reads end so soon that a message would only flicker.
    m_busyMessageDelay.setSingleShot(true);
    m_busyMessageDelay.setInterval(250);
    connect(&m_busyMessageDelay, &QTimer::timeout, this, [this] {
        if (m_model.isFetching())
            setMessage(tr("Reading…"));
    });
    connect(&m_model, &GridModel::failed, this, &Plot::setMessage);
    connect(&m_model, &GridModel::fetched, this, [this](const SharedGrid& grid) {
        setGrid(grid);
        setMessage({});
    });
}

void LiveHeatMap::setTensor(ShownTensor tensor, const Plane& plane)
{
    setPlane(plane, tensor.conventions.firstIndex);
    m_model.setTensor(std::move(tensor), plane);
    setMessage({});
    fetchVisible();
}

void LiveHeatMap::clearTensor(const QString& reason)
{
    m_model.clear();
    clear();
    setMessage(reason);
}

void LiveHeatMap::follow(const LiveHeatMap& leader)
{
    connect(&leader, &Plot::viewChanged, this, [this, &leader] {
        if (!plane().hasAxesOf(leader.plane()))
            return;
        // Silently, or two maps that follow each other would trade their ranges for ever.
        const QSignalBlocker blocker(this);
        setVisibleRange(Qt::Horizontal, leader.visible(Qt::Horizontal));
        setVisibleRange(Qt::Vertical, leader.visible(Qt::Vertical));
        chooseLayers();
        m_debounce.start();
    });
}

void LiveHeatMap::showEvent(QShowEvent* /*event*/)
{
    fetchVisible();
}

void LiveHeatMap::fetchVisible()
{
    if (!m_model.hasTensor() || !isVisible())
        return;
    const auto [rows, columns] = wantedBlocks();
    m_model.fetch(rows, columns);
    m_busyMessageDelay.start();
}

} // namespace ckpt

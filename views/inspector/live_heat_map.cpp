#include "views/inspector/live_heat_map.h"

#include "model/items/common/display_text.h"

namespace ckpt {

LiveHeatMap::LiveHeatMap(Qt::Orientation colorBar, QWidget* parent) : HeatMapPlot(colorBar, parent)
{
    m_settling.setSingleShot(true);
    m_settling.setInterval(30);
    connect(&m_settling, &QTimer::timeout, this, &LiveHeatMap::reread);
    connect(this, &Plot::viewChanged, &m_settling, qOverload<>(&QTimer::start));
    connect(this, &HeatMapPlot::resized, &m_settling, qOverload<>(&QTimer::start));

    // Most reads end before a message could be more than a flicker.
    m_patience.setSingleShot(true);
    m_patience.setInterval(250);
    connect(&m_patience, &QTimer::timeout, this, [this] {
        if (m_reading.isRunning())
            setMessage(tr("Reading…"));
    });
}

void LiveHeatMap::setTensor(ShownTensor tensor, const Plane& plane)
{
    m_reading.cancel();
    m_rulings.reset();
    setPlane(plane, tensor.firstIndex);
    m_tensor = std::move(tensor);
    setMessage({});
    reread();
}

void LiveHeatMap::clearTensor(const QString& reason)
{
    m_reading.cancel();
    m_tensor.reset();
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
        m_settling.start();
    });
}

void LiveHeatMap::showEvent(QShowEvent* /*event*/)
{
    reread();
}

void LiveHeatMap::reread()
{
    if (!m_tensor || !isVisible())
        return;
    const std::pair<Ruling, Ruling> rulings = wantedRulings();
    if (std::exchange(m_rulings, rulings) == rulings)
        return;
    m_patience.start();
    m_reading = m_tensor->read(
        [plane = plane(), rulings](const TensorReader& reader, const Effort& effort) {
            return std::make_shared<const Grid>(gridOf(plane.matrixOf(reader), rulings.first, rulings.second, effort));
        },
        [this](SharedGrid grid) {
            setGrid(std::move(grid));
            setMessage({});
        },
        [this](const Error& error) { setMessage(toQString(error.what())); });
}

} // namespace ckpt

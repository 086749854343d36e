#include "views/inspector/live_histogram.h"

#include "model/items/common/display_text.h"

namespace ckpt {

LiveHistogram::LiveHistogram(QWidget* parent) : HistogramPlot(parent)
{
    m_settling.setSingleShot(true);
    m_settling.setInterval(60);
    connect(&m_settling, &QTimer::timeout, this, &LiveHistogram::recount);
    connect(this, &Plot::viewChanged, &m_settling, qOverload<>(&QTimer::start));
}

void LiveHistogram::clear(const QString& reason)
{
    m_counting.cancel();
    m_sources.clear();
    m_bins.reset();
    reset(std::nullopt);
    setMessage(reason);
}

void LiveHistogram::setSources(std::vector<Source> sources, Interval values, bool areIntegers)
{
    if (std::max(-values.low, values.high) > largestPlottable) {
        clear(tr("The values reach from %1 to %2, which is too far to draw.")
                  .arg(numberText(values.low), numberText(values.high)));
        return;
    }
    clear(tr("Counting…"));
    m_sources = std::move(sources);
    m_areIntegers = areIntegers;
    reset(histogramRange(values, areIntegers), areIntegers);
    recount();
}

void LiveHistogram::showEvent(QShowEvent* /*event*/)
{
    recount();
}

void LiveHistogram::recount()
{
    if (m_sources.empty() || !isVisible())
        return;
    const Bins bins = binsOver(visible(Qt::Horizontal), m_areIntegers, m_sources.front().tensor.reader.elementCount());
    if (std::exchange(m_bins, bins) == bins)
        return;
    ShownTensor all = m_sources.front().tensor;
    for (const Source& source : std::span(m_sources).subspan(1))
        all.files.insert(all.files.end(), source.tensor.files.begin(), source.tensor.files.end());
    m_counting = all.read(
        [sources = m_sources, bins](const TensorReader& /*first*/, const Effort& effort) {
            std::vector<Series> series;
            series.reserve(sources.size());
            for (const Source& source : sources)
                series.push_back({source.name, source.color, source.count(source.tensor.reader, bins, effort)});
            return series;
        },
        [this](std::vector<Series> series) {
            setSeries(std::move(series));
            setMessage({});
            emit counted();
        },
        [this](const Error& error) { clear(toQString(error.what())); });
}

} // namespace ckpt

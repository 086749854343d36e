#include "views/inspector/live_histogram.h"

#include "model/items/common/display_text.h"

namespace ckpt {

LiveHistogram::LiveHistogram(QWidget* parent) : HistogramPlot(parent)
{
    m_debounce.setSingleShot(true);
    m_debounce.setInterval(60);
    connect(&m_debounce, &QTimer::timeout, this, &LiveHistogram::fetchVisible);
    connect(this, &Plot::viewChanged, &m_debounce, qOverload<>(&QTimer::start));
    connect(&m_model, &DistributionModel::histogramsFetched, this, &LiveHistogram::draw);
    connect(&m_model, &DistributionModel::histogramsFailed, this, &LiveHistogram::clear);
}

void LiveHistogram::clear(const QString& reason)
{
    m_model.setTensors({});
    m_sources.clear();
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
    std::vector<ShownTensor> tensors(m_sources.size());
    std::ranges::transform(m_sources, tensors.begin(), &Source::tensor);
    m_model.setTensors(std::move(tensors));
    reset(histogramRange(values, areIntegers), areIntegers);
    fetchVisible();
}

void LiveHistogram::showEvent(QShowEvent* /*event*/)
{
    fetchVisible();
}

void LiveHistogram::fetchVisible()
{
    if (m_sources.empty() || !isVisible())
        return;
    m_model.fetchHistograms(
        binsOver(visible(Qt::Horizontal), m_areIntegers, elementCount(m_sources.front().tensor.shape)));
}

void LiveHistogram::draw(const std::vector<Histogram>& histograms)
{
    std::vector<Series> series;
    series.reserve(histograms.size());
    for (std::size_t i = 0; i < histograms.size(); ++i)
        series.push_back({m_sources[i].name, m_sources[i].color, histograms[i]});
    setSeries(std::move(series));
    setMessage({});
}

} // namespace ckpt

#include "views/inspector/health_page.h"

#include "views/inspector/fact_views.h"
#include "views/inspector/plot_tools.h"
#include "views/parts/pieces.h"
#include "views/plots/series_plot.h"

#include <QBoxLayout>
#include <QPushButton>

namespace ckpt {

HealthPage::HealthPage(QWidget* parent)
    : QWidget(parent),
      m_model(new HealthModel(this)),
      m_facts(new FactList),
      m_compute(new QPushButton(tr("Compute the singular values"))),
      m_spectrum(new SeriesPlot)
{
    m_compute->setObjectName("singularValues");
    m_spectrum->setAccessibleName(tr("Singular values"));
    m_spectrum->setTitle(m_spectrum->accessibleName());
    QBoxLayout* column = gaplessColumn(this);
    column->addWidget(m_facts, 3);
    column->addLayout(toolRow(m_compute));
    column->addWidget(m_spectrum, 2);
    connect(m_compute, &QPushButton::clicked, m_model, &HealthModel::fetchSpectrum);
    connect(m_model, &HealthModel::changed, this, &HealthPage::refresh);
}

void HealthPage::setTensor(std::optional<ShownTensor> tensor)
{
    m_model->setTensor(std::move(tensor));
    if (isVisible())
        m_model->fetchHealth();
}

void HealthPage::showEvent(QShowEvent* /*event*/)
{
    m_model->fetchHealth();
}

void HealthPage::refresh()
{
    const std::vector<double>& values = m_model->singularValues();
    m_facts->setFacts(m_model->facts());
    m_compute->setVisible(m_model->canFetchSpectrum());
    m_spectrum->setHidden(values.empty());
    if (!values.empty())
        m_spectrum->setChart({.itemCount = static_cast<int>(values.size()),
                              .labelOf = [](int item) { return QString::number(item + 1); },
                              .series = {{.values = values}}});
}

} // namespace ckpt

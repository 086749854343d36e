#include "views/inspector/heat_map_controls.h"

#include "views/theme/theme.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>

namespace ckpt {

HeatMapControls::HeatMapControls(QWidget* parent)
    : QWidget(parent), m_aggregate(new QComboBox), m_clip(new QCheckBox(tr("Clip outliers")))
{
    m_aggregate->setObjectName("aggregate");
    m_aggregate->setAccessibleName(tr("What a block shows"));
    m_aggregate->setToolTip(tr("What a cell shows when it stands for a block of values"));
    m_aggregate->addItem(tr("Largest magnitude"), static_cast<int>(Aggregate::Largest));
    m_aggregate->addItem(tr("Mean"), static_cast<int>(Aggregate::Mean));
    m_aggregate->addItem(tr("RMS"), static_cast<int>(Aggregate::RootMeanSquare));
    m_clip->setToolTip(tr("End the colour scale three standard deviations from the mean"));

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(spacing::wide);
    row->addWidget(m_aggregate);
    row->addWidget(m_clip);
    connect(m_aggregate, &QComboBox::currentIndexChanged, this, &HeatMapControls::changed);
    connect(m_clip, &QCheckBox::toggled, this, &HeatMapControls::changed);
}

Aggregate HeatMapControls::aggregate() const
{
    return static_cast<Aggregate>(m_aggregate->currentData().toInt());
}

bool HeatMapControls::clipsOutliers() const
{
    return m_clip->isChecked();
}

} // namespace ckpt

#include "views/gpu/gpu_selector.h"

#include "model/items/common/display_text.h"

namespace ckpt {

GpuSelector::GpuSelector(DeviceList& devices, QWidget* parent) : QComboBox(parent), m_devices(devices)
{
    setAccessibleName(tr("GPU to verify on"));
    setPlaceholderText(tr("No GPU"));
    setSizeAdjustPolicy(AdjustToContents);
    setFocusPolicy(Qt::TabFocus);
    setModel(&devices);
    connect(this, &QComboBox::activated, &devices, &DeviceList::choose);
    connect(&devices, &DeviceList::changed, this, &GpuSelector::follow);
    follow();
}

void GpuSelector::follow()
{
    const std::optional<int> chosen = m_devices.chosen();
    setEnabled(chosen.has_value());
    setCurrentIndex(chosen.value_or(-1));
    setToolTip(chosen ? currentData(Qt::ToolTipRole).toString() : plainToolTip(m_devices.whyNone()));
    setAccessibleDescription(m_devices.whyNone());
}

void GpuSelector::showPopup()
{
    m_devices.refresh();
    QComboBox::showPopup();
}

} // namespace ckpt

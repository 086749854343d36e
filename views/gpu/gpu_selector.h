#pragma once

#include "model/items/gpu/device_list.h"

#include <QComboBox>

namespace ckpt {

/// Chooses a GPU, or says why there is none.
class GpuSelector : public QComboBox {
    Q_OBJECT

public:
    /// `devices` must outlive the selector.
    explicit GpuSelector(DeviceList& devices, QWidget* parent = nullptr);

    void showPopup() override;

private:
    void follow();

    DeviceList& m_devices;
};

} // namespace ckpt

#pragma once

#include "model/items/gpu/device_list.h"
#include "model/items/gpu/verify_task.h"
#include "views/parts/banner.h"

namespace ckpt {

class FilePage;

/// What this machine's GPUs mean for one open file: at first whether it asks for one that is missing, and later how
/// its verification went. It is hidden while there is nothing to say.
class VerifyFlow : public Banner {
    Q_OBJECT

public:
    VerifyFlow(FilePage& page, const DeviceList& devices);

    /// On the chosen GPU. The file must show its tree.
    void start(RowId row);
    void cancel();
    bool isRunning() const { return m_task.isRunning(); }

    /// Where an export would send the tensors, if there is one to offer.
    std::optional<Placement> exportTarget() const;
    void exportToTarget();

signals:
    void changed();

private:
    void reset();
    void showMismatch();
    void conclude(const gpu::Verification& verification, const TensorMarks& marks);
    void showWithExport();

    FilePage& m_page;
    const DeviceList& m_devices;
    VerifyTask m_task;
    TensorMarks m_marks;
    std::optional<int> m_device; ///< Of the last verification.
    bool m_isDismissed = false;
    QAction* m_cancel;
    QAction* m_export;
    QAction* m_dismiss;
};

} // namespace ckpt

#pragma once

#include "model/engine/checkpoint_handle.h"
#include "model/items/tree/columns.h"

#include <QObject>

namespace ckpt {

/// Runs one verification at a time in the background.
class VerifyTask : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// The other tensors keep their `earlier` marks, which may be null.
    void start(const CheckpointHandle& checkpoint, std::vector<NodeId> tensors, int device, const TensorMarks& earlier);

    void cancel() { m_job.cancel(); }
    bool isRunning() const { return m_job.isRunning(); }

signals:
    void progressed(double share);
    void finished(const ckpt::gpu::Verification& verification, const ckpt::TensorMarks& marks);

private:
    void mark(gpu::Verification verification, const TensorMarks& earlier);

    Job m_job;
};

Tone toneOf(gpu::Outcome outcome);

} // namespace ckpt

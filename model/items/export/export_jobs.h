#pragma once

#include "model/document/document.h"
#include "model/export/export.h"

#include <QObject>

namespace ckpt {

/// Finds out what an export would do, and writes nothing. A new question drops the last.
class ExportPlanner : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// Opens `donorPath` as the request's donor, unless it is empty. That the target exists is no obstacle yet.
    void plan(const Document& source, ExportRequest request, std::string donorPath);
    void cancel() { m_job.cancel(); }

signals:
    void planned(const ckpt::ExportRequest& request, const ckpt::ExportPreview& preview);
    void refused(const QString& reason);

private:
    Job m_job;
};

/// Carries out one export at a time. Cancelling or deleting it leaves the target as it was.
class ExportTask : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    /// The results must be those of `source`, and may be incomplete.
    void start(SharedCheckpoint source, ScanResults known, ExportRequest request);
    void cancel() { m_job.cancel(); }
    bool isRunning() const { return m_job.isRunning(); }

signals:
    void progressed(double share);
    void finished(const ckpt::ExportPreview& preview);
    void failed(const QString& reason);

    /// Nothing was written. Start again with `replaceTarget`, if the user agrees.
    void targetExists();

private:
    Job m_job;
};

/// Whether an export cannot go ahead until the user has said what becomes of lost values.
bool hasLostValues(const Diagnosis& diagnosis, const Checkpoint& checkpoint);

} // namespace ckpt

#pragma once

#include "model/document/job.h"
#include "model/items/comparison/merged_tree.h"

#include <QObject>

namespace ckpt {

/// Compares two checkpoints in the background, again whenever the options change, and writes the reports.
class ComparisonRun : public QObject {
    Q_OBJECT

public:
    ComparisonRun(SharedCheckpoint a, SharedCheckpoint b, QObject* parent = nullptr);
    ~ComparisonRun() override;

    const Checkpoint& a() const { return *m_a; }
    const Checkpoint& b() const { return *m_b; }

    /// Pairs that the last result already has are not read again.
    void start(const ComparisonOptions& options);
    void cancel() { m_comparing.cancel(); }
    bool isRunning() const { return m_comparing.isRunning(); }

    /// The last result, or null.
    const SharedMergedTree& tree() const { return m_tree; }

    /// The last result as JSON or CSV if the name ends so, and otherwise as HTML. It never replaces a checkpoint.
    void saveReport(const std::string& path);

signals:
    void progressed(double share);
    void finished();
    void failed(const QString& reason);
    void saved(const QString& path);
    void savingFailed(const QString& reason);

private:
    SharedCheckpoint m_a;
    SharedCheckpoint m_b;
    SharedMergedTree m_tree;
    Job m_comparing;
    Job m_saving;
};

} // namespace ckpt

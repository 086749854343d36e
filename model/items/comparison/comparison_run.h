#pragma once

#include "model/engine/checkpoint_handle.h"
#include "model/items/comparison/merged_tree.h"

#include <QObject>

namespace ckpt {

/// Compares two checkpoints in the background, again whenever the options change, and writes the reports.
class ComparisonRun : public QObject {
    Q_OBJECT

public:
    ComparisonRun(CheckpointHandle a, CheckpointHandle b, QObject* parent = nullptr);
    ~ComparisonRun() override;

    const Manifest& a() const { return *m_a.manifest(); }
    const Manifest& b() const { return *m_b.manifest(); }

    /// Pairs that the last result already has are not read again.
    void start(const ComparisonOptions& options);
    void cancel() { m_comparing.cancel(); }
    bool isRunning() const { return m_comparing.isRunning(); }

    /// The last result, or null.
    const SharedMergedTree& tree() const { return m_tree; }

    /// Writes the last result, as `saveComparison` does.
    void saveReport(const std::string& path);

signals:
    void progressed(double share);
    void finished();
    void failed(const QString& reason);
    void saved(const QString& path);
    void savingFailed(const QString& reason);

private:
    void buildTree(SharedComparison comparison);

    CheckpointHandle m_a;
    CheckpointHandle m_b;
    SharedMergedTree m_tree;
    Job m_comparing;
    Job m_saving;
};

} // namespace ckpt

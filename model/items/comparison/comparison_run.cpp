#include "model/items/comparison/comparison_run.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/reports/comparison/comparison_report.h"

namespace ckpt {

ComparisonRun::ComparisonRun(CheckpointHandle a, CheckpointHandle b, QObject* parent)
    : QObject(parent), m_a(std::move(a)), m_b(std::move(b))
{
}

ComparisonRun::~ComparisonRun()
{
    backgroundJobs().dispose(std::move(m_tree));
}

void ComparisonRun::start(const ComparisonOptions& options)
{
    m_comparing = m_a.engine().compare({m_a.id(), m_b.id(), options},
                                       {[this](SharedComparison comparison) { buildTree(std::move(comparison)); },
                                        [this](const Failure& failure) { emit failed(toQString(failure.message)); },
                                        [this](Progress progress) { emit progressed(progress.share()); }});
}

void ComparisonRun::buildTree(SharedComparison comparison)
{
    m_comparing = backgroundJobs().start(
        [comparison = std::move(comparison)](const JobContext& /*job*/) {
            return std::make_shared<const MergedTree>(comparison);
        },
        [this](SharedMergedTree tree) {
            m_tree = std::move(tree);
            emit finished();
        },
        [this](const Error& error) { emit failed(toQString(error.what())); });
}

void ComparisonRun::saveReport(const std::string& path)
{
    m_saving = backgroundJobs().start(
        [tree = m_tree, path](const JobContext& /*context*/) { saveComparison(tree->comparison(), path); },
        [this, path] { emit saved(displayName(path)); },
        [this](const Error& error) { emit savingFailed(toQString(error.what())); });
}

} // namespace ckpt

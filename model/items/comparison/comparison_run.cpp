#include "model/items/comparison/comparison_run.h"

#include "model/analysis/compare/compare.h"
#include "model/io/atomic_output.h"
#include "model/io/paths.h"
#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/reports/comparison/comparison_report.h"

namespace ckpt {
namespace {

void refuseCheckpointAsTarget(const Checkpoint& checkpoint, const std::string& path)
{
    const std::optional<FileStamp> target = stampOf(path);
    for (const SharedFile& file : checkpoint.files()) {
        if (const std::optional<FileStamp> source = stampOf(file->path());
            target && source && target->isSameFileAs(*source))
            throw Error(ErrorKind::Refused, path + " is part of a checkpoint that is being compared.");
    }
}

void writeReport(const Comparison& comparison, const std::string& path)
{
    refuseCheckpointAsTarget(*comparison.a.checkpoint, path);
    refuseCheckpointAsTarget(*comparison.b.checkpoint, path);
    AtomicOutput output(path, AtomicOutput::Kind::File);
    if (extensionOf(path) == ".json")
        output.addFile().writeText(comparisonJson(comparison) + "\n");
    else if (extensionOf(path) == ".csv")
        output.addFile().writeText("\xEF\xBB\xBF" + comparisonCsv(comparison)); // Or Excel does not take it for UTF-8.
    else
        output.addFile().writeText(comparisonHtml(comparison));
    output.commit(IfExists::Replace);
}

} // namespace

ComparisonRun::ComparisonRun(SharedCheckpoint a, SharedCheckpoint b, QObject* parent)
    : QObject(parent), m_a(std::move(a)), m_b(std::move(b))
{
}

ComparisonRun::~ComparisonRun()
{
    backgroundJobs().dispose(std::make_shared<std::tuple<SharedCheckpoint, SharedCheckpoint, SharedMergedTree>>(
        std::move(m_a), std::move(m_b), std::move(m_tree)));
}

void ComparisonRun::start(const ComparisonOptions& options)
{
    m_comparing = backgroundJobs().start(
        [this, a = m_a, b = m_b, earlier = m_tree, options](const JobContext& context) {
            const ProgressCallback onProgress =
                progressReporter(context, [this](double share) { emit progressed(share); });
            return std::make_shared<const MergedTree>(std::make_shared<const Comparison>(compareCheckpoints(
                {a}, {b}, options, {context.stop()}, onProgress, earlier ? &earlier->comparison() : nullptr)));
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
        [tree = m_tree, path](const JobContext& /*context*/) { writeReport(tree->comparison(), path); },
        [this, path] { emit saved(displayName(path)); },
        [this](const Error& error) { emit savingFailed(toQString(error.what())); });
}

} // namespace ckpt

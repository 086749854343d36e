#include "model/io/atomic_output.h"
#include "model/io/error.h"
#include "model/io/paths.h"
#include "model/reports/comparison/comparison_report.h"

namespace ckpt {
namespace {

void refuseCheckpointAsTarget(const Manifest& manifest, const std::string& path)
{
    const std::optional<FileStamp> target = stampOf(path);
    for (const FileInfo& file : manifest.files()) {
        if (const std::optional<FileStamp> source = stampOf(file.path);
            target && source && target->isSameFileAs(*source))
            throw Error(ErrorKind::Refused, path + " is part of a checkpoint that is being compared.");
    }
}

} // namespace

void saveComparison(const Comparison& comparison, const std::string& path)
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

} // namespace ckpt

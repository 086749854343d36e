#include "model/items/export/export_jobs.h"

#include "model/formats/registry.h"
#include "model/items/common/background_jobs.h"
#include "model/items/export/export_text.h"

#include <algorithm>

namespace ckpt {

void ExportPlanner::plan(const Document& source, ExportRequest request, std::string donorPath)
{
    using Planned = std::pair<ExportRequest, ExportPreview>;
    m_job = backgroundJobs().start(
        [checkpoint = source.checkpoint(), known = source.results(), request = std::move(request),
         donorPath = std::move(donorPath)](const JobContext& context) mutable {
            if (!donorPath.empty())
                request.donor = openCheckpoint(donorPath, context.stop());
            ExportRequest trial = request;
            trial.replaceTarget = true;
            return Planned(request, Export(checkpoint, std::move(trial), {.stop = context.stop()}, known).preview());
        },
        [this](const Planned& result) { emit planned(result.first, result.second); },
        [this](const Error& error) { emit refused(refusalText(error)); });
}

void ExportTask::start(SharedCheckpoint source, ScanResults known, ExportRequest request)
{
    // The work runs on another thread, and uses `this` only inside what it posts.
    auto work = [this, source = std::move(source), known = std::move(known),
                 request = std::move(request)](const JobContext& context) -> std::optional<ExportPreview> {
        if (!request.replaceTarget && stampOf(request.target))
            return std::nullopt;
        const Effort effort = {.stop = context.stop()};
        Export planned(source, request, effort, known);
        planned.run(effort, progressReporter(context, [this](double share) { emit progressed(share); }));
        return planned.preview();
    };
    m_job = backgroundJobs().start(
        std::move(work),
        [this](const std::optional<ExportPreview>& preview) {
            if (preview)
                emit finished(*preview);
            else
                emit targetExists();
        },
        [this](const Error& error) { emit failed(refusalText(error)); });
}

bool hasLostValues(const Diagnosis& diagnosis, const Checkpoint& checkpoint)
{
    const auto isLost = [&](TensorId id) { return !checkpoint.tensor(id).isPlaceholder; };
    return std::ranges::any_of(diagnosis.findings, [&](const Finding& finding) {
        return (finding.verdict() == Verdict::Corrupt && finding.cure != Cure::PlainExport) ||
               (finding.verdict() == Verdict::PointerOnly && std::ranges::any_of(finding.tensors, isLost));
    });
}

} // namespace ckpt

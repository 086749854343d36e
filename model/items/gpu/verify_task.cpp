#include "model/items/gpu/verify_task.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"

namespace ckpt {
namespace {

struct Result {
    gpu::Verification verification;
    TensorMarks marks;
};

/// A row may be a fold, which no single node stands for.
std::vector<NodeId> tensorsBelow(const Outline& outline, RowId top)
{
    std::vector<NodeId> nodes;
    std::vector<bool> isBelow(outline.rowIds().size());
    for (const RowId id : outline.rowIds()) {
        isBelow[indexOf(id)] = id == top || isBelow[indexOf(outline.row(id).parent)];
        if (isBelow[indexOf(id)] && outline.tensorAt(id))
            nodes.push_back(outline.row(id).node);
    }
    return nodes;
}

TensorMark markOf(const gpu::TensorCheck& check, int device)
{
    const Tone tone = toneOf(check.outcome);
    switch (check.outcome) {
    case gpu::Outcome::Passed:
        return {tone, VerifyTask::tr("passed"), VerifyTask::tr("It arrived intact on cuda:%1.").arg(device)};
    case gpu::Outcome::Failed: return {tone, VerifyTask::tr("failed"), toQString(check.reason)};
    case gpu::Outcome::NotChecked: break;
    }
    return {Tone::Neutral, VerifyTask::tr("not checked"), toQString(check.reason)};
}

TensorMarks marksOf(const gpu::Verification& verification, const TensorMarks& earlier)
{
    if (!verification.device)
        return earlier;
    std::vector<TensorMark> marks = earlier ? *earlier : std::vector<TensorMark>(verification.tensors.size());
    for (std::size_t i = 0; i < marks.size(); ++i) {
        if (verification.tensors[i])
            marks[i] = markOf(*verification.tensors[i], verification.device->index);
    }
    return std::make_shared<const std::vector<TensorMark>>(std::move(marks));
}

} // namespace

Tone toneOf(gpu::Outcome outcome)
{
    if (outcome == gpu::Outcome::NotChecked)
        return Tone::Warning;
    return outcome == gpu::Outcome::Passed ? Tone::Good : Tone::Bad;
}

void VerifyTask::start(SharedOutline outline, RowId row, gpu::VerifyRequest request, const TensorMarks& earlier)
{
    m_job = backgroundJobs().start(
        [this, outline = std::move(outline), row, request = std::move(request),
         earlier](const JobContext& job) mutable {
            request.selection = tensorsBelow(*outline, row);
            const ProgressCallback onProgress = progressReporter(job, [this](double share) { emit progressed(share); });
            Result result = {gpu::verify(outline->checkpoint(), request, {job.stop()}, onProgress)};
            result.marks = marksOf(result.verification, earlier);
            return result;
        },
        [this](const Result& result) { emit finished(result.verification, result.marks); },
        [this, earlier](const Error& error) { emit finished({.failure = gpu::Failure::from(error)}, earlier); });
}

} // namespace ckpt

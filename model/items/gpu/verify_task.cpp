#include "model/items/gpu/verify_task.h"

#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"

namespace ckpt {
namespace {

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

void VerifyTask::start(const CheckpointHandle& checkpoint, std::vector<NodeId> tensors, int device,
                       const TensorMarks& earlier)
{
    const auto fail = [this, earlier](const Failure& failure) {
        emit finished({.failure = gpu::Failure{.message = failure.message}}, earlier);
    };
    m_job = checkpoint.engine().verify(
        {checkpoint.id(), device, std::move(tensors)},
        {[this, earlier](gpu::Verification verification) { mark(std::move(verification), earlier); }, fail,
         [this](Progress progress) { emit progressed(progress.share()); }});
}

void VerifyTask::mark(gpu::Verification verification, const TensorMarks& earlier)
{
    const auto shared = std::make_shared<const gpu::Verification>(std::move(verification));
    m_job = backgroundJobs().start(
        [shared, earlier](const JobContext& /*job*/) { return marksOf(*shared, earlier); },
        [this, shared](const TensorMarks& marks) { emit finished(*shared, marks); },
        [this, shared, earlier](const Error& /*outOfMemory*/) { emit finished(*shared, earlier); });
}

} // namespace ckpt

#include "model/watch/judge.h"

#include "model/analysis/scan/scan.h"
#include "model/core/text.h"
#include "model/formats/registry.h"
#include "model/io/error.h"
#include "model/watch/folder_poller.h"

#include <algorithm>

namespace ckpt::watch {
namespace {

using enum FindingCode;

/// Whether a save that is under way can look like this. Most damage can: any byte may be the last so far.
bool looksIncomplete(const Finding& finding, const Checkpoint& checkpoint)
{
    switch (finding.code) {
    case Truncated:
    case NeverClosed:
    case BadOffsets:
    case Malformed:
    case ReaderFailed:
    case MissingShard:
    case EmptyFile:
    case ZeroFilled:
    case TextMangled:
    case InterruptedAppend:
    case ZeroRun:
    case OverLimit:
    case Unreadable: return true;
    case UnsupportedFormat: return !checkpoint.format().isKnown();
    default: return false;
    }
}

/// A writer that lays out the whole file first leaves a sound structure around values that are not there yet.
bool looksUnfilled(const Finding& finding, const Checkpoint& checkpoint, WriteHistory history)
{
    if (finding.code == ChecksumMismatch && history.wasOverwrittenInPlace)
        return true;
    return (finding.code == ChecksumMismatch || finding.code == AllZero || finding.code == PointerOnly ||
            finding.code == UntrainedAdapter) &&
           std::ranges::any_of(checkpoint.openFiles(), &File::hasHoles);
}

/// Looks at little more than the head, since a run's folder may hold a whole dataset.
bool isInKnownFormat(const std::string& path)
try {
    return formatOf(Input(std::make_shared<File>(path), path)) != nullptr;
} catch (const Error&) {
    return false;
}

SharedCheckpoint joinShards(const Candidate& candidate, const std::stop_token& stop)
{
    std::vector<SharedCheckpoint> shards;
    CheckpointBuilder builder(candidate.path(), stop);
    for (const WatchedFile& file : candidate.files) {
        const Checkpoint& shard = *shards.emplace_back(openCheckpoint(file.path, stop));
        builder.setFormat(shards.front()->format());
        for (const SharedFile& each : shard.openFiles())
            builder.addFile(each);
        for (const TensorId id : shard.tensorIds())
            builder.addName(rootNode, Segment::key(shard.pathOf(id)), builder.adoptTensor(shard, id));
        for (const Finding& finding : shard.findings()) {
            if (finding.tensors.empty() && finding.severity() == Severity::Error)
                builder.report({finding.code, fileNameOf(file.path) + ": " + finding.message, finding.remedy});
        }
    }
    if (candidate.files.size() < candidate.looseShards) {
        builder.report({MissingShard,
                        "The save stopped after " + groupDigits(candidate.files.size()) + " of " +
                            counted(candidate.looseShards, "shard") + ", and before its index.",
                        "Save again, or use an earlier checkpoint."});
    } else {
        builder.report({UnlistedShard, "All shards are here, but no index lists them.",
                        "Loaders that expect an index (*.index.json) will not find them. Save again."});
    }
    return std::move(builder).finish();
}

/// For a file that is named like a log of the run. A real log may stay open and hold NaN for the epochs to come, so it
/// must not be judged. A model shows in the names of its tensors, or else in the file's extension.
bool holdsModel(const Checkpoint& checkpoint)
{
    const bool isLikely = hasModelExtension(checkpoint.path());
    const Roles roles(checkpoint);
    for (const NodeId id : checkpoint.nodeIds()) {
        const NodeKind kind = checkpoint.node(id).kind;
        const bool isTensor = kind == NodeKind::Tensor;
        if (!isTensor && (kind != NodeKind::Value || !checkpoint.valueAt(id).isSequence()))
            continue;
        const bool isTable = isTensor && isMatrix(checkpoint.tensor(checkpoint.tensorAt(id)).shape());
        const Role role = roles.of(id);
        if (role == Role::Parameter || (isTensor && role == Role::Optimizer) ||
            (isLikely && isTable && role == Role::Weight && checkpoint.node(id).name.kind != Segment::Kind::Invented))
            return true;
    }
    const auto isDamage = [](const Finding& finding) { return finding.verdict() == Verdict::Corrupt; };
    return isLikely && std::ranges::any_of(checkpoint.findings(), isDamage);
}

JudgeResult examine(const Candidate& candidate, WriteHistory history, std::span<const std::string> ignored,
                    const Execution& execution)
{
    const bool mayBeRecord = candidate.kind == NameKind::MaybeRecord;
    const bool isNamed = candidate.kind == NameKind::Checkpoint || (mayBeRecord && hasModelExtension(candidate.path()));
    if (!isNamed && !isInKnownFormat(candidate.path()))
        return {JudgeResult::Kind::NotACheckpoint};

    const SharedCheckpoint checkpoint = openCandidate(candidate, execution.stop);
    if (mayBeRecord && !holdsModel(*checkpoint))
        return {JudgeResult::Kind::NotACheckpoint};
    const auto isIncomplete = [&](const Finding& finding) { return looksIncomplete(finding, *checkpoint); };
    if (!history.isSettled && std::ranges::any_of(checkpoint->findings(), isIncomplete))
        return {JudgeResult::Kind::BeingWritten};
    if (!isNamed && checkpoint->tensorIds().size() == 0)
        return {JudgeResult::Kind::NotACheckpoint};

    Judgement judgement = {checkpoint, scanAll(*checkpoint, {}, execution)};
    judgement.diagnosis = diagnose(*checkpoint, judgement.results, ignored);
    const auto mayChange = [&](const Finding& finding) {
        return finding.code == ChangedOnDisk ||
               (!history.isSettled && (isIncomplete(finding) || looksUnfilled(finding, *checkpoint, history)));
    };
    if (std::ranges::any_of(judgement.diagnosis.findings, mayChange))
        return {JudgeResult::Kind::BeingWritten};
    return {JudgeResult::Kind::Judged, std::move(judgement)};
}

} // namespace

SharedCheckpoint openCandidate(const Candidate& candidate, const std::stop_token& stop)
{
    return candidate.looseShards > 0 ? joinShards(candidate, stop) : openCheckpoint(candidate.path(), stop);
}

JudgeResult judge(const Candidate& candidate, WriteHistory history, std::span<const std::string> ignored,
                  const Execution& execution)
{
    const JudgeResult result = examine(candidate, history, ignored, execution);

    // The verdict must be about the file that was seen to be still. NFS may have shown the poll a stale size, and
    // only opening the file has refreshed it.
    return result.kind == JudgeResult::Kind::Judged && !isUnchanged(candidate)
               ? JudgeResult{JudgeResult::Kind::BeingWritten}
               : result;
}

Judgement judgementOf(const Candidate& candidate, Finding finding)
{
    CheckpointBuilder builder(candidate.path());
    builder.report(std::move(finding));
    Judgement judgement = {std::move(builder).finish()};
    judgement.results.add({.isLast = true});
    judgement.diagnosis = diagnose(*judgement.manifest, judgement.results);
    return judgement;
}

} // namespace ckpt::watch

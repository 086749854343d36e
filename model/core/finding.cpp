#include "model/core/finding.h"

#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

struct CodeInfo {
    FindingCode code;
    std::string_view name;
    Severity severity;
    Verdict verdict;
    std::string_view remedy{};
};

constexpr std::string_view salvage =
    "If this is a copy or a download, fetch it again. Otherwise export what survives: leave the lost tensors out, "
    "or fill them from an earlier checkpoint.";
constexpr std::string_view fetchAgain = "Nothing can be recovered. Copy it again, or use an earlier checkpoint.";

using enum FindingCode;

constexpr auto codes = std::to_array<CodeInfo>({
    {Unreadable, "unreadable", Severity::Error, Verdict::Unsupported,
     "Check the path and its permissions, and that the machine has memory to spare."},
    {UnsupportedFormat, "unsupported-format", Severity::Error, Verdict::Unsupported,
     "Open it with the program that wrote it, and save it in a format such as safetensors."},
    {Wrapped, "wrapped", Severity::Error, Verdict::Unsupported, "Unpack it, and open what comes out."},
    {OverLimit, "over-limit", Severity::Error, Verdict::Unsupported,
     "Real checkpoints stay far below this limit, so do not trust this file."},
    {NoCheckpoint, "no-checkpoint", Severity::Error, Verdict::Unsupported},
    {FolderOfSaves, "folder-of-saves", Severity::Error, Verdict::Unsupported,
     "Open one of them, or watch the folder as a run."},
    {Truncated, "truncated", Severity::Error, Verdict::Corrupt, salvage},
    {NeverClosed, "never-closed", Severity::Error, Verdict::Corrupt, salvage},
    {ChecksumMismatch, "checksum-mismatch", Severity::Error, Verdict::Corrupt, salvage},
    {BadOffsets, "bad-offsets", Severity::Error, Verdict::Corrupt, salvage},
    {Malformed, "malformed", Severity::Error, Verdict::Corrupt, salvage},
    {ReaderFailed, "reader-failed", Severity::Error, Verdict::Corrupt, salvage},
    {MissingShard, "missing-shard", Severity::Error, Verdict::Corrupt,
     "Download or copy what is missing into the folder."},
    {IncompleteSave, "incomplete-save", Severity::Error, Verdict::Corrupt,
     "If this is a copy or a download, fetch the rest. If the save was interrupted, use the one before it."},
    {EmptyFile, "empty-file", Severity::Error, Verdict::Corrupt, fetchAgain},
    {ZeroFilled, "zero-filled", Severity::Error, Verdict::Corrupt, fetchAgain},
    {GitLfsPointer, "git-lfs-pointer", Severity::Error, Verdict::Corrupt},
    {WebPage, "web-page", Severity::Error, Verdict::Corrupt},
    {TextMangled, "text-mangled", Severity::Error, Verdict::Corrupt},
    {PointerOnly, "pointer-only", Severity::Error, Verdict::PointerOnly},
    {Partial, "partial", Severity::Error, Verdict::PointerOnly,
     "Put the files of all ranks into one folder, under the names that they were saved with, and open that."},
    {NonFinite, "non-finite", Severity::Error, Verdict::NonFinite},
    {DangerousImport, "dangerous-import", Severity::Error, Verdict::Suspect},
    {ZeroRun, "zero-run", Severity::Error, Verdict::Suspect,
     "If this is a copy or a download, fetch it again. Otherwise fill these tensors from an earlier checkpoint."},
    {Outlier, "outlier", Severity::Error, Verdict::Suspect,
     "Compare it with another copy or with the save before it. If both have this value, training put it there."},
    {UntrainedAdapter, "untrained-adapter", Severity::Error, Verdict::Suspect,
     "Look for a later save of the run. If it is the same, the adapter's weights were frozen, or were filtered out "
     "when it was saved."},
    {BlownUp, "blown-up", Severity::Error, Verdict::Suspect,
     "Resume from the last healthy save, with a lower learning rate or gradient clipping."},
    {ConfigMismatch, "config-mismatch", Severity::Error, Verdict::Suspect,
     "The two are from different models or saves, or the model was changed and its configuration was not. Put back "
     "the file that belongs here."},
    {ShadowedWeights, "shadowed-weights", Severity::Error, Verdict::Suspect,
     "Compare the two, and move the stale one out of the folder."},
    {MixedSaves, "mixed-saves", Severity::Error, Verdict::Suspect,
     "A save was interrupted while it overwrote another, or files were copied from two. Use a save from one step."},
    {ReplicasDiffer, "replicas-differ", Severity::Error, Verdict::Suspect,
     "The files may be from different saves, or the ranks had drifted apart. Use another save."},
    {UnsupportedTensor, "unsupported-tensor", Severity::Warning, Verdict::Unchecked,
     "Check these values with the framework that saved them."},
    {NotScanned, "not-scanned", Severity::Note, Verdict::Unchecked},
    {ChangedOnDisk, "changed-on-disk", Severity::Warning, Verdict::Unchecked,
     "Open it again once its writer has finished."},
    {DeviceTagged, "device-tagged", Severity::Warning, Verdict::DeviceTagged},
    {WillNotLoad, "will-not-load", Severity::Warning, Verdict::Healthy},
    {AllZero, "all-zero", Severity::Warning, Verdict::Healthy},
    {UnlistedShard, "unlisted-shard", Severity::Warning, Verdict::Healthy},
    {StaleIndex, "stale-index", Severity::Warning, Verdict::Healthy,
     "An export to a folder writes an index that agrees with the shards."},
    {DuplicateName, "duplicate-name", Severity::Warning, Verdict::Healthy,
     "An export to one file keeps the copy that the index names."},
    {NotJoined, "not-joined", Severity::Warning, Verdict::Healthy,
     "Join them with the code that saved them, which knows how the model was divided."},
    {RoundedWeights, "rounded-weights", Severity::Warning, Verdict::Healthy},
    {InterruptedAppend, "interrupted-append", Severity::Warning, Verdict::Healthy},
    {TrailingBytes, "trailing-bytes", Severity::Note, Verdict::Healthy},
    {ExternalData, "external-data", Severity::Note, Verdict::Healthy},
    {NotLoaded, "not-loaded", Severity::Note, Verdict::Healthy},
    {OneOfSeveral, "one-of-several", Severity::Note, Verdict::Healthy},
    {PickleImports, "pickle-imports", Severity::Note, Verdict::Healthy},
    {InferredLayout, "inferred-layout", Severity::Note, Verdict::Healthy},
    {NoChecksum, "no-checksum", Severity::Note, Verdict::Healthy},
});

static_assert(codes.size() == indexOf(NoChecksum) + 1);
static_assert(std::ranges::is_sorted(codes, {}, &CodeInfo::code));

const CodeInfo& infoOf(FindingCode code)
{
    return codes.at(indexOf(code));
}

FindingCode codeFor(ErrorKind kind)
{
    switch (kind) {
    case ErrorKind::Truncated: return Truncated;
    case ErrorKind::Malformed: return Malformed;
    case ErrorKind::BadChecksum: return ChecksumMismatch;
    case ErrorKind::Unsupported: return UnsupportedFormat;
    case ErrorKind::OverLimit: return OverLimit;
    case ErrorKind::ChangedOnDisk: return ChangedOnDisk;
    case ErrorKind::WorkerFailed: return ReaderFailed;
    case ErrorKind::Cancelled: return NotScanned;
    case ErrorKind::System:
    case ErrorKind::Disconnected:
    case ErrorKind::Refused: break;
    }
    return Unreadable;
}

} // namespace

Finding Finding::from(const Error& error)
{
    const FindingCode code = codeFor(error.kind());
    return {.code = code, .message = error.what(), .remedy = std::string(usualRemedy(code))};
}

Finding Finding::cutShort(std::uint64_t expectedSize, std::uint64_t actualSize)
{
    return {.code = Truncated,
            .message = "The file was cut short: it has " + counted(actualSize, "byte") + " and should have at least " +
                       groupDigits(expectedSize) + ".",
            .remedy = std::string(salvage),
            .extent = Extent{.range = {actualSize, expectedSize - std::min(expectedSize, actualSize)}}};
}

Severity Finding::severity() const
{
    return excused ? Severity::Note : infoOf(code).severity;
}

Verdict Finding::verdict() const
{
    return excused ? Verdict::Healthy : infoOf(code).verdict;
}

bool Finding::doubtsValues() const
{
    const bool isOfFiles =
        code == DangerousImport || code == ConfigMismatch || code == ShadowedWeights || code == MixedSaves;
    return verdict() == Verdict::NonFinite || (verdict() == Verdict::Suspect && !isOfFiles);
}

TensorStatus Finding::tensorStatus() const
{
    switch (infoOf(code).verdict) {
    case Verdict::Corrupt: return TensorStatus::Corrupt;
    case Verdict::PointerOnly: return TensorStatus::PointerOnly;
    case Verdict::Unsupported: return TensorStatus::Unsupported;
    default: return code == UnsupportedTensor ? TensorStatus::Unsupported : TensorStatus::Ok;
    }
}

std::string_view usualRemedy(FindingCode code)
{
    return infoOf(code).remedy;
}

std::string_view nameOf(FindingCode code)
{
    return infoOf(code).name;
}

std::string_view nameOf(Severity severity)
{
    constexpr auto names = std::to_array<std::string_view>({"note", "warning", "error"});
    return names.at(indexOf(severity));
}

std::string_view nameOf(Verdict verdict)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"healthy", "device-tagged", "unchecked", "suspect", "non-finite", "pointer-only", "corrupt", "unsupported"});
    return names.at(indexOf(verdict));
}

} // namespace ckpt

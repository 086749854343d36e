#pragma once

#include "model/core/tensor.h"

namespace ckpt {

class Error;

/// From best to worst. A file's verdict is the worst that any of its findings implies.
enum class Verdict : std::uint8_t {
    Healthy,
    DeviceTagged,
    Unchecked,
    Suspect, ///< It parses and is finite, but there is evidence that it is not the model that the user thinks it is.
    NonFinite,
    PointerOnly,
    Corrupt,
    Unsupported,
};

enum class Severity : std::uint8_t { Note, Warning, Error };

enum class FindingCode : std::uint8_t {
    // The file cannot be judged.
    Unreadable,
    UnsupportedFormat,
    Wrapped,
    OverLimit,
    NoCheckpoint,
    FolderOfSaves,
    // Damage.
    Truncated,
    NeverClosed,
    ChecksumMismatch,
    BadOffsets,
    Malformed,
    ReaderFailed,
    MissingShard,
    IncompleteSave,
    EmptyFile,
    ZeroFilled,
    GitLfsPointer,
    WebPage,
    TextMangled,
    // Values.
    PointerOnly,
    Partial,
    NonFinite,
    // Evidence against a model that would load.
    DangerousImport,
    ZeroRun,
    Outlier,
    UntrainedAdapter,
    BlownUp,
    ConfigMismatch,
    ShadowedWeights,
    MixedSaves,
    ReplicasDiffer,
    // Values that were not checked, and devices that loading asks for.
    UnsupportedTensor,
    NotScanned,
    ChangedOnDisk,
    DeviceTagged,
    // Warnings and notes, which do not change the verdict.
    WillNotLoad,
    AllZero,
    UnlistedShard,
    StaleIndex,
    DuplicateName,
    NotJoined,
    RoundedWeights,
    InterruptedAppend,
    TrailingBytes,
    ExternalData,
    NotLoaded,
    OneOfSeveral,
    PickleImports,
    InferredLayout,
    NoChecksum,
};

constexpr FindingCode lastOf(FindingCode /*tag*/)
{
    return FindingCode::NoChecksum;
}

/// Which export removes a finding's cause without losing a tensor. The diagnosis turns it into a `Remedy`.
enum class Cure : std::uint8_t {
    None,        ///< No export does. Damage of this kind may have taken entries.
    PlainExport, ///< Any export, with no options. Damage of this kind has left every entry.
    WeightsOnly,
};

struct Finding {
    FindingCode code{};
    std::string message{}; ///< What happened. It names no tensor, so that many with one cause share a finding.
    std::string remedy{};  ///< What to do, as sentences.
    std::string snippet{}; ///< Lines to copy that do it.
    std::vector<TensorId> tensors{};
    std::optional<NodeId> node{};   ///< The place, where it is not a tensor.
    std::optional<Extent> extent{}; ///< The damaged bytes, where they are known.
    Cure cure = Cure::None;
    bool excused = false;           ///< Expected, or ignored on request: only a note, whatever its code.
    bool isOfTrainingState = false; ///< It is about a file of a folder that the weights do not need.

    /// A failure as a finding, with the usual advice for its kind.
    static Finding from(const Error& error);

    /// A file of `actualSize` bytes that should have at least `expectedSize`.
    static Finding cutShort(std::uint64_t expectedSize, std::uint64_t actualSize);

    Severity severity() const;
    Verdict verdict() const;

    /// Whether it says that values which are in the file are wrong: NaN, a run of zeros, an outlier.
    bool doubtsValues() const;

    /// The status that it gives to the tensors that it lists.
    TensorStatus tensorStatus() const;
};

/// The advice that goes with a code when a reader has nothing more specific. It may be empty.
std::string_view usualRemedy(FindingCode code);

std::string_view nameOf(FindingCode code);
std::string_view nameOf(Severity severity);
std::string_view nameOf(Verdict verdict);

} // namespace ckpt

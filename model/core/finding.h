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
    // Damage.
    Truncated,
    NeverClosed,
    ChecksumMismatch,
    BadOffsets,
    Malformed,
    ReaderFailed,
    MissingShard,
    EmptyFile,
    ZeroFilled,
    GitLfsPointer,
    WebPage,
    TextMangled,
    // Values.
    PointerOnly,
    NonFinite,
    // Evidence against a model that would load.
    DangerousImport,
    ZeroRun,
    Outlier,
    UntrainedAdapter,
    BlownUp,
    // What is not known, and where loading puts it.
    UnsupportedTensor,
    NotScanned,
    ChangedOnDisk,
    DeviceTagged,
    // Worth knowing; the verdict stays.
    WillNotLoad,
    AllZero,
    UnlistedShard,
    InterruptedAppend,
    TrailingBytes,
    ExternalData,
    PickleImports,
    NoChecksum,
};

/// The export that does away with a finding and loses nothing that the user did not ask to lose.
enum class Cure : std::uint8_t {
    None,        ///< None does. For damage, that means that something may be lost.
    PlainExport, ///< Any export, with no options. For damage, that means that every entry is still there.
    WeightsOnly,
};

struct Finding {
    FindingCode code{};
    std::string message{}; ///< What happened. It names no tensor, so that many with one cause share a finding.
    std::string remedy{};  ///< What to do.
    std::string snippet{}; ///< Lines to copy that carry out the remedy.
    std::vector<TensorId> tensors{};
    std::optional<NodeId> node{};   ///< The place, where it is not a tensor.
    std::optional<Extent> extent{}; ///< The damaged bytes, where they are known.
    Cure cure = Cure::None;
    bool excused = false; ///< Expected, or ignored on request: only a note, whatever its code.

    /// A failure as a finding, with the usual remedy for its kind.
    static Finding from(const Error& error);

    /// A file of `actualSize` bytes that should have at least `expectedSize`.
    static Finding cutShort(std::uint64_t expectedSize, std::uint64_t actualSize);

    Severity severity() const;
    Verdict verdict() const;

    /// What it makes of the tensors that it lists.
    TensorStatus tensorStatus() const;
};

/// The advice that goes with a code when a reader has nothing more specific. It may be empty.
std::string_view usualRemedy(FindingCode code);

std::string_view nameOf(FindingCode code);
std::string_view nameOf(Severity severity);
std::string_view nameOf(Verdict verdict);

} // namespace ckpt

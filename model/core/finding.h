#pragma once

#include "model/core/tensor.h"

namespace ckpt {

class Error;

/// From best to worst. A file's verdict is the worst that any of its findings implies.
enum class Verdict : std::uint8_t { Healthy, DeviceTagged, Unchecked, NonFinite, PointerOnly, Corrupt, Unsupported };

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
    UnsupportedTensor,
    NotScanned,
    ChangedOnDisk,
    DeviceTagged,
    // Worth knowing; the verdict stays.
    AllZero,
    UnlistedShard,
    InterruptedAppend,
    DangerousImport,
    ExternalData,
    PickleImports,
    NoChecksum,
};

struct Finding {
    FindingCode code{};
    std::string message{}; ///< What happened. It names no tensor, so that many with one cause share a finding.
    std::string remedy{};  ///< What to do.
    std::string snippet{}; ///< Lines to copy that carry out the remedy.
    std::vector<TensorId> tensors{};
    std::optional<NodeId> node{};   ///< The place, where it is not a tensor.
    std::optional<Extent> extent{}; ///< The damaged bytes, where they are known.
    bool excused = false;           ///< Expected, or ignored on request: only a note, whatever its code.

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

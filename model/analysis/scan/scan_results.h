#pragma once

#include "model/analysis/scan/non_finite_layout.h"
#include "model/analysis/scan/zero_runs.h"
#include "model/analysis/statistics/histogram.h"

namespace ckpt {

/// What reading a tensor's values showed.
struct TensorResult {
    TensorId id{};
    std::optional<Summary> summary{};       ///< Empty with a fault, or where only integrity was checked.
    std::optional<Histogram> histogram{};   ///< From min to max, if bins were asked for and a value is finite.
    std::shared_ptr<const Finding> fault{}; ///< Why the values cannot be trusted, such as a failed checksum.

    // Evidence for the rules, which comes with the summary.
    ZeroRuns zeroRuns{};         ///< Only of values that lie in the file as they are read.
    std::vector<double> peaks{}; ///< See `Peaks`.
    NonFiniteLayout nonFiniteLayout = NonFiniteLayout::Scattered;
};

struct FileDigest {
    FileId file{};
    std::string sha256{};
    bool isConfirmed = false; ///< It was known beforehand, and agrees.
    bool isWrong = false;     ///< It was known beforehand, and differs.
};

/// Some of a scan's results, as they become known.
struct ScanUpdate {
    std::vector<TensorResult> tensors{};
    std::vector<Finding> findings{}; ///< About bytes that belong to no tensor.
    std::vector<FileDigest> digests{};
    bool isLast = false;
};

/// All that is known so far about one checkpoint's values. A default one knows nothing.
class ScanResults {
public:
    void add(ScanUpdate update);

    /// Null until the tensor has been read. One whose status was never `Ok` is not read.
    const TensorResult* find(TensorId id) const;
    const Summary* summaryOf(TensorId id) const;

    /// The tensor's status, corrected by what its values showed.
    TensorStatus statusOf(const Checkpoint& checkpoint, TensorId id) const;

    /// Whether every file that holds values has the SHA-256 that it is known to need.
    bool confirmsDigestsOf(const Checkpoint& checkpoint) const;

    std::span<const Finding> findings() const { return m_findings; }
    std::span<const FileDigest> digests() const { return m_digests; }
    bool isComplete() const { return m_complete; }

private:
    std::vector<std::shared_ptr<const TensorResult>> m_tensors; // Shared, so that a copy for a job is cheap.
    std::vector<Finding> m_findings;
    std::vector<FileDigest> m_digests;
    bool m_complete = false;
};

} // namespace ckpt

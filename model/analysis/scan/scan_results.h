#pragma once

#include "model/analysis/statistics/histogram.h"
#include "model/analysis/statistics/summary.h"

namespace ckpt {

/// What reading a tensor's values showed.
struct TensorResult {
    TensorId id{};
    std::optional<Summary> summary{};       ///< Empty with a fault, or where only integrity was checked.
    std::optional<Histogram> histogram{};   ///< From min to max, if bins were asked for and a value is finite.
    std::shared_ptr<const Finding> fault{}; ///< Why the values cannot be trusted, such as a failed checksum.
};

/// Some of a scan's results, as they become known.
struct ScanUpdate {
    std::vector<TensorResult> tensors{};
    std::vector<Finding> findings{}; ///< About bytes that belong to no tensor.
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

    std::span<const Finding> findings() const { return m_findings; }
    bool isComplete() const { return m_complete; }

private:
    std::vector<std::shared_ptr<const TensorResult>> m_tensors; // Shared, so that a copy for a job is cheap.
    std::vector<Finding> m_findings;
    bool m_complete = false;
};

} // namespace ckpt

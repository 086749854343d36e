#pragma once

#include "model/analysis/scan/file_digests.h"
#include "model/analysis/scan/scan_options.h"
#include "model/analysis/statistics/parallel.h"
#include "model/core/progress.h"

#include <map>

namespace ckpt {

/// Reads a checkpoint's values in batches, checking every checksum on the way.
class Scan {
public:
    /// `checkpoint` must outlive the scan. Tensors that `known` has are not read again.
    Scan(const Checkpoint& checkpoint, const ScanOptions& options, const ScanResults& known = {});

    /// Puts these first, in this order and in place of those of an earlier call. The rest go in file order.
    void prefer(std::vector<TensorId> tensors);

    /// Reads the next batch; call it until an update is the last. `onProgress` is called from any thread, one at a
    /// time. Throws when cancelled, and when the file changes on disk or cannot be read.
    ScanUpdate next(const Execution& execution, const ProgressCallback& onProgress = {});

private:
    std::vector<TensorId> takeBatch(std::uint64_t byteBudget);

    const Checkpoint& m_checkpoint;
    ScanOptions m_options;
    std::vector<TensorId> m_waiting; ///< The next is at the back.
    std::vector<bool> m_taken;
    std::map<StorageId, std::shared_ptr<const Finding>> m_checkedStorages;
    FileDigests m_digests;
    Progress m_progress;
    std::uint64_t m_batchBytes = 0; ///< As many as the last batch would have read in the time that one should take.
    std::vector<TensorId> m_preferred;
};

/// A whole scan. A file that changes or cannot be read ends it with a finding; only cancelling throws.
ScanResults scanAll(const Checkpoint& checkpoint, const ScanOptions& options = {}, const Execution& execution = {},
                    const ProgressCallback& onProgress = {});

} // namespace ckpt

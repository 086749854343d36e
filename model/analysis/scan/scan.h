#pragma once

#include "model/analysis/scan/file_digests.h"
#include "model/analysis/scan/known_digest.h"

#include <map>

namespace ckpt {

struct Progress {
    std::uint64_t done = 0; ///< In bytes.
    std::uint64_t total = 0;

    /// From 0 to 1.
    double share() const { return done < total ? static_cast<double>(done) / static_cast<double>(total) : total > 0; }
};

using ProgressCallback = std::function<void(Progress)>;

struct ScanOptions {
    /// Without statistics, only what can fail is read: storages that have a checksum or are compressed.
    bool statistics = true;
    std::size_t bins = 0;

    /// A file's SHA-256 is always taken where one is known for it. This asks for that of every file.
    bool sha256 = false;
    std::optional<KnownDigest> expectedDigest{}; ///< For the file that was opened.
};

/// Reads a checkpoint's values in batches, checking every checksum on the way.
class Scan {
public:
    /// `checkpoint` must outlive the scan. Tensors that `known` has are not read again.
    Scan(const Checkpoint& checkpoint, const ScanOptions& options, const ScanResults& known = {});

    /// Puts these first, in this order and in place of any earlier wish. The rest go in file order.
    void prefer(std::vector<TensorId> tensors);

    /// Reads the next batch; call it until an update is the last. `onProgress` is called from any thread, one at a
    /// time. Throws when cancelled, and when the file changes on disk or cannot be read.
    ScanUpdate next(const Effort& effort, const ProgressCallback& onProgress = {});

private:
    std::vector<TensorId> takeBatch(std::uint64_t byteBudget);
    std::uint64_t costOf(TensorId id) const;

    const Checkpoint& m_checkpoint;
    ScanOptions m_options;
    std::vector<TensorId> m_waiting; ///< The next is at the back.
    std::vector<bool> m_taken;
    std::map<StorageId, std::shared_ptr<const Finding>> m_checkedStorages;
    FileDigests m_digests;
    Progress m_progress;
    std::vector<TensorId> m_preferred;
};

/// A whole scan. A file that changes or cannot be read ends it with a finding; only cancelling throws.
ScanResults scanAll(const Checkpoint& checkpoint, const ScanOptions& options = {}, const Effort& effort = {},
                    const ProgressCallback& onProgress = {});

} // namespace ckpt

#pragma once

#include "model/analysis/scan/peaks.h"
#include "model/analysis/scan/scan.h"
#include "model/analysis/scan/zero_runs.h"
#include "model/analysis/statistics/blocks.h"
#include "model/analysis/statistics/pattern_counts.h"

#include <mutex>

namespace ckpt {

/// One round of a scan. The chunks of all its tensors share the threads, so many small tensors and one huge tensor
/// keep them equally busy.
class Batch {
public:
    /// For each storage that has been checked, its fault or null.
    using CheckedStorages = std::map<StorageId, std::shared_ptr<const Finding>>;

    Batch(const Checkpoint& checkpoint, const ScanOptions& options, const Execution& execution,
          CheckedStorages& checked, std::function<void(std::uint64_t bytesRead)> onRead);

    std::vector<TensorResult> read(std::span<const TensorId> tensors);

    /// Checks the storages that belong to no tensor, such as an archive's member as a whole.
    std::vector<Finding> checkUnusedStorages();

private:
    /// Values to go through once, for a tensor's figures, for a storage's integrity, or for both.
    struct Pass {
        DistinctValues distinct;
        TensorResult* result = nullptr;
        std::optional<StorageId> storage{};
        std::uint64_t offset = 0;              ///< Of the values in that.
        TensorResult* ownerOfBlocks = nullptr; ///< For a packed tensor's bytes, in which only zeros are sought.

        // For a histogram of narrow floats: the chunks that have been read so far.
        std::optional<PatternCounts> patterns{};
        Summary summaryOfPatterns{};
        bool hasBins = false; ///< The first read was enough to count them.
    };

    struct Chunk {
        std::size_t pass = 0;
        ElementRange range{};
        Summary summary{};
        Tails tails{};
        Peaks peaks{};
        ZeroRunFinder zeroRuns{};
        std::uint32_t crc32 = 0;
        std::shared_ptr<const Finding> fault{};
    };

    bool needsCheck(StorageId id) const;
    void planTensor(TensorResult& result);
    void planStorage(StorageId id);
    CrcKind crcKindOf(const Pass& pass) const;
    void addPass(Pass pass);
    void runPasses();
    bool triesBinsInFirstRead(const Pass& pass) const;
    void readChunk(Chunk& chunk);
    Histogram& startHistogram(TensorResult& result, const Summary& summary) const;
    void addPatterns(Pass& pass, PatternCounts patterns, const Summary& summary);
    void conclude(const Pass& pass, std::span<const Chunk> chunks);
    void findZeroRuns(TensorResult& result, const DistinctValues& distinct, std::span<const Chunk> chunks) const;
    void gatherEvidence(TensorResult& result, std::span<const Chunk> chunks) const;
    void countBins();
    void noteRead(std::uint64_t bytes);

    const Checkpoint& m_checkpoint;
    const ScanOptions& m_options;
    const Execution& m_execution;
    CheckedStorages& m_checked;
    std::function<void(std::uint64_t)> m_onRead;
    std::vector<Pass> m_passes;
    std::vector<Chunk> m_chunks;
    std::mutex m_mutex;
};

} // namespace ckpt

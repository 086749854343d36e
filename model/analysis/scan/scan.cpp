#include "model/analysis/scan/scan.h"

#include "model/analysis/scan/batch.h"
#include "model/analysis/scan/duplicates.h"
#include "model/core/totals.h"
#include "model/io/error.h"

#include <algorithm>
#include <chrono>

namespace ckpt {
namespace {

/// A batch is large enough to keep every thread busy, and small enough that preferred tensors are read soon.
constexpr std::uint64_t batchBytesPerThread = 32 * mebibyte;
constexpr std::chrono::duration<double> batchTime = std::chrono::milliseconds(100);
constexpr std::uint64_t mostBatchBytes = gibibyte;
constexpr std::size_t mostTensorsInBatch = 1000;

std::pair<FileId, std::uint64_t> placeInFile(const Checkpoint& checkpoint, TensorId id)
{
    const TensorView& view = checkpoint.tensor(id).storedView();
    const Extent extent = checkpoint.firstStorageOf(id).extent.value_or(Extent());
    return {extent.file, extent.range.offset + view.byteOffset};
}

} // namespace

Scan::Scan(const Checkpoint& checkpoint, const ScanOptions& options, const ScanResults& known)
    : m_checkpoint(checkpoint),
      m_options(options),
      m_taken(checkpoint.tensorIds().size(), true),
      m_digests(checkpoint, options)
{
    for (const TensorId id : checkpoint.tensorIds()) {
        if (checkpoint.tensor(id).status != TensorStatus::Ok ||
            (options.skipsTrainingState && checkpoint.isTrainingState(checkpoint.tensor(id).mainName)))
            continue;
        m_progress.total += storedBytes(m_checkpoint.tensor(id));
        if (known.find(id)) {
            m_progress.done += storedBytes(m_checkpoint.tensor(id));
        } else {
            m_waiting.push_back(id);
            m_taken[indexOf(id)] = false;
        }
    }
    std::ranges::stable_sort(m_waiting, std::greater(), [&](TensorId id) { return placeInFile(checkpoint, id); });
}

void Scan::prefer(std::vector<TensorId> tensors)
{
    std::ranges::reverse(tensors);
    m_preferred = std::move(tensors);
}

std::vector<TensorId> Scan::takeBatch(std::uint64_t byteBudget)
{
    std::vector<TensorId> batch;
    std::uint64_t bytes = 0;
    const auto takeFrom = [&](std::vector<TensorId>& queue) {
        for (; !queue.empty() && bytes < byteBudget && batch.size() < mostTensorsInBatch; queue.pop_back()) {
            if (m_taken[indexOf(queue.back())])
                continue;
            m_taken[indexOf(queue.back())] = true;
            batch.push_back(queue.back());
            bytes += storedBytes(m_checkpoint.tensor(queue.back()));
        }
    };

    takeFrom(m_preferred);
    if (batch.empty())
        takeFrom(m_waiting);
    return batch;
}

ScanUpdate Scan::next(const Execution& execution, const ProgressCallback& onProgress)
{
    const Execution readers = execution.forReading();
    const auto start = std::chrono::steady_clock::now();
    const std::vector<TensorId> tensors = takeBatch(
        std::max({batchBytesPerThread * execution.threadCount(), chunkBytes * readers.threadCount(), m_batchBytes}));
    std::uint64_t batchBytes = 0;
    for (const TensorId id : tensors)
        batchBytes += storedBytes(m_checkpoint.tensor(id));
    const std::uint64_t batchEnd = m_progress.done + batchBytes;

    const std::uint64_t passes = m_options.bins > 0 ? 2 : 1;
    Batch batch(m_checkpoint, m_options, readers, m_checkedStorages, [&](std::uint64_t bytesRead) {
        m_progress.done = std::min(m_progress.done + bytesRead / passes, batchEnd);
        if (onProgress)
            onProgress(m_progress);
    });
    ScanUpdate update;
    if (tensors.empty()) {
        update = {.findings = batch.checkUnusedStorages(), .isLast = true};
        m_digests.finish(update, execution.stop);
    } else {
        for (TensorResult& result : batch.read(tensors))
            update.tensors.push_back(std::make_shared<TensorResult>(std::move(result)));
        if (m_options.statistics)
            update.findings = compareDuplicates(m_checkpoint, update.tensors, execution);
        m_digests.advance(batchBytes, execution.stop);
    }
    m_progress.done = batchEnd;
    const double growth = std::min(batchTime / (std::chrono::steady_clock::now() - start), 8.0);
    m_batchBytes = std::min(
        static_cast<std::uint64_t>(static_cast<double>(std::min(batchBytes, mostBatchBytes)) * growth), mostBatchBytes);

    // Whatever was read from a file that has since changed may be a mixture of two saves.
    m_checkpoint.throwIfChanged();
    return update;
}

ScanResults scanAll(const Checkpoint& checkpoint, const ScanOptions& options, const Execution& execution,
                    const ProgressCallback& onProgress)
{
    Scan scan(checkpoint, options);
    ScanResults results;
    try {
        while (!results.isComplete())
            results.add(scan.next(execution, onProgress));
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled)
            throw;
        results.add({.findings = {Finding::from(error)}});
    }
    return results;
}

} // namespace ckpt

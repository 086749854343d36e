#include "model/analysis/scan/batch.h"

#include "model/analysis/inspect/search.h"
#include "model/analysis/scan/non_finite_layout.h"
#include "model/codecs/compression/crc32.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt {
namespace {

/// Turns an error that concerns one tensor into its fault. Any other is thrown again, and ends the scan.
std::shared_ptr<const Finding> faultFrom(const Error& error)
{
    if (error.kind() == ErrorKind::Unsupported || error.kind() == ErrorKind::OverLimit)
        return std::make_shared<Finding>(Finding{.code = FindingCode::UnsupportedTensor, .message = error.what()});
    if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
        throw error;
    return std::make_shared<Finding>(Finding::from(error));
}

std::shared_ptr<const Finding> checksumFault(const Manifest& checkpoint, const Storage& storage)
{
    std::string message = "The values fail their " + std::string(nameOf(storage.crcKind)) +
                          " checksum: some bytes changed after they were saved.";
    if (checkpoint.composition() && storage.extent)
        message.insert(0, printable(checkpoint.shortNameOf(checkpoint.fileInfo(storage.extent->file).path)) + ": ");
    return std::make_shared<Finding>(
        Finding{.code = FindingCode::ChecksumMismatch, .message = std::move(message), .extent = storage.extent});
}

/// Whether so little of a storage lies around the values that it can be summed afterwards, on one thread.
bool fillsNearly(const TensorReader& values, const Storage& storage)
{
    const std::uint64_t rest = storage.bytes->size() - values.byteCount();
    return rest == 0 || (storage.bytes->seeksCheaply() && rest <= std::min(values.byteCount(), mebibyte));
}

/// From the checksum of the bytes in `range`, that of the whole storage.
std::uint32_t crcOfWhole(const Storage& storage, ByteRange range, std::uint32_t ofRange)
{
    const std::uint32_t before = crcOf(storage.crcKind, storage.bytes->read({0, range.offset}), 0);
    return crcOf(storage.crcKind, storage.bytes->read({range.end(), storage.bytes->size() - range.end()}),
                 joinCrcs(storage.crcKind, before, ofRange, range.size));
}

} // namespace

Batch::Batch(const Checkpoint& checkpoint, const ScanOptions& options, const Execution& execution,
             CheckedStorages& checked, std::function<void(std::uint64_t)> onRead)
    : m_checkpoint(checkpoint),
      m_options(options),
      m_execution(execution),
      m_checked(checked),
      m_onRead(std::move(onRead))
{
}

bool Batch::needsCheck(StorageId id) const
{
    // Decoding a compressed stream checks it, and the statistics decode it anyway. Without them it needs a pass.
    const Storage& storage = m_checkpoint.storage(id);
    return storage.isWhole() && !m_checked.contains(id) &&
           (storage.crc32 || (!m_options.statistics && !storage.bytes->seeksCheaply()));
}

CrcKind Batch::crcKindOf(const Pass& pass) const
{
    return m_checkpoint.storageInfo(*pass.storage).crcKind;
}

void Batch::addPass(Pass pass)
{
    if (pass.storage)
        m_checked[*pass.storage] = nullptr;
    for (const ElementRange& range : splitIntoChunks(pass.distinct.values))
        m_chunks.push_back({.pass = m_passes.size(), .range = range});
    m_passes.push_back(std::move(pass));
}

void Batch::planStorage(StorageId id)
{
    if (!needsCheck(id))
        return;
    const SharedBytes& bytes = m_checkpoint.storage(id).bytes;
    addPass({.distinct = {TensorReader(bytes, DType::UInt8, {bytes->size()})}, .storage = id});
}

void Batch::planTensor(TensorResult& result)
{
    const Tensor& tensor = m_checkpoint.tensor(result.id);
    try {
        if (m_options.statistics || tensor.sparsity) {
            Pass pass = {.distinct = TensorReader(m_checkpoint, result.id).distinctValues(), .result = &result};

            // Most tensors are their whole storage, and then one read serves the checksum too.
            const TensorReader& values = pass.distinct.values;
            if (needsCheck(tensor.view.storage) && values.isVerbatim() && !tensor.sparsity &&
                fillsNearly(values, m_checkpoint.storage(tensor.view.storage))) {
                pass.storage = tensor.view.storage;
                pass.offset = tensor.view.byteOffset;
            }
            addPass(std::move(pass));

            // Arrays with names are tensors themselves. These bytes have just been read, so they are still in memory.
            if (tensor.packing && !tensor.packing->hasNamedArrays())
                addPass({.distinct = {TensorReader(m_checkpoint, tensor.storedView())}, .ownerOfBlocks = &result});
        }
    } catch (const Error& error) {
        result.fault = faultFrom(error);
    }
}

void Batch::noteRead(std::uint64_t bytes)
{
    const std::scoped_lock lock(m_mutex);
    m_onRead(bytes);
}

bool Batch::triesBinsInFirstRead(const Pass& pass) const
{
    return pass.result && m_options.bins > 0 && pass.distinct.zeros == 0; // Implied zeros would widen the range.
}

void Batch::readChunk(Chunk& chunk)
{
    Pass& pass = m_passes[chunk.pass];
    const TensorReader& values = pass.distinct.values;
    // A wrong scale lifts a whole block of a packed tensor, which must count as one value to stand out.
    const bool isPacked = pass.result && m_checkpoint.tensor(pass.result->id).packing;
    const std::uint64_t stretch = isPacked ? std::max<std::uint64_t>(values.elementCount() / 64, 256) : 1;
    const bool wantsBins = triesBinsInFirstRead(pass);
    std::optional<PatternCounts> patterns;
    if (wantsBins && PatternCounts::suit(values.dtype(), values.elementCount()))
        patterns.emplace(values.dtype());
    try {
        forEachBlock(values, chunk.range, m_execution.stop, [&](ByteSpan block) {
            if (pass.result) {
                const Summary summary = Summary::of(values.dtype(), block);
                chunk.summary.merge(summary);
                if (m_options.kurtosis)
                    chunk.tails.add(values.dtype(), block);
                if (kindOf(values.dtype()) == DTypeKind::Float)
                    chunk.peaks.add(values.dtype(), block, summary, stretch);
                if (patterns) {
                    patterns->add(block);
                } else if (wantsBins && block.size() == values.byteCount() && summary.hasFinite()) {
                    startHistogram(*pass.result, summary).add(values.dtype(), block);
                    pass.hasBins = true;
                }
            }
            if (pass.ownerOfBlocks || (pass.result && !isPacked))
                chunk.zeroRuns.add(block);
            if (pass.storage)
                chunk.crc32 = crcOf(crcKindOf(pass), block, chunk.crc32);
        });
        if (patterns)
            addPatterns(pass, std::move(*patterns), chunk.summary);
    } catch (const Error& error) {
        chunk.fault = faultFrom(error);
    }
    noteRead(chunk.range.count * sizeOf(values.dtype()));
}

Histogram& Batch::startHistogram(TensorResult& result, const Summary& summary) const
{
    return result.histogram.emplace(Bins{summary.min(), summary.max(), m_options.bins});
}

/// The table goes as soon as the tensor's last chunk is in, so there are never more than threads.
void Batch::addPatterns(Pass& pass, PatternCounts patterns, const Summary& summary)
{
    std::unique_lock lock(m_mutex);
    if (pass.patterns)
        patterns.merge(*pass.patterns);
    pass.summaryOfPatterns.merge(summary);
    if (pass.summaryOfPatterns.count() < pass.distinct.values.elementCount()) {
        pass.patterns = std::move(patterns);
        return;
    }
    pass.patterns.reset();
    lock.unlock();
    if (pass.summaryOfPatterns.hasFinite()) {
        startHistogram(*pass.result, pass.summaryOfPatterns).add(patterns);
        pass.hasBins = true;
    }
}

void Batch::conclude(const Pass& pass, std::span<const Chunk> chunks)
{
    Summary summary;
    std::uint32_t crc32 = 0;
    std::shared_ptr<const Finding> fault;
    for (const Chunk& chunk : chunks) {
        summary.merge(chunk.summary);
        if (pass.storage)
            crc32 =
                joinCrcs(crcKindOf(pass), crc32, chunk.crc32, chunk.range.count * sizeOf(pass.distinct.values.dtype()));
        fault = fault ? fault : chunk.fault;
    }

    if (pass.storage) {
        const Storage& storage = m_checkpoint.storage(*pass.storage);
        if (!fault && pass.distinct.values.byteCount() < storage.bytes->size())
            crc32 = crcOfWhole(storage, {pass.offset, pass.distinct.values.byteCount()}, crc32);
        m_checked[*pass.storage] =
            !fault && storage.crc32.value_or(crc32) != crc32 ? checksumFault(m_checkpoint, storage) : fault;
    }
    if (pass.result) {
        pass.result->fault = fault;
        pass.result->summary = summary.expandedBy(pass.distinct);
    }
    TensorResult* result = pass.result ? pass.result : pass.ownerOfBlocks;
    try {
        if (result && !fault)
            findZeroRuns(*result, pass.distinct, chunks);
        if (pass.result && !fault)
            gatherEvidence(*result, chunks);
    } catch (const Error& error) {
        result->fault = faultFrom(error);
    }
}

void Batch::findZeroRuns(TensorResult& result, const DistinctValues& distinct, std::span<const Chunk> chunks) const
{
    // An unfinished download leaves zeros in the file itself, so decompressed or implied zeros are no evidence.
    const TensorReader& values = distinct.values;
    if (!values.isContiguous() || !values.seeksCheaply() || m_checkpoint.tensor(result.id).sparsity ||
        distinct.repeats > 1)
        return;
    ZeroRunFinder zeroRuns;
    for (const Chunk& chunk : chunks)
        zeroRuns.append(chunk.zeroRuns);
    result.zeroRuns = zeroRuns.conclude(values);
}

void Batch::gatherEvidence(TensorResult& result, std::span<const Chunk> chunks) const
{
    Peaks peaks;
    Tails tails;
    std::uint64_t elements = 0;
    for (const Chunk& chunk : chunks) {
        peaks.merge(chunk.peaks);
        tails.merge(chunk.tails);
        elements += chunk.range.count;
    }
    result.peaks = peaks.values();
    if (m_options.kurtosis && elements == result.summary->count()) // Repeated elements were read only once.
        result.tails = tails;

    if (result.summary->finite() == result.summary->count())
        return;
    result.nonFiniteLayout = nonFiniteLayoutOf(m_checkpoint, result.id, *result.summary, m_execution.stop);
    if (m_checkpoint.tensor(result.id).packing || m_checkpoint.packedWeightOf(result.id))
        result.firstNonFinite = findNonFinite({m_checkpoint, result.id}, 0, m_execution.stop);
}

void Batch::runPasses()
{
    parallelFor(m_chunks.size(), m_execution, [this](std::size_t i) { readChunk(m_chunks[i]); });
    for (std::size_t pass = 0; pass < m_passes.size(); ++pass)
        conclude(m_passes[pass], std::ranges::equal_range(m_chunks, pass, {}, &Chunk::pass));
}

/// The bins depend on min and max. Where neither one block nor a table of patterns held a tensor, this reads it a
/// second time, while it is still in the page cache.
void Batch::countBins()
{
    for (const Pass& pass : m_passes) {
        if (pass.result && !pass.result->summary)
            pass.result->histogram.reset();
        else if (pass.result && !pass.hasBins && pass.result->summary->hasFinite())
            startHistogram(*pass.result, *pass.result->summary);
    }
    parallelFor(m_chunks.size(), m_execution, [this](std::size_t i) {
        const Pass& pass = m_passes[m_chunks[i].pass];
        if (!pass.result || !pass.result->histogram || pass.hasBins)
            return;
        const TensorReader& values = pass.distinct.values;
        Histogram part(pass.result->histogram->bins);
        part.add(values, m_chunks[i].range, m_execution.stop);
        noteRead(m_chunks[i].range.count * sizeOf(values.dtype()));
        const std::scoped_lock lock(m_mutex);
        pass.result->histogram->merge(part);
    });
    for (const Pass& pass : m_passes) {
        if (pass.result && pass.result->histogram)
            pass.result->histogram->expandBy(pass.distinct);
    }
}

std::vector<TensorResult> Batch::read(std::span<const TensorId> tensors)
{
    std::vector<TensorResult> results(tensors.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        results[i].id = tensors[i];
        planTensor(results[i]);
    }
    for (const TensorId id : tensors) {
        for (const TensorView* view : m_checkpoint.tensor(id).viewsAndPieces())
            planStorage(view->storage);
    }
    runPasses();

    for (TensorResult& result : results) {
        for (const TensorView* view : m_checkpoint.tensor(result.id).viewsAndPieces()) {
            if (const auto checked = m_checked.find(view->storage); checked != m_checked.end() && checked->second)
                result.fault = checked->second;
        }
        if (result.fault)
            result.summary.reset();
    }
    if (m_options.bins > 0)
        countBins();
    return results;
}

std::vector<Finding> Batch::checkUnusedStorages()
{
    std::vector<bool> used(m_checkpoint.storageIds().size());
    for (const TensorId id : m_checkpoint.tensorIds()) {
        // A tensor that lacks some of its pieces is not read, so those that it has are checked here.
        const Tensor& tensor = m_checkpoint.tensor(id);
        for (const TensorView* view : tensor.status == TensorStatus::Ok ? tensor.viewsAndPieces() : tensor.views())
            used[indexOf(view->storage)] = true;
    }
    for (const StorageId id : m_checkpoint.storageIds()) {
        if (!used[indexOf(id)])
            planStorage(id);
    }
    runPasses();

    std::vector<Finding> findings;
    for (const Pass& pass : m_passes) {
        if (const std::shared_ptr<const Finding>& fault = m_checked[*pass.storage])
            findings.push_back(*fault);
    }
    return findings;
}

} // namespace ckpt

#include "model/gpu/verify/verify.h"

#include "model/core/totals.h"
#include "model/gpu/client/pipeline.h"

#include <algorithm>

namespace ckpt::gpu {
namespace {

bool overlap(const Extent& a, const Extent& b)
{
    return a.file == b.file && a.range.offset < b.range.end() && b.range.offset < a.range.end();
}

class Verifier {
public:
    Verifier(const Checkpoint& checkpoint, const Execution& execution)
        : m_checkpoint(checkpoint), m_execution(execution)
    {
    }

    Verification run(const VerifyRequest& request, const ProgressCallback& onProgress) &&
    {
        select(request.selection);
        explainMissingValues();
        m_result.bytesToLoad = bytesToLoad(m_checkpoint);
        std::optional<int> gpuCount;
        try {
            Worker worker(request.worker, m_execution.stop);
            gpuCount = static_cast<int>(worker.ask({Request::Kind::Count}).number);
            m_result.device = worker.ask({Request::Kind::Open, request.device}).device;
            stream(worker, onProgress);
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::Cancelled)
                throw;
            abandon(Failure::from(error));
        }
        m_result.mismatch = mismatchOf(m_checkpoint, gpuCount ? gpuCount : gpuCountOf({.failure = m_result.failure}));
        return std::move(m_result);
    }

private:
    TensorCheck& checkOf(TensorId id) { return *m_result.tensors[indexOf(id)]; }

    void select(std::span<const NodeId> selection)
    {
        m_result.tensors.resize(m_checkpoint.tensorIds().size());
        for (const NodeId top : selection) {
            for (const NodeId id : m_checkpoint.subtree(top)) {
                // A packed weight takes its arrays with it.
                if (m_checkpoint.node(id).kind == NodeKind::Tensor &&
                    (id == top || !m_checkpoint.packedWeightOf(m_checkpoint.tensorAt(id))))
                    m_result.tensors[indexOf(m_checkpoint.tensorAt(id))].emplace();
            }
        }
    }

    void noteFault(const Finding& finding)
    {
        if (finding.verdict() > (m_result.fileFault ? m_result.fileFault->verdict() : Verdict::DeviceTagged))
            m_result.fileFault = finding;
    }

    void explainMissingValues()
    {
        for (const Finding& finding : m_checkpoint.findings()) {
            noteFault(finding);
            for (const TensorId id : finding.tensors) {
                const TensorStatus status = m_checkpoint.tensor(id).status;
                if (!m_result.find(id) || status == TensorStatus::Ok || status != finding.tensorStatus())
                    continue;
                checkOf(id).reason =
                    (status == TensorStatus::PointerOnly ? "There is nothing to load. " : "") + finding.message;
            }
        }
    }

    /// The scan checks the file's checksums a batch ahead of the GPU, so the disk is read once.
    void stream(Worker& worker, const ProgressCallback& onProgress)
    {
        ScanResults unwanted; // Marked as already read, so that the scan skips them.
        std::uint64_t total = 0;
        for (const TensorId id : m_checkpoint.tensorIds()) {
            if (!m_result.find(id))
                unwanted.add({.tensors = {std::make_shared<TensorResult>(TensorResult{id})}});
            else if (const Tensor& tensor = m_checkpoint.tensor(id); tensor.status == TensorStatus::Ok)
                total += storedBytes(tensor);
        }
        Pipeline pipeline(worker, m_execution, [&](std::uint64_t done) {
            if (onProgress)
                onProgress({std::min(done, total), total});
        });

        Scan scan(m_checkpoint, {.statistics = false}, unwanted);
        ScanUpdate update;
        while (!update.isLast) {
            update = scan.next(m_execution);
            for (const SharedTensorResult& result : update.tensors) {
                if (result->fault)
                    reject(result->id, *result->fault);
                else
                    load(result->id, pipeline);
            }
        }
        pipeline.finish();
        m_checkpoint.throwIfChanged();
        m_result.transfer = pipeline.transfer();
        for (const Finding& finding : update.findings)
            rejectTensorsUnder(finding);
    }

    /// Sends what a framework would: the stored values, still packed, and any indices or scales.
    void load(TensorId id, Pipeline& pipeline)
    {
        std::vector<TensorReader> arrays;
        try {
            for (const TensorView* view : m_checkpoint.tensor(id).views())
                arrays.push_back(TensorReader(m_checkpoint, *view).distinctValues().values);
        } catch (const Error& error) {
            checkOf(id).reason = error.what();
            return;
        }
        for (const TensorReader& array : arrays) {
            const bool isFirst = &array == &arrays.front();
            const bool isLast = &array == &arrays.back();
            pipeline.add(array, [this, id, isFirst, isLast](const RoundTrip& each) {
                TensorCheck& check = checkOf(id);
                if (isFirst && !each.readError && !m_checkpoint.tensor(id).packing) // Codes are not weights.
                    check.figures = figuresOf(each.onDevice, m_checkpoint.tensor(id).dtype());
                if (check.reason.empty())
                    check.reason = each.fault();
                if (!check.reason.empty())
                    check.outcome = Outcome::Failed;
                else if (isLast)
                    check.outcome = Outcome::Passed;
            });
        }
    }

    void reject(TensorId id, const Finding& fault)
    {
        noteFault(fault);
        checkOf(id) = {fault.verdict() == Verdict::Corrupt ? Outcome::Failed : Outcome::NotChecked, fault.message};
    }

    /// A checksum over a whole member of an archive casts doubt on every tensor that may lie in it.
    void rejectTensorsUnder(const Finding& fault)
    {
        noteFault(fault);
        const auto mayLieUnder = [&](const TensorView* view) {
            const std::optional<Extent>& extent = m_checkpoint.storage(view->storage).extent;
            return !extent || !fault.extent || overlap(*extent, *fault.extent);
        };
        for (const TensorId id : m_checkpoint.tensorIds()) {
            if (m_result.find(id) && checkOf(id).outcome == Outcome::Passed &&
                std::ranges::any_of(m_checkpoint.tensor(id).views(), mayLieUnder))
                reject(id, fault);
        }
    }

    /// Nothing has passed until the last checksum has, and the file has proved unchanged.
    void abandon(const Failure& failure)
    {
        m_result.failure = failure;
        const bool wasStarted = m_result.device.has_value();
        for (std::optional<TensorCheck>& check : m_result.tensors) {
            if (check && check->reason.empty())
                check = {.reason = wasStarted ? "The verification did not finish." : "The GPU could not be used."};
        }
    }

    const Checkpoint& m_checkpoint;
    const Execution& m_execution;
    Verification m_result;
};

} // namespace

Verification verify(const Checkpoint& checkpoint, const VerifyRequest& request, const Execution& execution,
                    const ProgressCallback& onProgress)
{
    return Verifier(checkpoint, execution).run(request, onProgress);
}

} // namespace ckpt::gpu

#include "model/analysis/scan/scan_results.h"

namespace ckpt {

void ScanResults::add(ScanUpdate update)
{
    for (TensorResult& result : update.tensors) {
        const std::size_t index = indexOf(result.id);
        m_tensors.resize(std::max(m_tensors.size(), index + 1));
        m_tensors[index] = std::make_shared<const TensorResult>(std::move(result));
    }
    m_findings.insert(m_findings.end(), update.findings.begin(), update.findings.end());
    m_complete = m_complete || update.isLast;
}

const TensorResult* ScanResults::find(TensorId id) const
{
    return indexOf(id) < m_tensors.size() ? m_tensors[indexOf(id)].get() : nullptr;
}

const Summary* ScanResults::summaryOf(TensorId id) const
{
    const TensorResult* result = find(id);
    return result && result->summary ? &*result->summary : nullptr;
}

TensorStatus ScanResults::statusOf(const Checkpoint& checkpoint, TensorId id) const
{
    const TensorResult* result = find(id);
    return result && result->fault ? result->fault->tensorStatus() : checkpoint.tensor(id).status;
}

} // namespace ckpt

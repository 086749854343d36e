#include "model/items/tree/row_findings.h"

#include "model/items/common/display_text.h"

#include <algorithm>

namespace ckpt {
namespace {

/// A device has its own column, and would put a warning on every row.
bool marksRows(const Finding& finding)
{
    return finding.code != FindingCode::DeviceTagged && (finding.node || !finding.tensors.empty());
}

} // namespace

QString RowFindings::Worst::word() const
{
    const TensorStatus status = Finding{.code = code}.tensorStatus();
    return status == TensorStatus::Ok ? toQString(nameOf(code)) : wordFor(status);
}

RowFindings::RowFindings(const Outline& outline, const Diagnosis& diagnosis)
{
    if (std::ranges::none_of(diagnosis.findings, marksRows))
        return;
    m_tensors.resize(outline.checkpoint().tensorIds().size());
    for (std::uint32_t place = 0; place < diagnosis.findings.size(); ++place) {
        const Finding& finding = diagnosis.findings[place];
        if (!marksRows(finding))
            continue;
        const Worst worst = {toneOf(finding.severity()), finding.code, place};
        for (const TensorId id : finding.tensors)
            m_tensors[indexOf(id)] = std::ranges::max(m_tensors[indexOf(id)], worst, {}, &Worst::tone);
    }
    m_errors = count(Tone::Bad, outline, diagnosis);
    m_warnings = count(Tone::Warning, outline, diagnosis);
}

std::vector<std::uint64_t> RowFindings::count(Tone tone, const Outline& outline, const Diagnosis& diagnosis) const
{
    auto counts = outline.rollUp([&](TensorId id) { return m_tensors[indexOf(id)].tone == tone ? 1 : 0; });
    for (const Finding& finding : diagnosis.findings) {
        if (!marksRows(finding) || !finding.tensors.empty() || toneOf(finding.severity()) != tone)
            continue;
        for (RowId id = outline.rowOf(*finding.node); id != rootRow; id = outline.row(id).parent)
            ++counts[indexOf(id)];
    }
    return counts;
}

std::optional<RowFindings::Worst> RowFindings::of(TensorId id) const
{
    if (m_tensors.empty() || m_tensors[indexOf(id)].tone == Tone::Neutral)
        return std::nullopt;
    return m_tensors[indexOf(id)];
}

RowFindings::Tally RowFindings::at(RowId id) const
{
    if (m_errors.empty())
        return {};
    if (const std::uint64_t errors = m_errors[indexOf(id)])
        return {Tone::Bad, errors};
    const std::uint64_t warnings = m_warnings[indexOf(id)];
    return {warnings > 0 ? Tone::Warning : Tone::Neutral, warnings};
}

} // namespace ckpt

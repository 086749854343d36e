#include "model/analysis/scan/diagnosis.h"

#include "model/analysis/scan/headline.h"
#include "model/core/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

namespace ckpt {
namespace {

/// Gathers tensors with one cause into one finding.
class Findings {
public:
    explicit Findings(std::span<const Finding> known)
    {
        for (const Finding& finding : known)
            add(finding);
    }

    Finding& add(const Finding& cause)
    {
        const auto [entry, isNew] = m_byCause.try_emplace({cause.code, cause.message}, m_findings.size());
        if (isNew)
            m_findings.push_back(cause);
        Finding& finding = m_findings[entry->second];
        if (finding.remedy.empty() && !finding.excused)
            finding.remedy = usualRemedy(finding.code);
        return finding;
    }

    void add(const Finding& cause, TensorId tensor) { add(cause).tensors.push_back(tensor); }

    std::vector<Finding> worstFirst() &&
    {
        std::ranges::stable_sort(m_findings, std::greater(),
                                 [](const Finding& each) { return std::pair(each.verdict(), each.severity()); });
        return std::move(m_findings);
    }

private:
    std::vector<Finding> m_findings;
    std::map<std::pair<FindingCode, std::string>, std::size_t> m_byCause;
};

std::vector<bool> findIgnored(const Checkpoint& checkpoint, std::span<const std::string> globs)
{
    std::vector<bool> tensors(checkpoint.tensorIds().size());
    if (globs.empty())
        return tensors;
    std::vector<bool> nodes(checkpoint.nodeIds().size());
    for (const NodeId id : checkpoint.nodeIds()) {
        // An IdDict's paths have brackets, which a glob would take for a set of letters.
        const std::string path = checkpoint.pathOf(id);
        const auto matches = [&](const std::string& glob) {
            return glob == path || ::fnmatch(glob.c_str(), path.c_str(), 0) == 0;
        };
        const Node& node = checkpoint.node(id);
        nodes[indexOf(id)] = nodes[indexOf(node.parent)] || std::ranges::any_of(globs, matches);
        if (nodes[indexOf(id)] && node.kind == NodeKind::Tensor)
            tensors[indexOf(checkpoint.tensorAt(id))] = true;
    }
    return tensors;
}

Finding note(FindingCode code, std::string message)
{
    return {.code = code, .message = std::move(message), .excused = true};
}

Finding judgeNonFinite(const Summary& summary)
{
    if (summary.count() == 1 && summary.inf() == 1)
        return note(FindingCode::NonFinite, "A lone infinite number, which is how a best score usually starts.");
    if (summary.zeros() > 0 && summary.zeros() + summary.negativeInf() == summary.count())
        return note(FindingCode::NonFinite, "Only 0 and -Inf, as in an attention mask.");
    return {.code = FindingCode::NonFinite,
            .message = summary.nan() > 0 ? "Some values are NaN." : "Some values are infinite.",
            .remedy = "Training probably diverged or overflowed before this save. Resume from an earlier checkpoint, "
                      "with a lower learning rate, gradient clipping or a wider dtype."};
}

/// Biases, counters and masks are often zero by design. A matrix of floats seldom is.
bool isAllZeroMatrix(const Tensor& tensor, const Summary& summary)
{
    const auto longAxes = std::ranges::count_if(tensor.shape(), [](std::uint64_t length) { return length > 1; });
    return longAxes >= 2 && !isInteger(tensor.dtype()) && summary.count() > 0 && summary.zeros() == summary.count();
}

std::optional<Finding> judgeValues(const Tensor& tensor, const Summary& summary, bool isIgnored)
{
    if (summary.finite() < summary.count())
        return isIgnored ? note(FindingCode::NonFinite, "NaN or Inf, ignored on request.") : judgeNonFinite(summary);
    if (!isAllZeroMatrix(tensor, summary))
        return std::nullopt;
    if (isIgnored)
        return note(FindingCode::AllZero, "Every value is zero, ignored on request.");
    return Finding{.code = FindingCode::AllZero,
                   .message = "Every value of this matrix is zero.",
                   .remedy = "That is normal for a fresh adapter, gradient or optimiser state. In a trained weight it "
                             "means that the layer never learned, or that its bytes were never written."};
}

void addDevices(const Checkpoint& checkpoint, Findings& findings)
{
    std::map<Placement, std::vector<TensorId>> tensors;
    for (const TensorId id : checkpoint.tensorIds())
        tensors[checkpoint.placementOf(id)].push_back(id);
    for (const Placement& device : checkpoint.devices()) {
        std::vector<TensorId>& placed = tensors[device];
        const bool isOnTensors = !placed.empty();
        // For a tensor with no values, the device is the least of its troubles, and no export would help.
        std::erase_if(placed, [&](TensorId id) { return checkpoint.tensor(id).status == TensorStatus::PointerOnly; });
        if (isOnTensors && placed.empty())
            continue;
        const std::string name = device.toString();
        findings.add({.code = FindingCode::DeviceTagged,
                      .message = isOnTensors ? "Saved on " + name + ", so loading asks for that device."
                                             : "An object that is not a tensor names the device " + name + ".",
                      .remedy = "Export to the CPU to get a file that loads on any machine.",
                      .tensors = std::move(placed)});
    }
}

} // namespace

Diagnosis diagnose(const Checkpoint& checkpoint, const ScanResults& results, std::span<const std::string> ignored)
{
    Findings findings(checkpoint.findings());
    for (const Finding& finding : results.findings())
        findings.add(finding);

    const std::vector<bool> isIgnored = findIgnored(checkpoint, ignored);
    std::uint64_t readable = 0;
    std::uint64_t unread = 0;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        if (tensor.status != TensorStatus::Ok)
            continue;
        ++readable;
        const TensorResult* result = results.find(id);
        if (result && result->fault)
            findings.add(*result->fault, id);
        else if (!result || !result->summary)
            ++unread;
        else if (const std::optional<Finding> finding = judgeValues(tensor, *result->summary, isIgnored[indexOf(id)]))
            findings.add(*finding, id);
    }

    addDevices(checkpoint, findings);
    if (unread > 0)
        findings.add({.code = FindingCode::NotScanned,
                      .message = "The values of " + counted(unread, "tensor") + " have not been read."});
    else if (!results.isComplete())
        findings.add({.code = FindingCode::NotScanned, .message = "The values have not all been checked."});
    if (readable > 0 && !checkpoint.format().checksumsValues)
        findings.add({.code = FindingCode::NoChecksum,
                      .message = "This file has no checksum for its values, so a changed bit would go unnoticed.",
                      .remedy = "If in doubt, compare it with another copy."});

    Diagnosis diagnosis = {.findings = std::move(findings).worstFirst()};
    diagnosis.verdict = diagnosis.findings.empty() ? Verdict::Healthy : diagnosis.findings.front().verdict();
    diagnosis.headline = headlineOf(checkpoint, results, diagnosis);
    return diagnosis;
}

} // namespace ckpt

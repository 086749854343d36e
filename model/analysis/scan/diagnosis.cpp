#include "model/analysis/scan/diagnosis.h"

#include "model/analysis/scan/headline.h"
#include "model/analysis/scan/remedies.h"
#include "model/analysis/scan/rules/rules.h"
#include "model/core/text.h"
#include "model/io/glob.h"

#include <algorithm>
#include <map>

namespace ckpt {
namespace {

/// The entries that the user's globs match.
struct IgnoredEntries {
    IgnoredEntries(const Manifest& checkpoint, std::span<const std::string> globs)
        : nodes(checkpoint.nodeIds().size()), tensors(checkpoint.tensorIds().size())
    {
        if (globs.empty())
            return;
        for (const NodeId id : checkpoint.nodeIds()) {
            const std::string path = checkpoint.pathOf(id);
            const std::string key = checkpoint.pathOf(id, checkpoint.weightsNode()); // As the file of weights has it.
            const auto matches = [&](const std::string& glob) {
                return matchesGlob(glob, path) || matchesGlob(glob, key);
            };
            const Node& node = checkpoint.node(id);
            nodes[indexOf(id)] = nodes[indexOf(node.parent)] || std::ranges::any_of(globs, matches);
            if (nodes[indexOf(id)] && node.kind == NodeKind::Tensor)
                tensors[indexOf(checkpoint.tensorAt(id))] = true;
        }
    }

    /// Whether a finding is about values, and only about ignored ones.
    bool excuses(const Finding& finding) const
    {
        const bool isAboutValues = finding.doubtsValues() || finding.code == FindingCode::AllZero;
        if (!isAboutValues || finding.tensors.empty())
            return isAboutValues && nodes[indexOf(finding.node.value_or(rootNode))];
        return std::ranges::all_of(finding.tensors, [this](TensorId id) { return tensors[indexOf(id)]; });
    }

    std::vector<bool> nodes;
    std::vector<bool> tensors;
};

/// Gathers tensors with one cause into one finding.
class FindingList {
public:
    explicit FindingList(const IgnoredEntries& ignored) : m_ignored(ignored) {}

    void add(Finding finding)
    {
        if (m_ignored.excuses(finding)) {
            finding.message += " It is ignored on request.";
            finding.remedy.clear();
            finding.excused = true;
        } else if (finding.remedy.empty() && !finding.excused) {
            finding.remedy = usualRemedy(finding.code);
        }
        const auto [entry, isNew] =
            m_byCause.try_emplace({finding.code, finding.message, finding.node}, m_findings.size());
        if (isNew) {
            m_findings.push_back(std::move(finding));
            return;
        }
        std::vector<TensorId>& tensors = m_findings[entry->second].tensors;
        tensors.insert(tensors.end(), finding.tensors.begin(), finding.tensors.end());
    }

    void add(std::optional<Finding> cause, TensorId tensor)
    {
        if (!cause)
            return;
        cause->tensors = {tensor};
        add(std::move(*cause));
    }

    std::vector<Finding> worstFirst() &&
    {
        std::ranges::stable_sort(m_findings, std::greater(),
                                 [](const Finding& each) { return std::pair(each.verdict(), each.severity()); });
        return std::move(m_findings);
    }

private:
    const IgnoredEntries& m_ignored;
    std::vector<Finding> m_findings;
    std::map<std::tuple<FindingCode, std::string, std::optional<NodeId>>, std::size_t> m_byCause;
};

/// Biases, counters and masks are often zero by design. A matrix of floats seldom is.
std::optional<Finding> judgeAllZero(const Tensor& tensor, const Summary& summary)
{
    if (!isMatrix(tensor.shape()) || isInteger(tensor.dtype()) || !rules::isAllZero(summary))
        return std::nullopt;
    return Finding{.code = FindingCode::AllZero,
                   .message = "Every value of this matrix is zero.",
                   .remedy = "That is normal for a fresh adapter, gradient or optimiser state. In a trained weight it "
                             "means that the layer never learned, or that its bytes were never written."};
}

/// Returns, by tensor, whether these findings explain its zeros.
std::vector<bool> addFindingsOfWhole(const rules::Evidence& evidence, FindingList& findings)
{
    std::vector<bool> isExplained(evidence.checkpoint.tensorIds().size());
    const auto isUnsound = [](const Finding& finding) { return finding.verdict() >= Verdict::Corrupt; };
    if (!evidence.results.isComplete())
        return isExplained;
    std::vector<Finding> found = rules::judgeZeroRuns(evidence);
    if (found.empty() && std::ranges::none_of(evidence.checkpoint.findings(), isUnsound)) {
        if (std::optional<Finding> adapter = rules::judgeAdapter(evidence))
            found.push_back(std::move(*adapter));
    }
    for (Finding& finding : found) {
        for (const TensorId id : finding.tensors)
            isExplained[indexOf(id)] = true;
        if (finding.code == FindingCode::ZeroRun && evidence.results.confirmsDigestsOf(evidence.checkpoint))
            finding.remedy = "Its SHA-256 is the known one, so the original has these zeros too. Tell its publisher.";
        findings.add(std::move(finding));
    }
    return isExplained;
}

/// Returns how many tensors are still to be read.
std::uint64_t addFindingsOfValues(const rules::Evidence& evidence, FindingList& findings)
{
    const Manifest& checkpoint = evidence.checkpoint;
    const std::vector<bool> hasExplainedZeros = addFindingsOfWhole(evidence, findings);
    std::uint64_t unread = 0;
    for (const TensorId id : checkpoint.tensorIds()) {
        const TensorResult* result = evidence.results.find(id);
        if (result && result->fault) {
            findings.add(*result->fault, id);
        } else if (!result || !result->summary) {
            unread += checkpoint.tensor(id).status == TensorStatus::Ok ? 1 : 0;
        } else if (!checkpoint.packedWeightOf(id)) { // Codes and scales are judged by the weight that they give.
            // Beside NaN, a huge value is only more of the same divergence.
            const std::optional<Finding> nonFinite = rules::judgeNonFinite(evidence, id);
            findings.add(nonFinite, id);
            if (!nonFinite || nonFinite->excused)
                findings.add(rules::judgeOutliers(evidence, id), id);
            if (!hasExplainedZeros[indexOf(id)])
                findings.add(judgeAllZero(checkpoint.tensor(id), *result->summary), id);
        }
    }
    for (const NodeId id : checkpoint.nodeIds()) {
        if (checkpoint.node(id).kind != NodeKind::Value)
            continue;
        if (std::optional<Finding> finding = rules::judgeList(evidence, id))
            findings.add(std::move(*finding));
    }
    return unread;
}

bool hasValues(const Manifest& checkpoint)
{
    bool found = false;
    for (const TensorId id : checkpoint.tensorIds())
        found = found || checkpoint.tensor(id).status == TensorStatus::Ok;
    return found;
}

void addDevices(const Manifest& checkpoint, FindingList& findings)
{
    if (checkpoint.devices().empty())
        return;
    std::map<Placement, std::vector<TensorId>> tensors;
    for (const TensorId id : checkpoint.tensorIds())
        tensors[checkpoint.placementOf(id)].push_back(id);
    for (const Placement& device : checkpoint.devices()) {
        std::vector<TensorId>& placed = tensors[device];
        const bool isOnTensors = !placed.empty();
        // Moving a tensor that has no values would not make it load, so its device is not reported.
        std::erase_if(placed, [&](TensorId id) { return checkpoint.tensor(id).status == TensorStatus::PointerOnly; });
        if (isOnTensors && placed.empty())
            continue;
        const std::string name = device.toString();
        findings.add({.code = FindingCode::DeviceTagged,
                      .message = isOnTensors ? "Saved on " + name + ", so loading asks for that device."
                                             : "An object that is not a tensor names the device " + name + ".",
                      .remedy = "Export to the CPU to get a file that loads on any machine.",
                      .tensors = std::move(placed),
                      .cure = Cure::PlainExport});
    }
}

void judgeUses(const Manifest& checkpoint, Diagnosis& diagnosis)
{
    if (!checkpoint.composition() || diagnosis.verdict == Verdict::Unsupported)
        return;
    diagnosis.weightsLoad = std::ranges::none_of(diagnosis.findings, [&](const Finding& finding) {
        const bool stopsLoader =
            finding.code == FindingCode::ConfigMismatch || finding.code == FindingCode::WillNotLoad;
        return (stopsLoader || finding.verdict() >= Verdict::PointerOnly) &&
               !checkpoint.concernsOnlyTrainingState(finding);
    });
    diagnosis.canResume = *diagnosis.weightsLoad && checkpoint.composition()->hasOptimizer &&
                          diagnosis.verdict < Verdict::NonFinite && !diagnosis.find(FindingCode::MixedSaves) &&
                          !diagnosis.find(FindingCode::ReplicasDiffer);
}

} // namespace

const Finding* Diagnosis::find(FindingCode code) const
{
    const auto found = std::ranges::find_if(
        findings, [&](const Finding& finding) { return finding.code == code && !finding.excused; });
    return found == findings.end() ? nullptr : &*found;
}

const Remedy* Diagnosis::cure() const
{
    const auto found = std::ranges::find_if(remedies, [](const Remedy& remedy) { return !remedy.target.empty(); });
    return found == remedies.end() ? nullptr : &*found;
}

Diagnosis diagnose(const Manifest& checkpoint, const ScanResults& results, std::span<const std::string> globs)
{
    const IgnoredEntries ignored(checkpoint, globs);
    FindingList findings(ignored);
    for (const std::span<const Finding> known : {checkpoint.findings(), results.findings()}) {
        for (const Finding& finding : known)
            findings.add(finding);
    }

    Diagnosis diagnosis = {.roles = Roles(checkpoint),
                           .hasWrongDigest = std::ranges::any_of(results.digests(), &FileDigest::isWrong)};
    const std::uint64_t unread = addFindingsOfValues({checkpoint, results, diagnosis.roles, ignored.tensors}, findings);
    addDevices(checkpoint, findings);
    if (unread > 0)
        findings.add({.code = FindingCode::NotScanned,
                      .message = "The values of " + counted(unread, "tensor") + " have not been read."});
    else if (!results.isComplete())
        findings.add({.code = FindingCode::NotScanned, .message = "The values have not all been checked."});
    if (hasValues(checkpoint) && !checkpoint.format().checksumsValues && !results.confirmsDigestsOf(checkpoint) &&
        !diagnosis.hasWrongDigest)
        findings.add({.code = FindingCode::NoChecksum,
                      .message = std::string(checkpoint.composition() ? "A file here" : "This file") +
                                 " has no checksum for its values, so a changed bit would go unnoticed.",
                      .remedy = "If in doubt, compare it with another copy."});

    diagnosis.findings = std::move(findings).worstFirst();
    diagnosis.verdict = diagnosis.findings.empty() ? Verdict::Healthy : diagnosis.findings.front().verdict();
    judgeUses(checkpoint, diagnosis);
    diagnosis.headline = headlineOf(checkpoint, results, diagnosis);
    diagnosis.remedies = remediesFor(checkpoint, diagnosis);
    return diagnosis;
}

} // namespace ckpt

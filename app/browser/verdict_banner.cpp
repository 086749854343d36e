#include "app/browser/verdict_banner.h"

#include "app/browser/actions.h"
#include "model/export/cure.h"
#include "model/items/common/display_text.h"

#include <algorithm>

namespace ckpt {
namespace {

/// A verdict that is not bad news must not hide a warning.
const Finding* sideWarning(const Diagnosis& diagnosis)
{
    const auto warning = std::ranges::find_if(diagnosis.findings, [](const Finding& finding) {
        return finding.verdict() == Verdict::Healthy && finding.severity() == Severity::Warning &&
               finding.code != FindingCode::WillNotLoad;
    });
    return diagnosis.verdict <= Verdict::DeviceTagged && warning != diagnosis.findings.end() ? &*warning : nullptr;
}

Tone toneOf(const Diagnosis& diagnosis)
{
    const bool onlyFailsToLoad = diagnosis.verdict == Verdict::Healthy && diagnosis.find(FindingCode::WillNotLoad);
    return onlyFailsToLoad ? Tone::Warning : toneOf(diagnosis.verdict);
}

QString detailOf(const Document& document)
{
    const Diagnosis& diagnosis = document.diagnosis();
    QStringList sentences;
    const Finding* refusal =
        diagnosis.verdict <= Verdict::DeviceTagged ? diagnosis.find(FindingCode::WillNotLoad) : nullptr;
    if (refusal)
        sentences << toQString(refusal->message);
    else if (diagnosis.verdict != Verdict::Healthy && !diagnosis.findings.empty())
        sentences << toQString(diagnosis.findings.front().remedy);
    const std::span<const FileDigest> digests = document.results().digests();
    if (document.isDigestWanted() && !digests.empty() && !diagnosis.find(FindingCode::ChecksumMismatch))
        sentences << VerdictBanner::tr("Its SHA-256 is %1.").arg(toQString(digests.front().sha256));
    if (const Finding* warning = sideWarning(diagnosis)) {
        const QString place = warning->tensors.empty()
                                  ? VerdictBanner::tr("Warning")
                                  : countedText(warning->tensors.size(), VerdictBanner::tr("A warning on %1 tensor"),
                                                VerdictBanner::tr("A warning on %1 tensors"));
        sentences << VerdictBanner::tr("%1: %2").arg(place, toQString(warning->message));
    }
    return sentences.join(u' ');
}

} // namespace

const Finding* findingWithSnippet(const Diagnosis& diagnosis)
{
    const auto found = std::ranges::find_if(diagnosis.findings, [&](const Finding& finding) {
        return finding.verdict() == diagnosis.verdict && !finding.snippet.empty();
    });
    return found == diagnosis.findings.end() ? nullptr : &*found;
}

std::optional<NodeId> placeOfEvidence(const Checkpoint& checkpoint, const Diagnosis& diagnosis)
{
    for (const Finding& finding : diagnosis.findings) {
        const bool counts = finding.verdict() == Verdict::Suspect || finding.verdict() == Verdict::NonFinite;
        if (counts && (finding.node || !finding.tensors.empty()))
            return finding.node ? finding.node : checkpoint.tensor(finding.tensors.front()).mainName;
    }
    return std::nullopt;
}

std::optional<TensorId> firstNonFinite(const Diagnosis& diagnosis)
{
    std::optional<TensorId> first;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.verdict() == Verdict::NonFinite && !finding.tensors.empty())
            first = std::min(first.value_or(finding.tensors.front()), finding.tensors.front());
    }
    return first;
}

VerdictBanner::VerdictBanner(const OpenFile& file, const Actions& actions, QWidget* parent)
    : Banner(Weight::Verdict, parent), m_document(file.document()), m_actions(actions)
{
    connect(&file, &OpenFile::diagnosed, this, &VerdictBanner::refresh);
    connect(&file, &OpenFile::stateChanged, this, &VerdictBanner::refresh);
    refresh();
}

void VerdictBanner::refresh()
{
    const Diagnosis& diagnosis = m_document.diagnosis();
    if (m_document.state() == Document::State::Opening) {
        setMessage(Tone::Neutral, tr("Opening %1…").arg(displayFileName(m_document.path())));
        setButtons({});
    } else if (m_document.state() == Document::State::ChangedOnDisk) {
        setMessage(Tone::Warning, tr("This file has changed on disk."),
                   tr("What is shown is the file as it was. Reload it once its writer has finished."));
        setButtons({m_actions.reload});
    } else {
        setMessage(toneOf(diagnosis), toQString(diagnosis.headline), detailOf(m_document));
        setButtons(remedies());
    }
    emit changed();
}

QList<QAction*> VerdictBanner::remedies() const
{
    const Checkpoint& checkpoint = *m_document.checkpoint();
    const Diagnosis& diagnosis = m_document.diagnosis();
    QList<QAction*> remedies;
    if (diagnosis.verdict == Verdict::NonFinite && firstNonFinite(diagnosis))
        remedies << m_actions.goToNonFinite;
    else if (diagnosis.verdict != Verdict::PointerOnly && placeOfEvidence(checkpoint, diagnosis))
        remedies << m_actions.goToEvidence;
    if (diagnosis.verdict == Verdict::Unchecked && m_document.state() == Document::State::Stopped)
        remedies << m_actions.resumeScan;

    const std::optional<CuringExport> cure = cureFor(checkpoint, diagnosis);
    if (cure && cure->weightsOnly && !cure->needsDonor)
        remedies << m_actions.exportWeightsOnly;
    else if (diagnosis.verdict == Verdict::DeviceTagged)
        remedies << m_actions.exportToCpu;
    else if (cure && !cure->needsDonor && diagnosis.verdict != Verdict::Unchecked)
        remedies << m_actions.exportWithOptions;

    if (findingWithSnippet(diagnosis))
        remedies << m_actions.showRemedy;
    const bool losesEntries =
        checkpoint.tensorIds().size() > 0 && !diagnosis.hasWrongDigest && (!cure || cure->needsDonor);
    if (diagnosis.verdict == Verdict::Corrupt && losesEntries)
        remedies << m_actions.exportSurvivors << m_actions.fillFromDonor;
    else if (diagnosis.verdict == Verdict::PointerOnly || (cure && cure->needsDonor))
        remedies << m_actions.fillFromDonor;
    return remedies;
}

} // namespace ckpt

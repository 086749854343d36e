#include "app/browser/verdict_banner.h"

#include "app/browser/actions.h"
#include "model/items/common/display_text.h"

#include <algorithm>

namespace ckpt {
namespace {

/// A verdict that is not bad news must not hide a warning, least of all that a pickle can run commands.
const Finding* sideWarning(const Diagnosis& diagnosis)
{
    const Finding* warning = nullptr;
    for (const Finding& finding : diagnosis.findings) {
        const bool isWarning = finding.verdict() == Verdict::Healthy && finding.severity() == Severity::Warning;
        if (isWarning && (!warning || finding.code == FindingCode::DangerousImport))
            warning = &finding;
    }
    return diagnosis.verdict <= Verdict::DeviceTagged ? warning : nullptr;
}

Tone toneOf(const Diagnosis& diagnosis)
{
    const Finding* warning = sideWarning(diagnosis);
    return warning && warning->code == FindingCode::DangerousImport ? Tone::Warning : toneOf(diagnosis.verdict);
}

QString detailOf(const Diagnosis& diagnosis)
{
    QStringList sentences;
    if (diagnosis.verdict != Verdict::Healthy && !diagnosis.findings.empty())
        sentences << toQString(diagnosis.findings.front().remedy);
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
        setMessage(toneOf(diagnosis), toQString(diagnosis.headline), detailOf(diagnosis));
        setButtons(remedies());
    }
    emit changed();
}

QList<QAction*> VerdictBanner::remedies() const
{
    const Diagnosis& diagnosis = m_document.diagnosis();
    const bool hasTensors = m_document.checkpoint()->tensorIds().size() > 0;
    QList<QAction*> remedies;
    if (findingWithSnippet(diagnosis))
        remedies << m_actions.showRemedy;
    switch (diagnosis.verdict) {
    case Verdict::Corrupt:
        if (hasTensors)
            remedies << m_actions.exportSurvivors << m_actions.fillFromDonor;
        break;
    case Verdict::PointerOnly: remedies << m_actions.fillFromDonor; break;
    case Verdict::NonFinite: remedies.prepend(m_actions.goToNonFinite); break;
    case Verdict::DeviceTagged: remedies.prepend(m_actions.exportToCpu); break;
    case Verdict::Unchecked:
        if (m_document.state() == Document::State::Stopped)
            remedies << m_actions.resumeScan;
        break;
    case Verdict::Suspect:
    case Verdict::Unsupported:
    case Verdict::Healthy: break;
    }
    return remedies;
}

} // namespace ckpt

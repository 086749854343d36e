#include "model/items/findings/findings_model.h"

#include "model/items/common/display_text.h"

#include <algorithm>
#include <map>

namespace ckpt {
namespace {

QString labelOf(FindingCode code, std::uint64_t tensors)
{
    return tensors > 0 ? exactCountText(tensors) + u' ' + toQString(nameOf(code)) : toQString(nameOf(code));
}

bool isSame(const Finding& a, const Finding& b)
{
    return a.code == b.code && a.message == b.message && a.tensors == b.tensors;
}

} // namespace

FindingsModel::FindingsModel(const Document& document, QObject* parent)
    : QAbstractListModel(parent), m_document(document)
{
    connect(&document, &Document::diagnosed, this, &FindingsModel::update);
    connect(&document, &Document::stateChanged, this, &FindingsModel::update);
    update();
}

void FindingsModel::update()
{
    // While a scan runs, its progress bar says what is left.
    const bool isBusy =
        m_document.state() == Document::State::Scanning || m_document.state() == Document::State::Opening;
    std::vector<Finding> findings = m_document.diagnosis().findings;
    std::erase_if(findings, [&](const Finding& finding) { return isBusy && finding.code == FindingCode::NotScanned; });
    if (m_checkpoint == m_document.manifest() && std::ranges::equal(findings, m_findings, isSame))
        return;
    beginResetModel();
    m_checkpoint = m_document.manifest();
    m_findings = std::move(findings);
    endResetModel();
}

std::vector<FindingsModel::Kind> FindingsModel::kinds() const
{
    std::vector<Kind> kinds;
    std::map<FindingCode, std::uint64_t> tensors;
    for (int row = 0; row < rowCount(); ++row) {
        const Finding& finding = findingAt(row);
        if (finding.severity() == Severity::Note)
            continue;
        if (!tensors.contains(finding.code))
            kinds.push_back({toneOf(finding.severity()), {}, row});
        tensors[finding.code] += finding.tensors.size();
    }
    for (Kind& kind : kinds)
        kind.text = labelOf(findingAt(kind.firstRow).code, tensors[findingAt(kind.firstRow).code]);
    return kinds;
}

int FindingsModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_findings.size());
}

QVariant FindingsModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const Finding& finding = findingAt(index.row());
    const QString label = labelOf(finding.code, finding.tensors.size());
    switch (role) {
    case Qt::DisplayRole: return label;
    case Qt::ToolTipRole: return plainToolTip(toQString(finding.message));
    case Qt::AccessibleTextRole:
        return QStringLiteral("%1: %2. %3").arg(wordFor(finding.severity()), label, toQString(finding.message));
    case ToneRole: return QVariant::fromValue(toneOf(finding.severity()));
    default: return {};
    }
}

} // namespace ckpt

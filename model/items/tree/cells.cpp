#include "model/items/tree/cells.h"

#include "model/items/common/display_text.h"

#include <algorithm>

namespace ckpt {
namespace {

/// A saved configuration can be megabytes of text, and so can a name.
QString startOf(std::string_view text)
{
    constexpr std::size_t longest = 600;
    return text.size() > longest ? displayName(text.substr(0, longest)) + u'…' : displayName(text);
}

/// Only weights are parameters. It takes the count as %1.
QString unitOf(Section section, std::uint64_t count)
{
    if (section == Section::Weights)
        return count == 1 ? Cells::tr("%1 parameter") : Cells::tr("%1 parameters");
    return count == 1 ? Cells::tr("%1 value") : Cells::tr("%1 values");
}

Cell totalsText(const Totals& totals, Section section)
{
    const QString tensors = countedText(totals.tensors, Cells::tr("%1 tensor"), Cells::tr("%1 tensors"));
    const QString unit = unitOf(section, totals.elements);
    return {QStringLiteral("%1 · %2 · %3").arg(tensors, unit.arg(countText(totals.elements)), sizeText(totals.bytes)),
            QStringLiteral("%1\n%2\n%3")
                .arg(tensors, unit.arg(exactCountText(totals.elements)), exactSizeText(totals.bytes))};
}

} // namespace

Cells::Cells(const TreeFacts& facts, const Diagnosis& diagnosis, bool isFlat)
    : m_facts(facts), m_checkpoint(facts.outline.checkpoint()), m_diagnosis(diagnosis), m_isFlat(isFlat)
{
}

Cell Cells::heading(TreeColumn column)
{
    switch (column) {
    case TreeColumn::Name: return {tr("Name")};
    case TreeColumn::Status: return {tr("Status"), tr("For a group, how many of its tensors have a finding")};
    case TreeColumn::Verified: return {tr("On GPU"), tr("The result of loading the tensor onto the chosen GPU")};
    case TreeColumn::Type: return {tr("Type")};
    case TreeColumn::Axes: return {tr("Shape"), tr("In the framework's own order of axes")};
    case TreeColumn::Device: return {tr("Device"), tr("Where the tensor was when it was saved")};
    case TreeColumn::Count: return {tr("Count"), tr("The number of elements")};
    case TreeColumn::Min: return {tr("Min"), tr("The smallest finite value")};
    case TreeColumn::Max: return {tr("Max"), tr("The largest finite value")};
    case TreeColumn::Mean: return {tr("Mean"), tr("The mean of the finite values")};
    case TreeColumn::Deviation: return {tr("Std"), tr("The population standard deviation of the finite values")};
    case TreeColumn::Zeros: return {tr("Zeros"), tr("The share of the values that are exactly zero")};
    case TreeColumn::Spread: break;
    }
    return {tr("Spread"), tr("A histogram from the smallest value to the largest. It sorts by that range.")};
}

Cell Cells::totals(const Outline& outline)
{
    Totals totals = outline.row(rootRow).totals;
    totals.elements = outline.parameters();
    return totalsText(totals, Section::Weights);
}

QString Cells::titleOf(Section section)
{
    return QStringList{tr("Weights"), tr("Optimizer"), tr("Other")}.at(static_cast<int>(section));
}

std::optional<NodeId> Cells::originalOf(RowId id) const
{
    const NodeId node = m_facts.outline.row(id).node;
    if (m_facts.outline.kindOf(id) == NodeKind::Reference)
        return m_checkpoint.targetOf(node);
    const std::optional<TensorId> tensor = m_facts.outline.tensorAt(id);
    const NodeId mainName = tensor ? m_checkpoint.tensor(*tensor).mainName : node;
    return mainName == node ? std::nullopt : std::optional(mainName);
}

Cell Cells::name(RowId id) const
{
    const Outline& outline = m_facts.outline;
    const OutlineRow& row = outline.row(id);
    if (row.isSection())
        return {titleOf(row.section)};
    const std::optional<NodeId> weight = outline.weightOf(id);
    std::string label = row.label + (row.repeats.empty() ? "" : " " + row.repeats);
    if (m_isFlat || (weight && outline.kindOf(id) == NodeKind::Group))
        label = outline.shortNameOf(id);
    Cell cell = {.text = label.empty() ? tr("(no name)") : startOf(label),
                 .toolTip = startOf(outline.pathOf(id)),
                 .isQuiet = label.empty() || outline.roleOf(id) == NodeRole::Metadata};
    if (const std::optional<NodeId> original = originalOf(id))
        cell.toolTip += u'\n' + tr("The same as %1").arg(startOf(m_checkpoint.pathOf(*original)));
    if (weight)
        cell.toolTip += u'\n' + tr("The state of %1").arg(startOf(m_checkpoint.pathOf(*weight)));
    return cell;
}

Cell Cells::at(RowId id, TreeColumn column) const
{
    const Outline& outline = m_facts.outline;
    if (column == TreeColumn::Name)
        return name(id);
    if (const std::optional<TensorId> tensor = outline.tensorAt(id))
        return ofTensor(*tensor, column);
    if (column == TreeColumn::Status)
        return tally(id);
    return column == TreeColumn::Type ? description(id) : Cell();
}

Cell Cells::tally(RowId id) const
{
    const auto [tone, count] = m_facts.findings.at(id);
    if (count == 0)
        return {};
    const QString text = tone == Tone::Bad ? countedText(count, tr("%1 error"), tr("%1 errors"))
                                           : countedText(count, tr("%1 warning"), tr("%1 warnings"));
    return {.text = text, .toolTip = text, .badge = tone, .isQuiet = true};
}

Cell Cells::description(RowId id) const
{
    const OutlineRow& row = m_facts.outline.row(id);
    if (m_facts.outline.kindOf(id) == NodeKind::Value) {
        const Value& value = m_checkpoint.valueAt(row.node);
        const bool isText = value.kind == Value::Kind::Text;
        const QString text = isText ? u'"' + startOf(value.text) + u'"' : startOf(value.toString());
        return {.text = text,
                .toolTip = text,
                .isQuiet = value.kind == Value::Kind::None || value.kind == Value::Kind::Opaque ||
                           (value.isSequence() && value.items.empty())};
    }
    if (const std::optional<NodeId> original = originalOf(id)) {
        const QString text = *original == rootNode ? tr("the whole checkpoint again")
                                                   : tr("the same as %1").arg(startOf(m_checkpoint.pathOf(*original)));
        return {.text = text, .toolTip = text, .isQuiet = true};
    }

    QStringList parts;
    if (row.totals.tensors > 0)
        parts << unitOf(row.section, row.totals.elements).arg(countText(row.totals.elements));
    if (row.isSection() && row.totals.tensors > 0)
        parts << sizeText(row.totals.bytes);
    if (const std::optional<NodeId> weight = m_facts.outline.weightOf(id))
        parts << tr("for %1").arg(startOf(m_checkpoint.flatNameOf(*weight, m_checkpoint.weightsNode())));
    const QString type = row.isNode() ? startOf(m_checkpoint.node(row.node).typeName) : QString();
    if (!type.isEmpty())
        parts << type;
    if (parts.isEmpty() && row.isNode() && m_checkpoint.children(row.node).empty())
        parts << tr("empty");
    return {.text = parts.join(u" · "),
            .toolTip = (type + u'\n' + totalsText(row.totals, row.section).toolTip).trimmed(),
            .isQuiet = true};
}

Cell Cells::status(TensorId id) const
{
    if (const std::optional<RowFindings::Worst> worst = m_facts.findings.of(id))
        return {worst->word(), toQString(m_diagnosis.findings[worst->finding].message), worst->tone};
    const Summary* summary = m_facts.results.summaryOf(id);
    if (summary && summary->finite() == summary->count())
        return {wordFor(TensorStatus::Ok), tr("Every value was read, and is finite."), Tone::Good, true};
    return {tr("unchecked"), tr("The values have not been checked yet."), Tone::Neutral, true};
}

Cell Cells::ofTensor(TensorId id, TreeColumn column) const
{
    const Tensor& tensor = m_checkpoint.tensor(id);
    if (!tensor.shapeIsKnown && (column == TreeColumn::Axes || column == TreeColumn::Count))
        return {.text = QStringLiteral("?"), .toolTip = tr("The file does not give the shape."), .isQuiet = true};
    switch (column) {
    case TreeColumn::Status: return status(id);
    case TreeColumn::Verified: {
        const TensorMark* mark = m_facts.markOf(id);
        return mark ? Cell{mark->word, mark->explanation, mark->tone} : Cell();
    }
    case TreeColumn::Type: {
        const QString name = displayName(tensor.dtypeName());
        if (const std::optional<double> bits = bitsPerWeight(tensor))
            return {name, tr("Quantized as %1, with %2 bits a weight").arg(name, numberText(*bits, 3))};
        return {tensor.foreignDType.empty() && !tensor.packing ? toQString(infoOf(tensor.dtype()).shortName) : name,
                name};
    }
    case TreeColumn::Axes:
    case TreeColumn::Count: {
        const QString shape = toQString(shapeText(tensor.shape()));
        const QString elements = countedText(tensor.elementCount(), tr("%1 element"), tr("%1 elements"));
        return {column == TreeColumn::Axes ? shape : countText(tensor.elementCount()),
                QStringLiteral("%1\n%2\n%3").arg(shape, elements, exactSizeText(tensor.byteCount()))};
    }
    case TreeColumn::Device: {
        const Placement& placement = m_checkpoint.placementOf(id);
        return {.text = displayName(placement.toString()), .isQuiet = placement.isCpu()};
    }
    default: return statistic(id, column);
    }
}

Cell Cells::statistic(TensorId id, TreeColumn column) const
{
    const Summary* summary = m_facts.results.summaryOf(id);
    const std::optional<double> figure = m_facts.figure(id, column);
    if (!summary || !figure) {
        const bool isComing = !summary && m_facts.results.statusOf(m_checkpoint, id) == TensorStatus::Ok;
        return {.text = isComing || column == TreeColumn::Spread ? QString() : noFigure(), .isQuiet = true};
    }
    if (column == TreeColumn::Spread)
        return {.toolTip = tr("From %1 to %2").arg(numberText(summary->min()), numberText(summary->max()))};
    if (column == TreeColumn::Zeros)
        return {.text = percentText(*figure),
                .toolTip = tr("%1 of %2").arg(exactCountText(summary->zeros()), exactCountText(summary->count())),
                .isQuiet = summary->zeros() == 0};
    return {numberText(*figure, 3), exactNumberText(*figure)};
}

QList<float> Cells::bars(TensorId id) const
{
    const TensorResult* result = m_facts.results.find(id);
    if (!result || !result->histogram || result->histogram->counts.empty() ||
        m_checkpoint.tensor(id).elementCount() == 1)
        return {};
    const std::vector<std::uint64_t>& counts = result->histogram->counts;
    const auto tallest = static_cast<float>(std::max<std::uint64_t>(std::ranges::max(counts), 1));
    QList<float> heights;
    for (const std::uint64_t count : counts)
        heights << static_cast<float>(count) / tallest;
    return heights;
}

} // namespace ckpt

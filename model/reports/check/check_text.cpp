#include "model/core/target_name.h"
#include "model/core/text.h"
#include "model/core/totals.h"
#include "model/io/paths.h"
#include "model/reports/check/check_report.h"
#include "model/reports/common/remedy_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

using Cell = TextTable::Cell;

constexpr std::size_t mostPathsInFinding = 5;
constexpr std::size_t longestValue = 100;

std::string sparkline(const Histogram& histogram)
{
    constexpr std::array bars = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const auto tallest = static_cast<double>(std::ranges::max(histogram.counts));
    std::string line;
    for (const std::uint64_t count : histogram.counts)
        line += bars.at(count == 0 ? 0 : 1 + static_cast<std::size_t>(7 * static_cast<double>(count) / tallest));
    return line;
}

Cell remarkOn(const CheckReport& report, NodeId name)
{
    const TensorId id = report.checkpoint.tensorAt(name);
    if (name != report.checkpoint.tensor(id).mainName)
        return {"same as " + report.checkpoint.pathOf(id), Ink::Faint};
    if (const TensorStatus status = report.results.statusOf(report.checkpoint, id); status != TensorStatus::Ok)
        return {std::string(nameOf(status)), status == TensorStatus::Unsupported ? Ink::Warning : Ink::Bad};

    std::vector<std::string> counts;
    if (const Summary* summary = report.results.summaryOf(id)) {
        if (summary->nan() > 0)
            counts.push_back(groupDigits(summary->nan()) + " NaN");
        if (summary->inf() > 0)
            counts.push_back(groupDigits(summary->inf()) + " Inf");
    }
    const std::optional<double> bits = bitsPerWeight(report.checkpoint.tensor(id));
    if (counts.empty() && bits)
        return {fmt::format("{:.3g} bits", *bits), Ink::Faint};
    return {join(counts, ", "), Ink::Bad};
}

std::vector<Cell> tensorRow(const CheckReport& report, NodeId name, Cell label)
{
    const TensorId id = report.checkpoint.tensorAt(name);
    const Tensor& tensor = report.checkpoint.tensor(id);
    const Summary* summary = report.results.summaryOf(id);
    const auto figure = [&](double (Summary::*member)() const) {
        return Cell{summary && summary->hasFinite() ? shortNumber((summary->*member)()) : ""};
    };
    const TensorResult* result = report.results.find(id);
    return {std::move(label),
            {std::string(tensor.dtypeName())},
            {tensor.shapeIsKnown ? shapeText(tensor.shape()) : "?"},
            {report.checkpoint.placementOf(id).toString()},
            figure(&Summary::min),
            figure(&Summary::max),
            figure(&Summary::mean),
            figure(&Summary::deviation),
            {result && result->histogram ? sparkline(*result->histogram) : ""},
            remarkOn(report, name)};
}

std::string shortened(std::string text)
{
    if (text.size() <= longestValue)
        return text;
    std::size_t end = longestValue;
    while (end > 0 && (text[end] & 0xC0) == 0x80) // Do not cut inside a UTF-8 sequence.
        --end;
    return text.substr(0, end) + "…";
}

std::string totalsText(const Manifest& checkpoint, const Roles& roles)
{
    const Totals totals = totalsOf(checkpoint);
    std::uint64_t sizeOnDisk = 0;
    for (const FileInfo& file : checkpoint.files())
        sizeOnDisk += file.size;
    const std::optional<Composition>& composition = checkpoint.composition();
    return fmt::format("{}{}, {}, {} parameters, {}{}", checkpoint.format().name,
                       composition && composition->step ? ", step " + groupDigits(*composition->step) : "",
                       counted(totals.tensors, "tensor"), readableCount(parameterCount(checkpoint, roles)),
                       readableSize(sizeOnDisk),
                       composition ? " in " + counted(checkpoint.files().size(), "file") : "");
}

std::string placesOf(const Manifest& checkpoint, const Finding& finding)
{
    if (finding.node)
        return checkpoint.pathOf(*finding.node);
    std::vector<std::string> paths(finding.tensors.size());
    for (std::size_t i = 0; i < std::min(paths.size(), mostPathsInFinding); ++i)
        paths[i] = checkpoint.pathOf(finding.tensors[i]);
    return listInWords(paths, mostPathsInFinding);
}

} // namespace

Ink inkOf(Verdict verdict)
{
    if (verdict == Verdict::Healthy)
        return Ink::Good;
    return verdict <= Verdict::Unchecked ? Ink::Warning : Ink::Bad;
}

std::string CheckReport::toText(const TextStyle& style, bool withTree) const
{
    std::string text = withTree ? treeText(style) : "";
    text += (text.empty() ? "" : "\n") + verdictText(style) + findingsText(style);
    for (const FileDigest& digest : results.digests()) {
        const std::string name = checkpoint.shortNameOf(checkpoint.fileInfo(digest.file).path);
        text += "  " + style.paint("SHA-256 " + digest.sha256 + "  " + name, Ink::Faint) + "\n";
    }
    if (const Remedy* cure = diagnosis.cure())
        text += "  To cure it: " + style.paint(commandFor(*cure, checkpoint.path()), Ink::Strong) + "\n";
    for (Remedy remedy : diagnosis.remedies) {
        remedy.target = taggedTarget(checkpoint, "mended");
        if (remedy.action == Remedy::Action::ReplaceTensors)
            text += "  To take an earlier save's values there: " +
                    style.paint(commandFor(remedy, checkpoint.path()), Ink::Strong) + "\n";
    }
    return text;
}

std::string CheckReport::verdictText(const TextStyle& style) const
{
    std::string text = style.paint(checkpoint.path(), Ink::Strong) + ": " +
                       style.paint(nameOf(diagnosis.verdict), inkOf(diagnosis.verdict));
    if (checkpoint.tensorIds().size() > 0)
        text += style.paint("  (" + totalsText(checkpoint, diagnosis.roles) + ")", Ink::Faint);
    return text + "\n  " + style.paint(diagnosis.headline) + "\n";
}

std::string CheckReport::treeText(const TextStyle& style) const
{
    if (checkpoint.children(rootNode).empty())
        return {};
    using enum TextTable::Align;
    TextTable table({{"Name"},
                     {"Type"},
                     {"Shape"},
                     {"Device"},
                     {"Min", Right},
                     {"Max", Right},
                     {"Mean", Right},
                     {"Std", Right},
                     {"Histogram"},
                     {""}});
    for (const NodeId id : checkpoint.subtree()) {
        const Node& node = checkpoint.node(id);
        if (id == rootNode)
            continue;
        Cell label = {std::string(2 * (std::size_t{node.depth} - 1), ' ') + node.name.text,
                      node.kind == NodeKind::Group ? Ink::Strong : Ink::Plain};
        switch (node.kind) {
        case NodeKind::Tensor: table.addRow(tensorRow(*this, id, std::move(label))); break;
        case NodeKind::Group: table.addRow({std::move(label), {shortened(node.typeName), Ink::Faint}}); break;
        case NodeKind::Value:
            table.addRow({std::move(label), {"= " + shortened(checkpoint.valueAt(id).toString()), Ink::Faint}});
            break;
        case NodeKind::Reference:
            table.addRow({std::move(label), {"same as /" + checkpoint.pathOf(checkpoint.targetOf(id)), Ink::Faint}});
            break;
        }
    }
    return table.toString(style, "  ");
}

std::string CheckReport::findingsText(const TextStyle& style) const
{
    constexpr std::array inks = {Ink::Faint, Ink::Warning, Ink::Bad};
    std::string text;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.code == FindingCode::NotScanned)
            continue; // The headline says so, unless something worse was found.
        const Ink ink = inks.at(indexOf(finding.severity()));
        const Ink detail = finding.severity() == Severity::Note ? Ink::Faint : Ink::Plain;
        text += "  " + style.paint(fmt::format("{} [{}]", nameOf(finding.severity()), nameOf(finding.code)), ink);
        text += " " + style.paint(finding.message, detail) + "\n";
        if (const std::string places = placesOf(checkpoint, finding); !places.empty())
            text += "    " + style.paint("In " + places + ".", detail) + "\n";
        text += indented(finding.remedy, "    ", style, detail);
        text += indented(finding.snippet, "        ", style, Ink::Strong);
    }
    return text;
}

} // namespace ckpt

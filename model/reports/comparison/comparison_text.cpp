#include "model/analysis/compare/digest.h"
#include "model/analysis/compare/wording.h"
#include "model/reports/common/text_layout.h"
#include "model/reports/comparison/comparison_report.h"

#include <functional>

namespace ckpt {
namespace {

using Cell = TextTable::Cell;

Cell changeCell(Change change)
{
    Cell cell = {std::string(nameOf(change)), Ink::Warning};
    if (change == Change::Identical)
        cell.ink = Ink::Faint;
    else if (change == Change::Added)
        cell.ink = Ink::Good;
    else if (change == Change::Removed || change == Change::Incomparable)
        cell.ink = Ink::Bad;
    return cell;
}

std::string tensorTable(const Comparison& comparison, const TextStyle& style, bool withIdentical)
{
    constexpr TextTable::Align right = TextTable::Align::Right;
    TextTable table({{"Change"},
                     {"Tensor"},
                     {"Elements", right},
                     {"Relative L2", right},
                     {"L2", right},
                     {"Cosine", right},
                     {"Largest", right},
                     {"At"},
                     {"Remarks"}});
    for (const TensorPair* pair : comparison.ranked()) {
        const std::string remarks = remarksOn(comparison, *pair);
        if (pair->change == Change::Identical && remarks.empty() && !withIdentical)
            continue;
        std::vector<Cell> cells = {changeCell(pair->change), {pair->name}};
        for (std::string& figure : figuresOf(comparison, *pair))
            cells.push_back({std::move(figure)});
        cells.push_back({remarks, pair->cost && pair->cost->isExcessive() ? Ink::Bad : Ink::Faint});
        table.addRow(cells);
    }
    return table.isEmpty() ? "" : "\n" + table.toString(style);
}

std::string valueTable(std::span<const ValuePair> values, std::string heading, const TextStyle& style,
                       const std::function<bool(Change)>& isListed)
{
    TextTable table({{"Change"}, {std::move(heading)}, {""}});
    for (const ValuePair& pair : values) {
        if (isListed(pair.change))
            table.addRow({changeCell(pair.change), {pair.name}, {remarksOn(pair)}});
    }
    return table.isEmpty() ? "" : "\n" + table.toString(style);
}

} // namespace

std::string comparisonText(const Comparison& comparison, const TextStyle& style, bool withIdentical)
{
    std::string text = style.paint("A  ", Ink::Faint) + style.paint(comparison.a.checkpoint->path()) + "\n" +
                       style.paint("B  ", Ink::Faint) + style.paint(comparison.b.checkpoint->path()) + "\n\n" +
                       style.paint(headlineOf(comparison), comparison.isIdentical() ? Ink::Good : Ink::Strong) + "\n" +
                       style.paint(pairingSummary(comparison)) + "\n";
    if (const std::string summary = summaryByKind(comparison); !summary.empty())
        text += style.paint(summary) + "\n";
    for (const std::string& caution : cautionsOf(comparison))
        text += style.paint(caution, Ink::Warning) + "\n";
    return text + tensorTable(comparison, style, withIdentical) +
           valueTable(comparison.values, "Plain value", style,
                      [&](Change change) { return withIdentical || change != Change::Identical; }) +
           valueTable(comparison.metadata, "Setting (not a difference)", style,
                      [&](Change change) { return withIdentical || change == Change::Changed; });
}

} // namespace ckpt

#include "model/analysis/compare/wording.h"
#include "model/core/text.h"
#include "model/reports/comparison/comparison_report.h"

#include <fmt/core.h>

namespace ckpt {
namespace {

/// A spreadsheet runs a cell that starts like a formula, quoted or not. An apostrophe makes it text.
std::string textCell(std::string_view raw)
{
    const std::string text = printable(raw);
    if (text.empty())
        return {};
    const std::size_t first = text.find_first_not_of(' ');
    const bool looksLikeFormula =
        first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos;
    std::string cell = looksLikeFormula ? "\"'" : "\"";
    for (const char letter : text)
        cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

std::string leadingCells(const Comparison& comparison, const NamePair& pair, std::string_view kind, Change change)
{
    return fmt::format("{},{},{},{}", kind, textCell(pair.a ? comparison.a.checkpoint->pathOf(*pair.a) : ""),
                       textCell(pair.b ? comparison.b.checkpoint->pathOf(*pair.b) : ""), nameOf(change));
}

constexpr std::string_view noFigures = ",,,,,,,";

std::string figureCells(const Comparison& comparison, const TensorPair& pair)
{
    if (!pair.difference)
        return std::string(noFigures);
    const Difference& difference = *pair.difference;
    const std::optional<double> cosine = difference.cosine();
    return fmt::format(
        "{},{},{},{},{},{},{},{}", difference.elements, difference.changed, difference.newNonFinite, difference.maxAbs,
        textCell(difference.maxAbs > 0 ? indexText(indexInA(comparison, pair, difference.maxAbsAt)) : ""),
        difference.l2(), difference.relativeL2(), cosine ? fmt::format("{}", *cosine) : "");
}

} // namespace

std::string comparisonCsv(const Comparison& comparison)
{
    std::string csv = "kind,a,b,change,elements,elements_changed,new_non_finite,max_abs,max_abs_index,l2,relative_l2,"
                      "cosine,remarks,snr_db\r\n";
    for (const TensorPair* pair : comparison.ranked())
        csv += fmt::format("{},{},{},{}\r\n", leadingCells(comparison, *pair, "tensor", pair->change),
                           figureCells(comparison, *pair), textCell(remarksOn(comparison, *pair)),
                           pair->cost ? fmt::format("{}", pair->cost->signalToNoise()) : "");
    for (const ValuePair& pair : comparison.values)
        csv += fmt::format("{},{},{},\r\n", leadingCells(comparison, pair, "value", pair.change), noFigures,
                           textCell(remarksOn(pair)));
    for (const std::string& caution : cautionsOf(comparison))
        csv += fmt::format("warning,,,,{},{},\r\n", noFigures, textCell(caution));
    return csv;
}

} // namespace ckpt

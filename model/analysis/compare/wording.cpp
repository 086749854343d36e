#include "model/analysis/compare/wording.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

std::string tensorSentence(const ChangeCounts& counts)
{
    if (counts.total() == 0)
        return "There are no tensors to compare.";
    if (counts.different() == 0)
        return counts.total() == 1 ? "The one tensor is identical."
                                   : fmt::format("All {} tensors are identical.", groupDigits(counts.total()));
    std::vector<std::string> parts;
    for (const Change change : allChanges) {
        if (counts[change] > 0)
            parts.push_back(fmt::format("{}{} {}", groupDigits(counts[change]),
                                        parts.empty() ? " of " + groupDigits(counts.total()) : "", nameOf(change)));
    }
    return join(parts, ", ") + ".";
}

std::string quantizationSentence(const Comparison& comparison)
{
    std::vector<double> ratios;
    for (const TensorPair& pair : comparison.tensors) {
        if (pair.cost)
            ratios.push_back(pair.cost->signalToNoise());
    }
    if (ratios.empty())
        return {};
    std::ranges::sort(ratios);
    return fmt::format(" Signal to noise is {} for the median quantized weight, and {} for the worst.",
                       decibelText(ratios[ratios.size() / 2]), decibelText(ratios.front()));
}

std::string inferenceText(const Inference& inference)
{
    if (!inference.method.empty())
        return fmt::format("{} by {}", groupDigits(inference.matches), inference.method);
    std::vector<std::string> parts;
    if (!inference.inA.empty())
        parts.push_back(fmt::format("\"{}\" in A", printable(inference.inA)));
    if (!inference.inB.empty())
        parts.push_back(fmt::format("\"{}\" in B", printable(inference.inB)));
    return fmt::format("{} after leaving out {}", groupDigits(inference.matches), join(parts, " and "));
}

std::string shapeOf(const Tensor& tensor)
{
    return tensor.shapeIsKnown ? shapeText(tensor.shape()) : "unknown shape";
}

std::string describeAlone(const ComparedFile& file, NodeId name)
{
    const Tensor& tensor = file.tensorAt(name);
    const TensorStatus status = file.scan->statusOf(*file.checkpoint, file.checkpoint->tensorAt(name));
    return fmt::format("{} {}{}", printable(tensor.dtypeName()), shapeOf(tensor),
                       status == TensorStatus::Ok ? "" : fmt::format(", {}", nameOf(status)));
}

void addExplanations(const TensorPair& pair, std::vector<std::string>& parts)
{
    if (pair.common)
        parts.push_back(pair.common->changed == 0
                            ? "the common part is identical"
                            : "the common part changed by " + figureText(pair.common->relativeL2()));
    if (pair.rounding)
        parts.push_back(
            fmt::format("{}rounded to {}", pair.rounding->isOfA ? "only " : "A is B ", nameOf(pair.rounding->dtype)));
    if (pair.update)
        parts.push_back(fmt::format("an update of rank {}", pair.update->rank));
}

} // namespace

std::string headlineOf(const Comparison& comparison)
{
    std::string text = tensorSentence(comparison.tensorCounts());
    if (const std::uint64_t values = comparison.valueCounts().different(); values > 0)
        text += fmt::format(" {} {}.", counted(values, "plain value"), values == 1 ? "differs" : "differ");
    text += quantizationSentence(comparison);
    const bool damagedA = !comparison.a.damage.empty();
    const bool damagedB = !comparison.b.damage.empty();
    if (damagedA && damagedB)
        text += " Neither file could be read in full.";
    else if (damagedA || damagedB)
        text += fmt::format(" {} could not be read in full.", damagedA ? "A" : "B");
    return text;
}

std::string pairingSummary(const Comparison& comparison)
{
    const ChangeCounts counts = comparison.tensorCounts();
    const std::uint64_t matched =
        std::ranges::count_if(comparison.tensors, [](const TensorPair& pair) { return pair.a && pair.b; });
    std::string text = fmt::format("{} of {} matched", groupDigits(matched), counted(counts.total(), "name"));
    for (const Inference& inference : comparison.inferences)
        text += ", " + inferenceText(inference);
    text += '.';

    const ComparisonOptions& options = comparison.options;
    if (!options.pairing.subtreeA.empty())
        text += fmt::format(" A is compared from \"{}\".", printable(options.pairing.subtreeA));
    if (!options.pairing.subtreeB.empty())
        text += fmt::format(" B is compared from \"{}\".", printable(options.pairing.subtreeB));
    if (!options.pairing.renames.empty())
        text += fmt::format(" A's names went through {}.", counted(options.pairing.renames.size(), "rename rule"));
    if (options.tolerance != Tolerance())
        text += fmt::format(" The tolerance is {} + {} × |A|.", options.tolerance.absolute, options.tolerance.relative);
    return text;
}

std::vector<std::string> cautionsOf(const Comparison& comparison)
{
    std::vector<std::string> cautions = comparison.warnings;
    for (const std::string& message : comparison.a.damage)
        cautions.push_back("A: " + printable(message));
    for (const std::string& message : comparison.b.damage)
        cautions.push_back("B: " + printable(message));
    return cautions;
}

std::string remarksOn(const Comparison& comparison, const TensorPair& pair)
{
    if (pair.isUntouched)
        return {};
    if (!pair.a || !pair.b)
        return pair.a ? describeAlone(comparison.a, *pair.a) : describeAlone(comparison.b, *pair.b);
    if (!pair.obstacle.empty())
        return printable(pair.obstacle);

    std::vector<std::string> parts;
    const auto noteChange = [&](std::string_view before, std::string_view after) {
        if (before != after)
            parts.push_back(printable(before) + " → " + printable(after));
    };
    if (const std::optional<Difference>& difference = pair.difference) {
        if (difference->newNonFinite > 0)
            parts.push_back(groupDigits(difference->newNonFinite) + " new NaN or Inf");
        if (const std::uint64_t others = difference->nonFiniteChanged - difference->newNonFinite; others > 0)
            parts.push_back(groupDigits(others) + " NaN or Inf of A changed");
        if (difference->changed == 0 && difference->maxAbs > 0)
            parts.emplace_back("within the tolerance");
    }
    const Tensor& a = comparison.a.tensorAt(*pair.a);
    const Tensor& b = comparison.b.tensorAt(*pair.b);
    if (pair.cost)
        parts.push_back(decibelText(pair.cost->signalToNoise()));
    if (pair.cost && pair.cost->isExcessive())
        parts.emplace_back("far worse than its encoding explains");
    const Shape shapeB = comparison.shapeInB(pair);
    noteChange(shapeText(comparison.shapeInA(pair)), shapeText(shapeB));
    if (pair.transposed)
        parts.emplace_back("B transposed");
    else if (pair.change == Change::Reshaped && comparison.shapeInA(pair) == Shape(shapeB.rbegin(), shapeB.rend()))
        parts.emplace_back("fits if transposed");
    addExplanations(pair, parts);
    if (!pair.update && !pair.rounding)
        noteChange(a.dtypeName(), b.dtypeName());
    noteChange(comparison.a.placementAt(*pair.a).toString(), comparison.b.placementAt(*pair.b).toString());
    return join(parts, ", ");
}

std::string remarksOn(const ValuePair& pair)
{
    constexpr std::size_t longest = 200;
    const auto shown = [](std::string_view text) {
        return text.size() <= longest ? printable(text) : printable(validUtf8(text.substr(0, longest))) + "…";
    };
    if (pair.change == Change::Changed)
        return shown(pair.textA) + " → " + shown(pair.textB);
    return shown(pair.a ? pair.textA : pair.textB);
}

std::array<std::string, 6> figuresOf(const Comparison& comparison, const TensorPair& pair)
{
    if (!pair.difference || !pair.difference->worstPosition())
        return {};
    const Difference& difference = *pair.difference;
    const std::optional<double> cosine = difference.cosine();
    const bool hasIndex = difference.maxAbs > 0 && difference.elements > 1;
    return {groupDigits(difference.changed) + " of " + groupDigits(difference.elements),
            figureText(difference.relativeL2()),
            figureText(difference.l2()),
            cosine ? cosineText(*cosine) : "",
            figureText(difference.maxAbs),
            hasIndex ? indexText(indexInA(comparison, pair, difference.maxAbsAt)) : ""};
}

std::string figureText(double number)
{
    return std::isfinite(number) ? fmt::format("{:.4g}", number) : Value::ofReal(number).toString();
}

std::string cosineText(double cosine)
{
    return std::abs(cosine) == 1 ? figureText(cosine) : fmt::format("{:.6f}", std::clamp(cosine, -0.999999, 0.999999));
}

std::string decibelText(double decibels)
{
    return fmt::format("{:.1f} dB", decibels);
}

Shape indexInA(const Comparison& comparison, const TensorPair& pair, std::uint64_t position)
{
    Shape index = indexAt(comparison.shapeInA(pair), position);
    for (std::uint64_t& each : index)
        each += comparison.a.checkpoint->conventions().firstIndex;
    return index;
}

} // namespace ckpt

#include "model/analysis/overview/overview.h"

#include "model/analysis/compare/converted_names.h"
#include "model/analysis/overview/standouts.h"
#include "model/analysis/structure/family.h"
#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace ckpt {
namespace {

std::string architectureIn(const Manifest& checkpoint)
{
    const NodeId model = checkpoint.weightsNode();
    if (const Value* classes = checkpoint.valueBelow(model, {"config.json", "architectures"});
        classes && !classes->items.empty())
        return classes->items.front().text;
    if (const Value* method = checkpoint.valueBelow(model, {"adapter_config.json", "peft_type"})) {
        const Value* rank = checkpoint.valueBelow(model, {"adapter_config.json", "r"});
        return (method->text == "LORA" ? "LoRA" : method->text) + " adapter" +
               (rank ? " of rank " + rank->toString() : "");
    }
    const Value* type = checkpoint.valueBelow(model, {"config.json", "model_type"});
    return type ? type->text : architectureOf(checkpoint);
}

std::vector<Overview::Share> largestFirst(const std::map<std::string_view, Totals>& totals)
{
    std::vector<Overview::Share> shares;
    shares.reserve(totals.size());
    for (const auto& [name, each] : totals)
        shares.push_back({std::string(name), each});
    std::ranges::stable_sort(shares, std::greater(),
                             [](const Overview::Share& share) { return share.totals.elements; });
    return shares;
}

std::vector<Overview::Share> sharesOfRoles(const Manifest& checkpoint, const Roles& roles)
{
    std::vector<Overview::Share> shares = {{"weights"}, {"optimizer"}, {"other"}};
    for (const TensorId id : checkpoint.tensorIds()) {
        const bool isMetadata = checkpoint.node(checkpoint.tensor(id).mainName).role == NodeRole::Metadata;
        const std::size_t aside = roles.of(id) == Role::Optimizer ? 1 : 2;
        if (isCounted(checkpoint, id))
            shares[isWeight(roles.of(id)) && !isMetadata ? 0 : aside].totals.add(checkpoint.tensor(id));
    }
    std::erase_if(shares, [](const Overview::Share& share) { return share.totals.tensors == 0; });
    return shares;
}

/// By tensor. A device tag is on all of them alike, and so marks none.
std::vector<const Finding*> worstFindings(const Manifest& checkpoint, const Diagnosis& diagnosis)
{
    std::vector<const Finding*> worst(checkpoint.tensorIds().size());
    for (const Finding& finding : diagnosis.findings) {
        if (finding.severity() == Severity::Note || finding.code == FindingCode::DeviceTagged)
            continue;
        for (const TensorId id : finding.tensors)
            worst[indexOf(id)] = worst[indexOf(id)] ? worst[indexOf(id)] : &finding;
    }
    return worst;
}

/// Pools the tensors as if their values were one array.
Overview::Figures figuresOf(const Manifest& checkpoint, const ScanResults& results, std::span<const NodeId> weights,
                            std::span<const Finding* const> findings)
{
    Overview::Figures figures = {.weight = weights.front()};
    Totals totals;
    Summary summary;
    std::optional<Tails> tails = Tails();
    for (const NodeId weight : weights) {
        const TensorId id = checkpoint.tensorAt(weight);
        const TensorResult* result = results.find(id);
        totals.add(checkpoint.tensor(id));
        if (result && result->summary)
            summary.merge(*result->summary);
        if (tails && result && result->summary && result->tails)
            tails->merge(*result->tails);
        else
            tails.reset();
        if (const Finding* finding = findings[indexOf(id)]; finding && finding->severity() > figures.severity)
            figures = {.severity = finding->severity(), .finding = finding->message, .weight = weight};
    }

    figures.parameters = totals.elements;
    const auto set = [&](Measure measure, std::optional<double> value) {
        figures.measures.at(indexOf(measure)) = value;
    };
    const auto count = static_cast<double>(totals.elements);
    if (count > 0)
        set(Measure::Bits, 8 * static_cast<double>(totals.bytes) / count);
    if (!summary.hasFinite() || summary.count() != totals.elements)
        return figures;
    set(Measure::RootMeanSquare, summary.norm() / std::sqrt(static_cast<double>(summary.finite())));
    set(Measure::Largest, std::max(std::abs(summary.min()), std::abs(summary.max())));
    set(Measure::Zeros, static_cast<double>(summary.zeros()) / count);
    set(Measure::Kurtosis, tails ? tails->kurtosis(summary) : std::nullopt);
    return figures;
}

} // namespace

std::string_view nameOf(Measure measure)
{
    return std::to_array<std::string_view>({"rms", "largest", "zeros", "kurtosis", "bits_per_weight"})
        .at(indexOf(measure));
}

std::string_view titleOf(Measure measure)
{
    return std::to_array<std::string_view>({"RMS", "Largest value", "Share of zeros", "Kurtosis", "Bits per weight"})
        .at(indexOf(measure));
}

std::string Overview::headline() const
{
    std::vector<std::string> parts;
    if (!architecture.empty())
        parts.push_back(printable(architecture));
    constexpr std::size_t mostStacks = 4;
    std::vector<std::string> counts;
    for (const LayerMap::Stack& stack : layers.stacks()) {
        if (stack.repeats() && stack.layers.size() > 1)
            counts.push_back(groupDigits(stack.layers.size()));
    }
    if (!counts.empty())
        parts.push_back(counts.size() > mostStacks ? counted(counts.size(), "stack") + " of layers"
                                                   : join(counts, " + ") + " layers");
    parts.push_back(parameters == 0 ? "No weights"
                                    : readableCount(parameters) + (parameters == 1 ? " parameter" : " parameters"));
    return join(parts, ", ");
}

std::string Overview::trainingText() const
{
    std::vector<std::string> parts;
    if (training.step)
        parts.push_back("step " + groupDigits(*training.step));
    for (const auto& [name, number] :
         {std::pair("epoch", training.epoch), {"learning rate", training.learningRate}, {"loss", training.loss}}) {
        if (number)
            parts.push_back(std::isnan(*number) ? fmt::format("{} NaN", name)
                                                : fmt::format("{} {:.4g}", name, *number));
    }
    return capitalised(join(parts, ", "));
}

std::string Overview::describe(const Standout& standout) const
{
    const std::string name = printable(layers.nameOf(layers.cells()[standout.cell]));
    const double value = *figures[standout.cell][standout.measure];
    if (standout.measure == Measure::Zeros)
        return fmt::format("{} is {:.0f}% zeros, where {:.0f}% is usual.", name, 100 * value, 100 * standout.usual);
    return fmt::format("{} {} {:.3g}, where {:.3g} is usual.", name,
                       standout.measure == Measure::Largest ? "reaches" : "has an RMS of", value, standout.usual);
}

Overview overviewOf(const Manifest& checkpoint, const ScanResults& results, const Diagnosis& diagnosis)
{
    Overview overview = {.architecture = architectureIn(checkpoint),
                         .parameters = parameterCount(checkpoint, diagnosis.roles),
                         .training = TrainingRecord::of(checkpoint, diagnosis.roles, results),
                         .roles = sharesOfRoles(checkpoint, diagnosis.roles)};
    const std::vector<NodeId> weights = weightsOf(checkpoint, diagnosis.roles);
    std::vector<NodeId> shown;
    std::vector<std::string> names;
    std::map<std::string_view, Totals> families;
    std::map<std::string_view, Totals> dtypes;
    for (const NodeId id : weights) {
        const Tensor& tensor = checkpoint.tensor(checkpoint.tensorAt(id));
        std::string name = checkpoint.flatNameOf(id, checkpoint.weightsNode());
        families[nameOf(familyOf(name))].add(tensor);
        dtypes[tensor.dtypeName()].add(tensor);
        if (isInteger(tensor.dtype()) && tensor.shape().empty()) // A count of batches says nothing of its layer.
            continue;
        shown.push_back(id);
        names.push_back(std::move(name));
    }
    overview.families = largestFirst(families);
    overview.dtypes = largestFirst(dtypes);

    overview.layers = LayerMap(names);
    const std::vector<const Finding*> findings = worstFindings(checkpoint, diagnosis);
    for (const LayerMap::Cell& cell : overview.layers.cells()) {
        std::vector<NodeId> members(cell.members.size());
        std::ranges::transform(cell.members, members.begin(), [&](std::size_t member) { return shown[member]; });
        overview.figures.push_back(figuresOf(checkpoint, results, members, findings));
    }
    overview.standouts = standoutsIn(overview);
    return overview;
}

} // namespace ckpt

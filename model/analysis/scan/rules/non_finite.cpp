#include "model/analysis/scan/rules/rules.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/values/indices.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt::rules {
namespace {

/// A list that is not named as weights is judged only from this length. A shorter one may be a few scores.
constexpr std::uint64_t fewestUnnamedWeights = 64;

Finding divergence(std::string message)
{
    return {.code = FindingCode::NonFinite,
            .message = std::move(message),
            .remedy = "Training probably diverged or overflowed before this save. Resume from an earlier checkpoint, "
                      "with a lower learning rate, gradient clipping or a wider dtype."};
}

/// Why a tensor's name explains its infinities, or empty. For a tensor that has no NaN.
std::string_view reasonInName(std::string_view path, const Tensor& tensor, const Summary& summary)
{
    std::vector<std::string> words = wordsOf(ownNameIn(path));
    const bool allNegative = summary.negativeInf() == summary.inf();
    if ((mentions(words, {"min", "mins", "minimum"}) && summary.negativeInf() == 0) ||
        (mentions(words, {"max", "maxs", "maximum"}) && allNegative))
        return "A running minimum of Inf or maximum of -Inf, which has not yet seen a value.";
    if (mentions(words, {"mask", "masked", "alibi", "log", "transitions"}) && allNegative)
        return "-Inf in a mask, or as the logarithm of 0.";

    // A matrix called "clip_projection" is no bound, so only the last word of a matrix's name counts.
    if (isMatrix(tensor.shape()) && !words.empty())
        words.erase(words.begin(), words.end() - 1);
    const bool isBound = mentions(words, {"low", "high", "lower", "upper", "bound", "bounds", "limit", "limits", "clip",
                                          "clamp", "threshold", "thresholds", "best", "edges", "boundaries"});
    return isBound ? "An infinite bound, which stands for no bound." : "";
}

/// Why a tensor's NaN or Inf is there on purpose, or empty.
std::string_view reasonFor(const Evidence& evidence, TensorId id)
{
    const TensorResult& result = *evidence.results.find(id);
    const Summary& summary = *result.summary;
    const Role role = evidence.roles.of(id);
    if (summary.count() == 1 && summary.inf() == 1 && role != Role::Parameter)
        return "A lone infinite number, which is how a best score usually starts.";
    if (summary.zeros() > 0 && summary.zeros() + summary.negativeInf() == summary.count())
        return "Only 0 and -Inf, as in an attention mask.";
    if (result.nonFiniteLayout == NonFiniteLayout::UnderMask)
        return "NaN or Inf only under the array's mask, where it stands for no value.";
    if (role == Role::Parameter)
        return {};
    if (role == Role::History && evidence.roles.hasParameters())
        return "NaN or Inf in a record of the run, which is no part of the model.";
    if (result.nonFiniteLayout == NonFiniteLayout::EndsOfRisingRows)
        return "Values that rise from -Inf or to Inf, as the edges of bins do.";
    const std::string path = evidence.checkpoint.pathOf(id);
    if (summary.count() == 1 && path.ends_with("_float_tensor"))
        return "A marker of fairseq's, whose value is never set or read.";
    return summary.nan() == 0 ? reasonInName(path, evidence.checkpoint.tensor(id), summary) : "";
}

/// Says which scale of a quantized weight is not finite. Empty if the codes themselves are not.
std::string badScaleOf(const Evidence& evidence, TensorId id)
{
    const Manifest& checkpoint = evidence.checkpoint;
    const Tensor& weight = checkpoint.tensor(id);
    const std::uint64_t position = *evidence.results.find(id)->firstNonFinite;
    const std::string start = indexText(indexAt(weight.shape(), position));
    if (const std::uint64_t length = weight.packing->blockLength; length > 0)
        return fmt::format("The scale of block {}, which starts at {}, is not finite.", position / length, start);
    for (const NodeId name : checkpoint.children(weight.mainName)) {
        const Tensor& array = checkpoint.tensor(checkpoint.tensorAt(name));
        const TensorResult* result = evidence.results.find(checkpoint.tensorAt(name));
        if (result && result->firstNonFinite && array.view.storage != weight.storedView().storage)
            return fmt::format("{}{} is not finite, and with it the block that starts at {}.",
                               printable(checkpoint.node(name).name.text),
                               array.shape().empty() ? "" : indexText(indexAt(array.shape(), *result->firstNonFinite)),
                               start);
    }
    return {};
}

void addReals(const Value& value, Summary& summary)
{
    if (value.kind == Value::Kind::Real)
        summary.merge(Summary::ofCopies(value.real, 1));
    for (const Value& item : value.items)
        addReals(item, summary);
}

} // namespace

std::optional<Finding> judgeNonFinite(const Evidence& evidence, TensorId id)
{
    const Summary& summary = *evidence.results.summaryOf(id);
    if (summary.finite() == summary.count())
        return std::nullopt;
    if (const std::string_view reason = reasonFor(evidence, id); !reason.empty())
        return Finding{.code = FindingCode::NonFinite, .message = std::string(reason), .excused = true};
    const std::string message = summary.nan() > 0 ? "Some values are NaN." : "Some values are infinite.";
    if (!evidence.results.find(id)->firstNonFinite)
        return divergence(message);
    const std::string scale = summary.hasFinite() ? badScaleOf(evidence, id) : "";
    return Finding{.code = FindingCode::NonFinite,
                   .message = scale.empty() ? message : message + " " + scale,
                   .remedy =
                       "Download the model again. If that changes nothing, check its original and quantize that anew."};
}

std::optional<Finding> judgeList(const Evidence& evidence, NodeId id)
{
    const Value& value = evidence.checkpoint.valueAt(id);
    const Role role = evidence.roles.of(id);
    if (!value.isSequence() || role > Role::Optimizer)
        return std::nullopt;
    Summary summary;
    addReals(value, summary);
    if (summary.finite() == summary.count())
        return std::nullopt;

    // Infinities in a list that is not named as weights are bounds far more often than not.
    const bool isTable = std::ranges::all_of(value.items, &Value::isSequence);
    const bool mayBeWeights = summary.nan() > 0 && (isTable || summary.count() >= fewestUnnamedWeights);
    if (role != Role::Parameter && !mayBeWeights)
        return std::nullopt;
    Finding finding = divergence("A plain list has NaN or Inf in " + groupDigits(summary.count() - summary.finite()) +
                                 " of its " + counted(summary.count(), "number") + ".");
    finding.node = id;
    return finding;
}

} // namespace ckpt::rules

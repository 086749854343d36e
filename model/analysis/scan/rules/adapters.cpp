#include "model/analysis/scan/rules/rules.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/io/paths.h"

#include <algorithm>
#include <map>

namespace ckpt::rules {
namespace {

using Words = std::vector<std::string>;

/// A tensor of an adapter. The update of a layer is a product, so one idle factor makes it zero.
struct Factor {
    Words layer{};
    bool startsAtZero = false;
    double idleValue = 0;
};

/// If `words` begin with the name of a factor, as in lora_A, lora_embedding_B, hada_w1_a or ia3_l.
std::optional<Factor> factorAt(std::span<const std::string> words)
{
    const std::span<const std::string> rest = words.subspan(1);
    const auto side = std::ranges::find_if_not(
        rest, [](const std::string& word) { return isAmong(word, {"embedding", "linear", "layer", "kernel", "3"}); });
    if (side == rest.end())
        return std::nullopt;
    if (isAmong(words.front(), {"lora", "adapter"}) && isAmong(*side, {"a", "b", "e", "up", "down"}))
        return Factor{.startsAtZero = isAmong(*side, {"a", "down"}) == (rest.front() == "embedding")};
    if (isAmong(words.front(), {"hada", "lokr", "vera", "oft", "boft"}) &&
        isAmong(*side, {"w", "lambda", "r", "a", "b"}))
        return Factor{.startsAtZero = true};
    return words.front() == "ia" && *side == "l" ? std::optional(Factor{.idleValue = 1}) : std::nullopt;
}

std::optional<Factor> factorNamed(std::string_view path)
{
    Words words = wordsOf(path);
    for (std::size_t start = words.size(); start-- > 0;) {
        if (std::optional<Factor> factor = factorAt(std::span(words).subspan(start))) {
            words.resize(start);
            factor->layer = std::move(words);
            return factor;
        }
    }
    return std::nullopt;
}

/// A scale or a magnitude goes with the factors, and changes nothing where they are zero.
bool accompaniesFactors(const Tensor& tensor, std::string_view path)
{
    return tensor.elementCount() <= 1 || mentions(path, {"magnitude", "dora"});
}

bool holdsNothing(const Manifest& checkpoint)
{
    const auto isEmpty = [&](NodeId id) {
        const Node& node = checkpoint.node(id);
        return node.kind == NodeKind::Group || node.role == NodeRole::Metadata ||
               (node.kind == NodeKind::Value && checkpoint.valueAt(id).toString() == "{}");
    };
    return std::ranges::all_of(checkpoint.subtree(),
                               [&](NodeId id) { return isEmpty(id) || checkpoint.isTrainingState(id); });
}

} // namespace

bool isAllZero(const Summary& summary)
{
    return summary.count() > 0 && summary.zeros() == summary.count();
}

bool startsAtZero(std::string_view path)
{
    return factorNamed(path).value_or(Factor()).startsAtZero;
}

std::optional<Finding> judgeAdapter(const Evidence& evidence)
{
    const Manifest& checkpoint = evidence.checkpoint;
    const std::string name =
        checkpoint.composition() ? checkpoint.composition()->weightsFile : fileNameOf(checkpoint.path());
    if (mentions(name, {"adapter", "adapters", "lora"}) && !checkpoint.files().empty() && holdsNothing(checkpoint))
        return Finding{.code = FindingCode::UntrainedAdapter,
                       .message = "This adapter holds no tensors, so loading it changes nothing."};

    std::map<Words, bool> isIdle;
    Finding finding = {.code = FindingCode::UntrainedAdapter};
    for (const TensorId id : checkpoint.tensorIds()) {
        if (!isWeight(evidence.roles.of(id)))
            continue;
        const std::string path = checkpoint.pathOf(id);
        if (accompaniesFactors(checkpoint.tensor(id), path))
            continue;

        // Any other weight is a whole model's, or a head that was trained beside the adapter.
        const std::optional<Factor> factor = factorNamed(path);
        const Summary* summary = evidence.results.summaryOf(id);
        if (!factor || !summary)
            return std::nullopt;
        const bool isIdleFactor = summary->min() == factor->idleValue && summary->max() == factor->idleValue &&
                                  !mentions(ownNameIn(path), {"bias"});
        isIdle[factor->layer] |= isIdleFactor;
        if (isIdleFactor)
            finding.tensors.push_back(id);
    }
    if (isIdle.empty() || !std::ranges::all_of(isIdle, [](const auto& layer) { return layer.second; }))
        return std::nullopt;
    finding.message = "This adapter changes nothing: in " +
                      (isIdle.size() == 1 ? "its one layer" : "each of its " + counted(isIdle.size(), "layer")) +
                      ", the update is still zero.";
    return finding;
}

} // namespace ckpt::rules

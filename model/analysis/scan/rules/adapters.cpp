#include "model/analysis/scan/rules/rules.h"
#include "model/core/text.h"
#include "model/core/words.h"

#include <algorithm>
#include <map>

namespace ckpt::rules {
namespace {

using Words = std::vector<std::string>;

/// LoRA and its kin multiply their factors, so one that is zero makes the layer's update zero.
bool beginsFactor(std::span<const std::string> words)
{
    if (words.front() == "lora") {
        const auto side =
            words.begin() + (words.size() > 2 && isAmong(words[1], {"embedding", "linear", "layer"}) ? 2 : 1);
        return side != words.end() && isAmong(*side, {"a", "b", "e", "up", "down"});
    }
    return words.size() > 1 && isAmong(words.front(), {"hada", "lokr"}) && words[1] == "w";
}

/// A scale or a magnitude goes with the factors, and changes nothing where they are zero.
bool accompaniesFactors(const Tensor& tensor, std::string_view path)
{
    return tensor.elementCount() <= 1 || mentions(path, {"magnitude", "dora"});
}

bool holdsNothing(const Checkpoint& checkpoint)
{
    for (const NodeId id : checkpoint.nodeIds()) {
        const Node& node = checkpoint.node(id);
        const bool isEmptyDictionary = node.kind == NodeKind::Value && checkpoint.valueAt(id).toString() == "{}";
        if (node.kind != NodeKind::Group && node.role != NodeRole::Metadata && !isEmptyDictionary)
            return false;
    }
    return true;
}

} // namespace

bool isAllZero(const Summary& summary)
{
    return summary.count() > 0 && summary.zeros() == summary.count();
}

std::optional<Words> adaptedLayerOf(std::string_view path)
{
    Words words = wordsOf(path);
    for (std::size_t start = words.size(); start-- > 0;) {
        if (beginsFactor(std::span(words).subspan(start))) {
            words.resize(start);
            return words;
        }
    }
    return std::nullopt;
}

std::optional<Finding> judgeAdapter(const Evidence& evidence)
{
    const Checkpoint& checkpoint = evidence.checkpoint;
    if (holdsNothing(checkpoint) && !checkpoint.files().empty() &&
        mentions(fileNameOf(checkpoint.path()), {"adapter", "adapters", "lora"}))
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
        const std::optional<Words> layer = adaptedLayerOf(path);
        const Summary* summary = evidence.results.summaryOf(id);
        if (!layer || !summary)
            return std::nullopt;
        const bool isZeroFactor = isAllZero(*summary) && !mentions(ownNameIn(path), {"bias"});
        isIdle[*layer] |= isZeroFactor;
        if (isZeroFactor)
            finding.tensors.push_back(id);
    }
    if (isIdle.empty() || !std::ranges::all_of(isIdle, [](const auto& layer) { return layer.second; }))
        return std::nullopt;
    finding.message = "This adapter changes nothing: in " +
                      (isIdle.size() == 1 ? "its one layer" : "each of its " + counted(isIdle.size(), "layer")) +
                      ", a factor of the update is still zero.";
    return finding;
}

} // namespace ckpt::rules

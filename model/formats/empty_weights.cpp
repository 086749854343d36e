#include "model/formats/empty_weights.h"

#include "model/core/words.h"

#include <algorithm>
#include <map>
#include <set>

namespace ckpt {
namespace {

/// A loss's class weights and a quantizer's scales may well be empty. So may a bias that a layer does without.
bool namesWeight(std::string_view path)
{
    const std::string_view name = ownNameIn(path);
    std::vector<std::string> words = wordsOf(name);
    const bool isNumbered =
        std::erase_if(words, [](const std::string& word) { return word.front() >= '0' && word.front() <= '9'; }) > 0;
    if (words.empty() || name.ends_with("pos_weight") || path.find("criterion") != std::string_view::npos ||
        mentions(words, {"class", "sample", "loss", "dummy", "cache", "cached"}))
        return false;
    return isAmong(words.back(), {"weight", "qweight", "w", "kernel", "embed", "embedding", "embeddings", "proj"}) ||
           (isNumbered && isAmong(words.back(), {"weights", "vars"})) || words.front() == "lora" ||
           (words.front() == "weight" && mentions(words, {"ih", "hh", "hr", "g", "v", "orig"}));
}

/// The path of another entry of the same layer.
std::string beside(std::string weightPath, std::string_view name)
{
    constexpr std::string_view weight = "weight";
    const std::size_t place = weightPath.rfind(weight);
    return place == std::string::npos ? std::string() : weightPath.replace(place, weight.size(), name);
}

std::vector<NodeId> tensorNames(const Checkpoint& checkpoint)
{
    std::vector<NodeId> names;
    for (const NodeId id : checkpoint.nodeIds()) {
        if (checkpoint.node(id).kind == NodeKind::Tensor && checkpoint.node(id).role == NodeRole::Content)
            names.push_back(id);
    }
    return names;
}

} // namespace

void reportEmptyWeights(CheckpointBuilder& builder)
{
    const Checkpoint& draft = builder.draft();
    const auto tensorAt = [&](NodeId id) -> const Tensor& { return draft.tensor(draft.tensorAt(id)); };
    const auto isWeight = [&](NodeId id) { return namesWeight(draft.pathOf(id)); };
    const std::vector<NodeId> names = tensorNames(draft);
    std::map<std::string, NodeId> empty;
    for (const NodeId id : names) {
        const Tensor& tensor = tensorAt(id);
        if (tensor.status == TensorStatus::Ok && tensor.shape().size() == 1 && tensor.shape().front() == 0)
            empty.emplace(draft.pathOf(id), id);
    }
    if (empty.empty())
        return;

    // A layer that was pruned to no width keeps its axes, and the norm that follows it is then rightly empty.
    const bool hasPrunedLayer = std::ranges::any_of(names, [&](NodeId id) {
        return tensorAt(id).shape().size() > 1 && tensorAt(id).elementCount() == 0 && isWeight(id);
    });
    Finding finding = {
        .code = FindingCode::PointerOnly,
        .message =
            "These weights were saved with the shape [0], and so without their values. DeepSpeed ZeRO-3 and FSDP "
            "leave that of a parameter that was not gathered, and freeing a weight leaves the same.",
        .remedy = "Gather the weights before saving, join the run's partition files, or fill the values from another "
                  "checkpoint.",
        .snippet = "# To join what ZeRO-3 saved: checkpoint-cli export CHECKPOINT_FOLDER model.safetensors\n"
                   "# To save whole weights, set stage3_gather_16bit_weights_on_model_save, and on every rank:\n"
                   "engine.save_16bit_model(\"output\")"};
    std::set<NodeId> groups;
    std::int64_t lost = 0;
    for (const auto& [path, id] : empty) {
        const bool isNorm = mentions(path, {"bn", "norm", "ln"}) || empty.contains(beside(path, "running_mean"));
        if (!isWeight(id) || (hasPrunedLayer && isNorm))
            continue;
        ++lost;
        groups.insert(draft.node(id).parent);
        finding.tensors.push_back(draft.tensorAt(id));
        if (const auto bias = empty.find(beside(path, "bias")); bias != empty.end())
            finding.tensors.push_back(draft.tensorAt(bias->second));
    }

    // Where most weights went that way, so did the parameters with names of their own.
    if (2 * lost > std::ranges::count_if(names, isWeight)) {
        for (const auto& [path, id] : empty) {
            if (groups.contains(draft.node(id).parent) && !isInteger(tensorAt(id).dtype()))
                finding.tensors.push_back(draft.tensorAt(id));
        }
    }
    if (lost > 0)
        builder.report(std::move(finding));
}

} // namespace ckpt

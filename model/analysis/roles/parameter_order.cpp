#include "model/analysis/roles/parameter_order.h"

#include "model/core/words.h"

#include <algorithm>
#include <charconv>
#include <map>

namespace ckpt {
namespace {

/// Modules in the order in which Transformers makes them.
struct ModuleOrder {
    Vocabulary modelTypes;
    Vocabulary before;
    std::string_view stack;
    Vocabulary layer;
    Vocabulary after;
};

/// Where a weight comes: its part of the model, its layer, its module and its place in that.
using Rank = std::tuple<int, std::uint64_t, std::ptrdiff_t, std::ptrdiff_t>;

std::optional<Rank> rankOf(std::string_view key, const ModuleOrder& order)
{
    const Vocabulary leaves = {".lora_A.weight", ".lora_B.weight", ".weight", ".bias"};
    const auto* const leaf = std::ranges::find_if(leaves, [&](std::string_view each) { return key.ends_with(each); });
    if (leaf == leaves.end())
        return std::nullopt;
    key.remove_suffix(leaf->size());
    const auto rankAmong = [&](int part, std::uint64_t layer, Vocabulary modules) -> std::optional<Rank> {
        const auto* const module = std::ranges::find(modules, key);
        if (module == modules.end())
            return std::nullopt;
        return Rank{part, layer, module - modules.begin(), leaf - leaves.begin()};
    };
    if (!key.starts_with(order.stack))
        return isAmong(key, order.before) ? rankAmong(0, 0, order.before) : rankAmong(2, 0, order.after);
    std::uint64_t layer = 0;
    const char* end = std::from_chars(key.data() + order.stack.size(), key.data() + key.size(), layer).ptr;
    key.remove_prefix(std::min<std::size_t>(end + 1 - key.data(), key.size()));
    return rankAmong(1, layer, order.layer);
}

std::vector<NodeId> sortedBy(const ModuleOrder& order, const Manifest& checkpoint, std::span<const NodeId> weights)
{
    // An adapter does not say what type its base is, so its names alone must tell.
    const Value* type = checkpoint.valueBelow(checkpoint.weightsNode(), {"config.json", "model_type"});
    if (type && !isAmong(type->text, order.modelTypes))
        return {};
    std::map<Rank, NodeId> ranked;
    for (const NodeId id : weights) {
        constexpr std::string_view adapterPrefix = "base_model.model.";
        std::string_view key = checkpoint.node(id).name.text;
        const bool isOfAdapter = key.starts_with(adapterPrefix);
        key.remove_prefix(isOfAdapter ? adapterPrefix.size() : 0);
        const std::optional<Rank> rank = type || isOfAdapter ? rankOf(key, order) : std::nullopt;
        if (!rank || !ranked.emplace(*rank, id).second)
            return {};
    }
    std::vector<NodeId> sorted;
    sorted.reserve(ranked.size());
    for (const auto& [rank, id] : ranked)
        sorted.push_back(id);
    return sorted;
}

/// safetensors sorts its keys, so the order has to be known from the architecture.
std::vector<NodeId> inKnownOrder(const Manifest& checkpoint, std::span<const NodeId> weights)
{
    const ModuleOrder llama = {{"gemma", "gemma2", "gemma3_text", "granite", "llama", "ministral", "mistral", "olmo",
                                "phi3", "qwen2", "qwen3", "smollm3"},
                               {"model.embed_tokens"},
                               "model.layers.",
                               {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj",
                                "self_attn.qkv_proj", "self_attn.q_norm", "self_attn.k_norm", "mlp.gate_proj",
                                "mlp.gate_up_proj", "mlp.up_proj", "mlp.down_proj", "input_layernorm",
                                "post_attention_layernorm", "pre_feedforward_layernorm", "post_feedforward_layernorm"},
                               {"model.norm", "lm_head", "score"}};
    const ModuleOrder gpt2 = {{"gpt2"},
                              {"transformer.wte", "transformer.wpe"},
                              "transformer.h.",
                              {"ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"},
                              {"transformer.ln_f", "lm_head", "score"}};
    const ModuleOrder bert = {{"bert"},
                              {"bert.embeddings.word_embeddings", "bert.embeddings.position_embeddings",
                               "bert.embeddings.token_type_embeddings", "bert.embeddings.LayerNorm"},
                              "bert.encoder.layer.",
                              {"attention.self.query", "attention.self.key", "attention.self.value",
                               "attention.output.dense", "attention.output.LayerNorm", "intermediate.dense",
                               "output.dense", "output.LayerNorm"},
                              {"bert.pooler.dense", "classifier", "qa_outputs"}};
    for (const ModuleOrder* order : {&llama, &gpt2, &bert}) {
        if (std::vector<NodeId> sorted = sortedBy(*order, checkpoint, weights); !sorted.empty())
            return sorted;
    }
    return {};
}

} // namespace

std::vector<NodeId> parametersInOrder(const Manifest& checkpoint, std::span<const NodeId> weights, std::size_t groups)
{
    // Trainer keeps the model's order within each group. Other code may sort its groups in any way.
    if (weights.empty() || (groups > 1 && !checkpoint.childNamed(rootNode, "trainer_state")))
        return {};
    const std::optional<Extent>& extent = checkpoint.firstStorageOf(checkpoint.tensorAt(weights.front())).extent;
    if (extent && indexOf(extent->file) < checkpoint.files().size() &&
        checkpoint.fileInfo(extent->file).path.ends_with(".safetensors"))
        return inKnownOrder(checkpoint, weights);
    return {weights.begin(), weights.end()};
}

} // namespace ckpt

#include "model/analysis/compare/converted_names.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/io/checked.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace ckpt {
namespace {

/// What the converter does to an architecture's values, beyond renaming them.
enum class Habit : std::uint8_t { None, InterleavesHeads, AddsOneToNorms, TransposesLayers };

const std::map<std::string_view, Habit>& knownArchitectures()
{
    using enum Habit;
    static const std::map<std::string_view, Habit> habits = {{"gemma", AddsOneToNorms},
                                                             {"gemma2", AddsOneToNorms},
                                                             {"gemma3", AddsOneToNorms},
                                                             {"gpt2", TransposesLayers},
                                                             {"llama", InterleavesHeads},
                                                             {"mistral3", InterleavesHeads},
                                                             {"phi2", None},
                                                             {"phi3", None},
                                                             {"qwen", None},
                                                             {"qwen2", None},
                                                             {"qwen2moe", None},
                                                             {"qwen2vl", None},
                                                             {"qwen3", None},
                                                             {"qwen3moe", None}};
    return habits;
}

using ModuleTable = std::multimap<std::string_view, std::string_view>;

/// Outside the layers, by the module's own name.
const ModuleTable& outerModules()
{
    static const ModuleTable modules = {{"embed_tokens", "token_embd"}, {"wte", "token_embd"},
                                        {"wpe", "position_embd"},       {"norm", "output_norm"},
                                        {"ln_f", "output_norm"},        {"final_layernorm", "output_norm"},
                                        {"lm_head", "output"}};
    return modules;
}

/// Where a module has two, it takes the first that the converted model has.
const ModuleTable& layerModules()
{
    static const ModuleTable modules = {{"input_layernorm", "attn_norm"},
                                        {"ln_1", "attn_norm"},
                                        {"self_attn.q_proj", "attn_q"},
                                        {"self_attn.k_proj", "attn_k"},
                                        {"self_attn.v_proj", "attn_v"},
                                        {"self_attn.qkv_proj", "attn_qkv"},
                                        {"attn.c_attn", "attn_qkv"},
                                        {"self_attn.q_norm", "attn_q_norm"},
                                        {"self_attn.k_norm", "attn_k_norm"},
                                        {"self_attn.o_proj", "attn_output"},
                                        {"self_attn.dense", "attn_output"},
                                        {"attn.c_proj", "attn_output"},
                                        {"post_attention_layernorm", "post_attention_norm"},
                                        {"post_attention_layernorm", "ffn_norm"},
                                        {"pre_feedforward_layernorm", "ffn_norm"},
                                        {"post_feedforward_layernorm", "post_ffw_norm"},
                                        {"ln_2", "ffn_norm"},
                                        {"mlp.gate_proj", "ffn_gate"},
                                        {"mlp.w2", "ffn_gate"},
                                        {"mlp.up_proj", "ffn_up"},
                                        {"mlp.gate_up_proj", "ffn_up"},
                                        {"mlp.fc1", "ffn_up"},
                                        {"mlp.c_fc", "ffn_up"},
                                        {"mlp.w1", "ffn_up"},
                                        {"mlp.down_proj", "ffn_down"},
                                        {"mlp.fc2", "ffn_down"},
                                        {"mlp.c_proj", "ffn_down"},
                                        {"mlp.experts.gate_proj", "ffn_gate_exps"},
                                        {"mlp.experts.up_proj", "ffn_up_exps"},
                                        {"mlp.experts.down_proj", "ffn_down_exps"},
                                        {"block_sparse_moe.experts.w1", "ffn_gate_exps"},
                                        {"block_sparse_moe.experts.w3", "ffn_up_exps"},
                                        {"block_sparse_moe.experts.w2", "ffn_down_exps"},
                                        {"mlp.gate", "ffn_gate_inp"},
                                        {"block_sparse_moe.gate", "ffn_gate_inp"},
                                        {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
                                        {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
                                        {"mlp.shared_expert.down_proj", "ffn_down_shexp"}};
    return modules;
}

/// What the converter may have called a tensor of this name.
std::vector<std::string> convertedNamesOf(const std::string& original)
{
    const std::string dotted = "." + original;
    const std::size_t lastDot = dotted.rfind('.');
    if (lastDot == 0 || mentions(original, {"vision", "visual", "audio", "projector"})) // Those go into another file.
        return {};
    const std::string_view path = std::string_view(dotted).substr(0, lastDot);
    std::string_view module = path.substr(path.rfind('.') + 1);
    std::string layer;
    for (const std::string_view stack : {".layers.", ".h."}) {
        const std::size_t place = path.rfind(stack);
        const std::size_t end = place == std::string_view::npos ? place : path.find('.', place + stack.size());
        if (end != std::string_view::npos) {
            layer = fmt::format("blk.{}.", path.substr(place + stack.size(), end - place - stack.size()));
            module = path.substr(end + 1);
        }
    }
    std::string kind(module);
    std::string ending = dotted.substr(lastDot);
    if (const std::size_t experts = kind.find(".experts."); experts != std::string::npos) {
        const std::size_t number = experts + std::string_view(".experts").size();
        ending += kind.substr(number, kind.rfind('.') - number);
        kind.erase(number, kind.rfind('.') - number);
    }
    std::vector<std::string> names;
    for (auto [entry, end] = (layer.empty() ? outerModules() : layerModules()).equal_range(kind); entry != end; ++entry)
        names.push_back(fmt::format("{}{}{}", layer, entry->second, ending));
    return names;
}

const Value* metadataAt(const Manifest& checkpoint, std::string_view key)
{
    return checkpoint.valueBelow(rootNode, {"__metadata__", key});
}

Conversion conversionOf(const Manifest& converted, NodeId id, const std::string& architecture, Habit habit)
{
    const std::string& name = converted.node(id).name.text;
    const Tensor& tensor = converted.tensor(converted.tensorAt(id));
    const bool isOfKeys = contains(name, ".attn_k.");
    if (habit == Habit::InterleavesHeads && (isOfKeys || contains(name, ".attn_q.")) && tensor.elementCount() > 1) {
        const Value* heads = isOfKeys ? metadataAt(converted, architecture + ".attention.head_count_kv") : nullptr;
        heads = heads ? heads : metadataAt(converted, architecture + ".attention.head_count");
        const std::uint64_t count = heads ? heads->integer : 0;
        const std::uint64_t rows = tensor.shape().front();
        return {.interleavedHeads = count > 0 && rows % count == 0 && rows / count % 2 == 0 ? count : 0};
    }
    return {.isTransposed = habit == Habit::TransposesLayers && name.starts_with("blk.") && tensor.shape().size() == 2,
            .hasOneAdded =
                habit == Habit::AddsOneToNorms && name.ends_with("norm.weight") && tensor.dtype() == DType::Float32};
}

/// Expert 3 of a stack is named like it, with ".3" at the end.
NamedEntries withExpertsApart(const Manifest& converted, const NamedEntries& entries)
{
    NamedEntries apart;
    for (std::size_t i = 0; i < entries.nodes.size(); ++i) {
        const MatchName& name = entries.names[i];
        const bool isStack = name.isTensor && name.text.ends_with("_exps.weight");
        const Shape shape = isStack ? converted.tensor(converted.tensorAt(entries.nodes[i])).shape() : Shape();
        const std::uint64_t experts = shape.size() == 3 ? shape.front() : 0;
        limits::nodes.enforce(checkedAdd(apart.nodes.size(), experts));
        for (std::uint64_t expert = 0; expert < experts; ++expert)
            apart.add(entries.nodes[i], {fmt::format("{}.{}", name.text, expert)}, {.expert = expert});
        if (experts == 0)
            apart.add(entries.nodes[i], name);
    }
    return apart;
}

std::string describeUndoing(Habit habit, std::size_t count)
{
    switch (count == 0 ? Habit::None : habit) {
    case Habit::InterleavesHeads:
        return ", with the query and key rows of " + counted(count, "tensor") + " put back in order";
    case Habit::AddsOneToNorms: return ", with 1 taken off " + counted(count, "norm");
    case Habit::TransposesLayers: return ", with " + counted(count, "weight") + " transposed back";
    case Habit::None: break;
    }
    return {};
}

} // namespace

void NamedEntries::add(NodeId node, MatchName name, const Conversion& conversion)
{
    nodes.push_back(node);
    names.push_back(std::move(name));
    conversions.push_back(conversion);
}

std::string architectureOf(const Manifest& checkpoint)
{
    const Value* architecture = metadataAt(checkpoint, "general.architecture");
    return architecture ? architecture->text : "";
}

Translation translateNames(const Manifest& converted, std::string_view label, NamedEntries& entries,
                           std::span<const MatchName> originals)
{
    if (std::ranges::any_of(originals, [](const MatchName& name) { return contains(name.text, ".experts.0."); }))
        entries = withExpertsApart(converted, entries);
    std::vector<MatchName>& names = entries.names;
    std::map<std::string, std::size_t> untranslated;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (names[i].isTensor)
            untranslated.emplace(names[i].text, i);
    }
    for (const MatchName& original : originals)
        untranslated.erase(original.text);

    const std::string architecture = architectureOf(converted);
    const auto known = knownArchitectures().find(architecture);
    std::size_t undone = 0;
    std::size_t matches = 0;
    for (const MatchName& original : originals) {
        const std::vector<std::string> guesses =
            original.isTensor ? convertedNamesOf(original.text) : std::vector<std::string>();
        const auto name =
            std::ranges::find_if(guesses, [&](const std::string& each) { return untranslated.contains(each); });
        if (name == guesses.end())
            continue;
        if (known == knownArchitectures().end())
            return {.warning =
                        fmt::format("It is not known what llama.cpp's converter does to a \"{}\" model, so its names "
                                    "are not translated.",
                                    printable(architecture))};
        const std::size_t place = untranslated.extract(*name).mapped();
        names[place].text = original.text;
        ++matches;
        if (const Conversion conversion = conversionOf(converted, entries.nodes[place], architecture, known->second);
            conversion != Conversion()) {
            entries.conversions[place] = conversion;
            ++undone;
        }
    }
    if (matches == 0)
        return {};
    return {Inference{.matches = matches,
                      .method = fmt::format("translating llama.cpp's names for {} in {}{}", architecture, label,
                                            describeUndoing(known->second, undone))}};
}

} // namespace ckpt

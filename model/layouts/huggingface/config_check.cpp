#include "model/layouts/huggingface/config_check.h"

#include "model/core/text.h"
#include "model/core/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace ckpt::layouts {
namespace {

struct NamedTensor {
    std::string name;
    TensorId id;
    const Tensor* tensor;

    /// Packed nibbles can be labelled as floats, and are then one column.
    bool isFloatMatrix() const
    {
        return tensor->status == TensorStatus::Ok && tensor->shape().size() == 2 && tensor->shape().back() > 1 &&
               !isInteger(tensor->dtype());
    }

    bool endsIn(Vocabulary endings) const
    {
        return std::ranges::any_of(endings, [&](std::string_view ending) { return ("." + name).ends_with(ending); });
    }
};

std::vector<NamedTensor> tensorsBelow(const Manifest& tree, NodeId top)
{
    std::vector<NamedTensor> tensors;
    for (const NodeId id : tree.subtree(top)) {
        if (tree.node(id).kind == NodeKind::Tensor)
            tensors.push_back({tree.flatNameOf(id, top), tree.tensorAt(id), &tree.tensor(tree.tensorAt(id))});
    }
    return tensors;
}

class ConfigCheck {
public:
    ConfigCheck(const Json& config, const Manifest& tree, NodeId weights)
        : m_whole(config),
          m_config(config.contains("text_config") ? memberOf(config, "text_config") : config),
          m_tensors(tensorsBelow(tree, weights)),
          m_isDamaged(std::ranges::any_of(tree.findings(), [](const Finding& each) {
              return each.verdict() >= Verdict::Corrupt && each.cure == Cure::None;
          }))
    {
    }

    std::vector<Finding> run() &&
    {
        const Vocabulary embeddings = {".embed_tokens.weight", ".wte.weight", ".word_embeddings.weight",
                                       ".embed_in.weight"};
        checkAxis({"vocab_size"}, embeddings, 0);
        checkAxis({"embedding_size", "word_embed_proj_dim", "input_embedding_size", "hidden_size", "n_embd", "d_model"},
                  embeddings, 1);
        checkAxis({"intermediate_size"}, {".mlp.gate_proj.weight", ".intermediate.dense.weight"}, 0);
        // Damage has been reported, and explains whatever is absent.
        if (!m_isDamaged) {
            checkLayers();
            checkHead(embeddings);
        }
        return std::move(m_findings);
    }

private:
    struct Setting {
        std::string_view name;
        std::uint64_t value;
    };

    std::optional<Setting> firstOf(Vocabulary names) const
    {
        for (const std::string_view name : names) {
            if (const std::optional<std::uint64_t> value = countIn(memberOf(m_config, std::string(name))); value > 0U)
                return Setting{name, *value};
        }
        return std::nullopt;
    }

    void checkAxis(Vocabulary settings, Vocabulary endings, std::size_t axis)
    {
        const std::optional<Setting> setting = firstOf(settings);
        std::vector<const NamedTensor*> matches;
        for (const NamedTensor& each : m_tensors) {
            if (each.endsIn(endings) && each.isFloatMatrix() && !mentions(each.name, {"visual", "vision", "audio"}))
                matches.push_back(&each);
        }
        const auto fits = [&](const NamedTensor* each) { return each->tensor->shape()[axis] == setting->value; };
        if (!setting || matches.empty() || std::ranges::any_of(matches, fits))
            return;
        m_findings.push_back(
            {.code = FindingCode::ConfigMismatch,
             .message = fmt::format("has {} {}, and {} is {}.", setting->name, setting->value,
                                    printable(matches.front()->name), shapeText(matches.front()->tensor->shape())),
             .tensors = {matches.front()->id}});
    }

    /// The numbers that follow each prefix such as "model.layers".
    std::map<std::string, std::set<std::uint64_t>> stacksOfLayers() const
    {
        std::map<std::string, std::set<std::uint64_t>> stacks;
        for (const NamedTensor& each : m_tensors) {
            const std::string name = "." + each.name;
            for (const std::string_view marker : {".layers.", ".layer.", ".h.", ".blocks.", ".block."}) {
                const std::size_t place = name.find(marker);
                std::uint64_t number = 0;
                if (place != std::string::npos &&
                    std::from_chars(&name[place + marker.size()], name.data() + name.size(), number).ec == std::errc())
                    stacks[name.substr(1, place + marker.size() - 2)].insert(number);
            }
        }
        return stacks;
    }

    void checkLayers()
    {
        const std::optional<Setting> setting = firstOf({"num_hidden_layers", "n_layer", "n_layers", "num_layers"});
        const auto stacks = stacksOfLayers();
        if (!setting || stacks.empty())
            return;
        const std::uint64_t extra = countIn(memberOf(m_config, "num_nextn_predict_layers")).value_or(0);
        const auto fits = [&](const auto& stack) {
            const std::uint64_t count = stack.second.size();
            return *stack.second.rbegin() + 1 == count && count >= setting->value && count - setting->value <= extra;
        };
        if (std::ranges::any_of(stacks, fits))
            return;
        const auto& [prefix, numbers] =
            *std::ranges::max_element(stacks, {}, [](const auto& stack) { return stack.second.size(); });
        std::vector<std::string> missing;
        for (std::uint64_t number = 0; number < std::min<std::uint64_t>(setting->value, 10'000); ++number) {
            if (!numbers.contains(number))
                missing.push_back(std::to_string(number));
        }
        const std::string lack = missing.size() == 1 ? " Layer " + missing.front() + " is missing."
                                                     : " Layers " + listInWords(missing) + " are missing.";
        m_findings.push_back({FindingCode::ConfigMismatch,
                              fmt::format("has {} {}, and the weights have {} in {}.{}", setting->name, setting->value,
                                          numbers.size(), printable(prefix), missing.empty() ? "" : lack)});
    }

    /// A loader gives a missing head random values, and says so only in a log.
    void checkHead(Vocabulary embeddings)
    {
        const std::optional<Setting> vocabulary = firstOf({"vocab_size"});
        const Json& architectures = memberOf(m_whole, "architectures");
        if (!vocabulary || &m_config != &m_whole || memberOf(m_whole, "tie_word_embeddings") != Json(false) ||
            !architectures.is_array() || architectures.empty() ||
            !textIn(architectures.front()).ends_with("ForCausalLM"))
            return;
        const auto isEmbedding = [&](const NamedTensor& each) { return each.endsIn(embeddings); };
        const auto mayBeHead = [&](const NamedTensor& each) {
            return !isEmbedding(each) && (mentions(each.name, {"head", "heads"}) ||
                                          std::ranges::count(each.tensor->shape(), vocabulary->value) > 0);
        };
        if (std::ranges::any_of(m_tensors, isEmbedding) && std::ranges::none_of(m_tensors, mayBeHead)) {
            m_findings.push_back(
                {FindingCode::ConfigMismatch,
                 "says that the output head is not tied to the embeddings, and the weights have no head."});
        }
    }

    const Json& m_whole;
    const Json& m_config; ///< Of the language model, where there are several parts.
    std::vector<NamedTensor> m_tensors;
    bool m_isDamaged;
    std::vector<Finding> m_findings;
};

} // namespace

std::vector<Finding> checkModelConfig(const Json& config, const Manifest& tree, NodeId weights)
{
    // Of the architectures in Transformers 5.27, these mean something else by one of the usual settings.
    const Vocabulary unusual = {"dory",   "efficientnet", "glm4v", "hrm",    "kyutai",
                                "mllama", "molmo2",       "moshi", "neomme", "seamless"};
    const std::string type = textIn(memberOf(config, "model_type"));
    if (type.empty() || isAmong(type.substr(0, type.find('_')), unusual))
        return {};
    return ConfigCheck(config, tree, weights).run();
}

std::vector<Finding> checkAdapterConfig(const Json& config, const Manifest& tree, NodeId weights)
{
    const std::optional<std::uint64_t> rank = countIn(memberOf(config, "r"));
    if (!rank || textIn(memberOf(config, "peft_type")) != "LORA" || !memberOf(config, "rank_pattern").empty() ||
        !memberOf(config, "target_parameters").empty())
        return {};
    for (const NamedTensor& each : tensorsBelow(tree, weights)) {
        if (each.endsIn({".lora_A.weight"}) && each.isFloatMatrix() && each.tensor->shape().front() != *rank) {
            return {{.code = FindingCode::ConfigMismatch,
                     .message = fmt::format("has r {}, and {} is {}.", *rank, printable(each.name),
                                            shapeText(each.tensor->shape())),
                     .tensors = {each.id}}};
        }
    }
    return {};
}

} // namespace ckpt::layouts

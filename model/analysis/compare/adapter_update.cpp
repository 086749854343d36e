#include "model/analysis/compare/adapter_update.h"

#include "model/core/text.h"
#include "model/encodings/low_rank.h"
#include "model/io/glob.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

namespace ckpt {
namespace {

const Value* settingOf(const Manifest& adapter, std::string_view name)
{
    return adapter.valueBelow(adapter.weightsNode(), {"adapter_config.json", name});
}

bool isOn(const Manifest& adapter, std::string_view name)
{
    const Value* setting = settingOf(adapter, name);
    return setting && setting->integer != 0;
}

/// PEFT's keys are regular expressions, and one from a file could run for ever. The usual ones can be said as globs.
std::optional<std::string> globFor(std::string_view pattern)
{
    constexpr auto translations = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"\\.", "."}, {".*", "*"}, {".+", "?*"}, {"\\d", "[0-9]"}, {".", "?"}});
    std::string glob;
    pattern.remove_prefix(pattern.starts_with('^') ? 1 : 0);
    pattern.remove_suffix(pattern.ends_with('$') ? 1 : 0);
    while (!pattern.empty()) {
        const auto* known =
            std::ranges::find_if(translations, [&](const auto& each) { return pattern.starts_with(each.first); });
        if (known == translations.end() && contains("\\^$*+?()[]{}|", pattern.substr(0, 1)))
            return std::nullopt;
        glob += known == translations.end() ? pattern.substr(0, 1) : known->second;
        pattern.remove_prefix(known == translations.end() ? 1 : known->first.size());
    }
    return glob;
}

std::span<const NodeId> alphaPatternsOf(const Manifest& adapter)
{
    const NodeId config = adapter.childNamed(adapter.weightsNode(), "adapter_config.json").value_or(rootNode);
    const std::optional<NodeId> patterns = adapter.childNamed(config, "alpha_pattern");
    return patterns ? adapter.children(*patterns) : std::span<const NodeId>();
}

double scaleOf(const Manifest& adapter, const std::string& module, std::uint64_t rank)
{
    const Value* alpha = settingOf(adapter, "lora_alpha");
    for (const NodeId id : alphaPatternsOf(adapter)) {
        const std::string& pattern = adapter.node(id).name.text;
        const std::string glob = globFor(pattern).value_or("");
        if (adapter.node(id).kind == NodeKind::Value &&
            (matchesGlob(glob, module) || (!pattern.starts_with('^') && matchesGlob("*." + glob, module)))) {
            alpha = &adapter.valueAt(id);
            break;
        }
    }
    if (!alpha || !alpha->isNumber())
        return 1;
    const double number = alpha->kind == Value::Kind::Real ? alpha->real : static_cast<double>(alpha->integer);
    return number / (isOn(adapter, "use_rslora") ? std::sqrt(rank) : static_cast<double>(rank));
}

} // namespace

Shape AdapterUpdate::shapeIn(const Manifest& adapter) const
{
    Shape shape = adapter.tensor(down).shape();
    shape.front() = adapter.tensor(up).shape().front();
    return isTransposed ? Shape(shape.rbegin(), shape.rend()) : shape;
}

TensorReader AdapterUpdate::addedTo(const TensorReader& weight, const Checkpoint& adapter) const
{
    const TensorReader left(adapter, up);
    const TensorReader right(adapter, down);
    return isTransposed ? encodings::plusProduct(weight, scale, right.withAxesReversed(), left.withAxesReversed())
                        : encodings::plusProduct(weight, scale, left, right);
}

std::string nameInBase(std::string name)
{
    for (const std::string_view part : {"base_model.model.", "base_layer."}) {
        if (const std::size_t place = name.find(part); place != std::string::npos)
            name.erase(place, part.size());
    }
    return name;
}

std::vector<NamedUpdate> updatesIn(const Manifest& adapter)
{
    std::map<std::string, NodeId, std::less<>> byKey;
    for (const NodeId id : adapter.children(adapter.weightsNode())) {
        const Node& node = adapter.node(id);
        if (node.kind == NodeKind::Tensor && contains(node.name.text, ".lora_") &&
            adapter.tensor(adapter.tensorAt(id)).shape().size() >= 2)
            byKey.emplace(node.name.text, id);
    }
    std::vector<NamedUpdate> updates;
    for (const auto& [key, downName] : byKey) {
        const bool isOfEmbedding = key.ends_with(".lora_embedding_A");
        const std::string module = key.substr(0, key.rfind(".lora_"));
        const auto upName = byKey.find(module + (isOfEmbedding ? ".lora_embedding_B" : ".lora_B.weight"));
        if (upName == byKey.end() || (!isOfEmbedding && !key.ends_with(".lora_A.weight")))
            continue;
        const TensorId down = adapter.tensorAt(downName);
        const TensorId up = adapter.tensorAt(upName->second);
        const std::uint64_t rank = adapter.tensor(down).shape().front();
        const Shape& upShape = adapter.tensor(up).shape();
        if (rank == 0 || upShape[1] != rank || adapter.tensor(up).elementCount() != upShape[0] * rank)
            continue;
        const bool isTransposed = adapter.tensor(down).shape().size() == 2 && upShape.size() == 2 &&
                                  (isOfEmbedding || isOn(adapter, "fan_in_fan_out"));
        updates.push_back(
            {nameInBase(adapter.flatNameOf(downName).substr(0, adapter.flatNameOf(downName).rfind(".lora_"))) +
                 ".weight",
             downName,
             upName->second,
             {down, up, rank, scaleOf(adapter, nameInBase(module), rank), isTransposed}});
    }
    return updates;
}

std::string obstacleToUpdates(const Manifest& adapter, std::span<const NamedUpdate> updates)
{
    if (!settingOf(adapter, "lora_alpha"))
        return "its scale is in adapter_config.json, so name its folder";
    if (const Value* layers = settingOf(adapter, "layer_replication"); layers && layers->kind != Value::Kind::None)
        return "it repeats layers of its base";
    for (const NodeId id : alphaPatternsOf(adapter)) {
        if (!globFor(adapter.node(id).name.text))
            return "its scale depends on the regular expression " + printable(adapter.node(id).name.text);
    }
    std::set<NodeId> factors;
    for (const NamedUpdate& each : updates)
        factors.insert({each.downName, each.upName});
    for (const NodeId id : adapter.children(adapter.weightsNode())) {
        const std::string& key = adapter.node(id).name.text;
        if ((contains(key, ".lora_") || contains(key, ".token_adapter.")) && !factors.contains(id))
            return "it does more than add a product, with " + printable(key);
    }
    return {};
}

} // namespace ckpt

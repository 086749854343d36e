#include "model/analysis/compare/adapter_update.h"

#include "model/core/text.h"
#include "model/encodings/low_rank.h"

#include <cmath>
#include <map>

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

double scaleOf(const Manifest& adapter, std::string_view module, std::uint64_t rank)
{
    const Value* alpha = settingOf(adapter, "lora_alpha");
    const NodeId config = adapter.childNamed(adapter.weightsNode(), "adapter_config.json").value_or(rootNode);
    const std::optional<NodeId> patterns = adapter.childNamed(config, "alpha_pattern");
    for (const NodeId id : patterns ? adapter.children(*patterns) : std::span<const NodeId>()) {
        const std::string& ending = adapter.node(id).name.text;
        if (adapter.node(id).kind == NodeKind::Value && (module == ending || module.ends_with("." + ending))) {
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
    const std::uint64_t inputs = adapter.tensor(down).shape().back();
    const std::uint64_t outputs = adapter.tensor(up).shape().front();
    return isTransposed ? Shape{inputs, outputs} : Shape{outputs, inputs};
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
            adapter.tensor(adapter.tensorAt(id)).shape().size() == 2)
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
        if (rank == 0 || adapter.tensor(up).shape().back() != rank)
            continue;
        updates.push_back(
            {nameInBase(adapter.flatNameOf(downName).substr(0, adapter.flatNameOf(downName).rfind(".lora_"))) +
                 ".weight",
             downName,
             upName->second,
             {down, up, rank, scaleOf(adapter, nameInBase(module), rank),
              isOfEmbedding || isOn(adapter, "fan_in_fan_out")}});
    }
    return updates;
}

std::string caveatOf(const Manifest& adapter)
{
    if (!settingOf(adapter, "lora_alpha"))
        return "Without its adapter_config.json the adapter's scale is not known, and is taken to be 1. Compare its "
               "folder.";
    return isOn(adapter, "use_dora") ? "DoRA also rescales each row, which is not applied here." : "";
}

} // namespace ckpt

#include "model/formats/pytorch/modules.h"

#include "model/core/text.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// The classes whose state dict is known not to be their parameters and buffers, by how their names start.
constexpr auto ownStateDicts = std::to_array<std::string_view>({
    "bitsandbytes.nn.modules.Linear",
    "megatron.core.tensor_parallel.",
    "torch.ScriptObject",
    "torch._C.ScriptObject",
    "torch.ao.nn.intrinsic.quantized.",
    "torch.ao.nn.quantized.",
    "torch.ao.nn.sparse.",
    "torch.ao.pruning.sparsifier.utils.FakeSparsity",
    "torch.nn.intrinsic.quantized.",
    "torch.nn.quantized.",
    "transformer_engine.pytorch.",
});

bool hasOwnStateDict(std::string_view typeName)
{
    const auto matches = [&](std::string_view start) { return typeName.starts_with(start); };
    return std::ranges::any_of(ownStateDicts, matches) && !typeName.ends_with("FloatFunctional");
}

/// The hook of `spectral_norm` only adds a version, which its loader can do without.
bool hasStateDictHook(const Checkpoint& source, NodeId attribute)
{
    const std::string& name = source.node(attribute).name.text;
    const auto matters = [&](NodeId hook) {
        return source.node(hook).typeName != "torch.nn.utils.spectral_norm.SpectralNormStateDictHook";
    };
    return (name == "_state_dict_hooks" || name == "_state_dict_pre_hooks") &&
           std::ranges::any_of(source.children(attribute), matters);
}

/// Whether it is a tensor, a module, or a place for one that is None.
bool fitsInStateDict(const Checkpoint& source, NodeId member)
{
    const bool isReference = source.node(member).kind == NodeKind::Reference;
    const Node& node = source.node(isReference ? source.targetOf(member) : member);
    if (node.kind == NodeKind::Value)
        return source.valueAt(member).kind == Value::Kind::None;
    return node.kind == NodeKind::Tensor || (node.kind == NodeKind::Group && node.groupKind == GroupKind::Module);
}

std::string obstacleInModule(const Checkpoint& source, NodeId module)
{
    for (const NodeId id : source.children(module)) {
        const Node& node = source.node(id);
        if (node.role == NodeRole::Content && !fitsInStateDict(source, id))
            return "only the code of its member " + printable(node.name.text) +
                   " can tell what that adds to a state dict";
        if (node.role != NodeRole::Content && hasStateDictHook(source, id))
            return "it has a hook that changes its state dict";
        if (node.role != NodeRole::Content && contains(node.name.text, "extra_state"))
            return "it has extra state, which only its own code can put into a state dict";
    }
    return {};
}

} // namespace

std::optional<python::Instance> wrappedModuleIn(Graph& graph, const Object& object)
{
    const std::string_view callee = python::classIn(object.callee()).text();
    if (callee == "torch.fx.graph_module.reduce_graph_module")
        return python::Instance{.typeName = "torch.fx.graph_module.GraphModule", .state = &object.argument(0)};
    if (callee != "torch._dynamo.eval_frame.OptimizedModule" || !object.argument(0).exists())
        return std::nullopt;
    Object& state = graph.collection(Kind::Dict);
    for (const std::string_view name : python::moduleRegisters)
        graph.insert(state, graph.word(name), graph.collection(Kind::Dict));
    graph.insert(state.get("_modules"), graph.word("_orig_mod"), object.argument(0));
    return python::Instance{.typeName = std::string(callee), .state = &state};
}

std::string obstacleIn(const Checkpoint& source, NodeId group)
{
    const Node& node = source.node(group);
    if (hasOwnStateDict(node.typeName))
        return "only the code of " + printable(node.typeName) + " can tell its state dict";
    if (node.groupKind == GroupKind::Module)
        return obstacleInModule(source, group);
    const auto isRegister = [&](NodeId id) {
        const Node& child = source.node(id);
        return child.groupKind == GroupKind::Dictionary && child.kind == NodeKind::Group &&
               (child.name.text == "_modules" || child.name.text == "_buffers");
    };
    if (node.groupKind == GroupKind::Object && std::ranges::any_of(source.children(group), isRegister))
        return printable(node.typeName) + " pickles only a part of a module";
    return {};
}

std::optional<int> versionOfModule(std::string_view typeName)
{
    if (typeName.starts_with("torch.nn.modules.batchnorm.") || typeName.starts_with("torch.nn.modules.instancenorm.") ||
        (contains(typeName, "nn.intrinsic.qat.modules.conv_fused.ConvBn") && typeName.starts_with("torch.")))
        return 2;
    if (typeName == "torchvision.models.mnasnet.MNASNet") // It refuses a state dict that has no version.
        return 2;
    if (typeName.starts_with("torch.") && contains(typeName, "quantization.observer.") &&
        (contains(typeName, "MinMax") || contains(typeName, "Histogram")))
        return 3;
    return typeName.starts_with("torch.") ? std::optional(1) : std::nullopt;
}

} // namespace ckpt::pytorch

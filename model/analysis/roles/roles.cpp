#include "model/analysis/roles/roles.h"

#include "model/core/text.h"
#include "model/core/totals.h"
#include "model/core/words.h"
#include "model/io/paths.h"

#include <algorithm>
#include <unordered_map>

namespace ckpt {
namespace {

const Vocabulary optimizerWords = {"optimizer", "optimizers", "optimiser", "optimisers", "optim", "optimise"};
const Vocabulary optimizerClasses = {"adam", "adamw", "sgd", "rmsprop", "adagrad", "adadelta"};
const Vocabulary otherWords = {"rng",     "rngs",      "replay", "rollout", "dataloader",
                               "sampler", "callbacks", "loops",  "scaler"};
const Vocabulary modelWords = {"model", "models", "net", "network", "params", "parameters", "weights", "ps"};

// These count only at the end of a name: "val_history" is a history, and "history_encoder" is not.
const Vocabulary historyNouns = {"history", "histories", "hist", "loss", "losses",   "metrics",    "log",   "logs",
                                 "curve",   "curves",    "acc",  "accs", "accuracy", "accuracies", "score", "scores",
                                 "error",   "errors",    "mse",  "mae",  "rmse",     "auc",        "iou",   "miou",
                                 "dice",    "psnr",      "bleu", "wer",  "recall",   "perplexity", "lrs",   "results"};
const Vocabulary otherNouns = {"buffer",     "memory",  "observations", "obs",       "actions",
                               "reward",     "rewards", "done",         "dones",     "priorities",
                               "advantages", "dataset", "seed",         "grad",      "grads",
                               "gradients",  "labels",  "predictions",  "scheduler", "schedulers"};

/// These belong to a layer, whatever the groups above it are called.
const Vocabulary layerWords = {"weight", "bias",      "kernel",  "w",      "vars",
                               "embed",  "embedding", "running", "moving", "tracked"};
const Vocabulary parameterWords = {"weight", "weights",   "bias",       "biases",     "kernel",      "gamma", "beta",
                                   "γ",      "β",         "w",          "wi",         "wh",          "b",     "coef",
                                   "coefs",  "theta",     "θ",          "parameters", "params",      "ps",    "lora",
                                   "embed",  "embedding", "embeddings", "scale",      "temperature", "cls"};
const Vocabulary statisticWords = {"running", "moving", "mean", "var", "variance", "std",    "avg",  "sum",  "count",
                                   "mask",    "masked", "min",  "max", "class",    "sample", "loss", "alibi"};

/// Numbers aside, the last word.
std::string_view nounOf(std::span<const std::string> words)
{
    while (!words.empty() && isNumber(words.back()))
        words = words.first(words.size() - 1);
    return words.empty() ? std::string_view() : words.back();
}

/// TensorFlow's first API names a slot after its variable and its optimizer: "conv1/weights/Adam_1".
bool namesSlot(std::string_view name)
{
    name = name.substr(0, name.find_last_not_of("_0123456789") + 1);
    const std::size_t slash = name.rfind('/');
    const std::string_view last = name.substr(slash + 1);
    return isAmong(last, {"beta1_power", "beta2_power"}) ||
           (slash != std::string_view::npos && isAmong(last, {"Adam", "AdamW", "Adamax", "Nadam", "Momentum", "RMSProp",
                                                              "Adagrad", "Adadelta", "Ftrl", "adam_m", "adam_v"}));
}

/// For one step of a dotted name.
std::optional<Role> roleOfStep(std::string_view step)
{
    const std::vector<std::string> words = wordsOf(step);
    if (mentions(words, optimizerWords) || step.starts_with("opt_st") || contains(step, "_opt_state") ||
        step.starts_with("exp_avg") || namesSlot(step) ||
        isAmong(step, {"param_states", "momentum_buffer", "square_avg", "fisher", "adam", "Adam"}))
        return Role::Optimizer;
    if (mentions(words, otherWords) || isAmong(nounOf(words), otherNouns) || step.ends_with("random_state") ||
        step.ends_with("random_key") || step == "_fit_X") // That is scikit-learn's copy of its training data.
        return Role::Other;
    return std::nullopt;
}

/// Remembers what `roleOfStep` said, since a model's names are made of few steps.
class StepRoles {
public:
    std::optional<Role> of(std::string_view step)
    {
        if (isNumber(step))
            return std::nullopt;
        const auto [known, isNew] = m_known.try_emplace(step);
        if (isNew)
            known->second = roleOfStep(step);
        return known->second;
    }

private:
    std::unordered_map<std::string_view, std::optional<Role>> m_known;
};

/// A layer can have `scores` or an `A_log` among its parameters, so nothing inside a dotted name is a history.
bool namesHistory(std::string_view name)
{
    const std::size_t dot = name.find('.');
    const std::vector<std::string> words = wordsOf(name.substr(0, dot));
    if (dot != std::string::npos)
        return isAmong(nounOf(words), {"history", "metrics"});
    const bool namesSymbol = words.size() > 1 && words.front().size() == 1;
    if (words.empty() || namesSymbol)
        return false;
    const bool namesValue = words.size() > 1 && isNumber(words[1]); // The exporter to ONNX calls weights val_8.
    return isAmong(nounOf(words), historyNouns) || (words.front() == "val" && !namesValue);
}

/// By its kind or its name, or since it holds a layer's tensors.
bool isModel(const Manifest& checkpoint, NodeId id)
{
    const Node& node = checkpoint.node(id);
    if (node.kind != NodeKind::Group || node.groupKind == GroupKind::Module)
        return node.kind == NodeKind::Group;
    const auto isOfLayer = [&](NodeId child) {
        const Node& entry = checkpoint.node(child);
        return entry.kind == NodeKind::Tensor && (entry.name.text.ends_with("weight") || entry.name.text == "kernel");
    };
    return id != rootNode && (isAmong(nounOf(wordsOf(node.name.text)), modelWords) ||
                              std::ranges::any_of(checkpoint.children(id), isOfLayer));
}

/// A trainer saves some things in files of their own, such as optimizer.pt and rng_state_3.pth.
Role roleOfFile(const Manifest& checkpoint)
{
    if (checkpoint.format().holdsOptimizerState)
        return Role::Optimizer;
    const std::string name = fileNameOf(checkpoint.path());
    std::string stem = name.substr(0, name.find('.'));
    stem.erase(stem.find_last_not_of("0123456789_-") + 1);
    if (isAmong(stem, {"optimizer", "optimiser", "optim", "optimizer_state", "opt_state"}))
        return Role::Optimizer;
    return isAmong(stem, {"rng_state", "random_states", "replay", "replay_buffer", "scheduler", "scaler"})
               ? Role::Other
               : Role::Weight;
}

/// Optax's states are saved without their classes, and are known by their fields.
bool isOptaxState(const Manifest& checkpoint, NodeId id)
{
    constexpr std::size_t mostFields = 6;
    if (checkpoint.children(id).size() > mostFields)
        return false;
    const auto has = [&](Vocabulary fields) {
        return std::ranges::any_of(checkpoint.children(id),
                                   [&](NodeId child) { return isAmong(checkpoint.node(child).name.text, fields); });
    };
    if (has({"params", "model", "weight", "kernel"}))
        return false;
    const bool isLinkOfChain = isNumber(checkpoint.node(id).name.text) && checkpoint.children(id).size() == 1;
    return (has({"count"}) && has({"mu", "nu", "v_row", "hyperparams"})) ||
           has({"inner_state", "inner_states", "inner_opt_state", "sum_of_squares"}) ||
           (isLinkOfChain && has({"trace", "nu"}));
}

/// Flax's optimizers hold the model that they train: as `target` beside `state`, or later beside `opt_state`.
bool isModelOfOptimizer(const Manifest& checkpoint, NodeId id)
{
    const Node& node = checkpoint.node(id);
    if (node.kind != NodeKind::Group || !isAmong(node.name.text, {"target", "model", "params"}) ||
        checkpoint.children(node.parent).size() > 8)
        return false;
    const std::optional<NodeId> state = checkpoint.childNamed(node.parent, "state");
    return checkpoint.childNamed(node.parent, "opt_state") || (state && checkpoint.childNamed(*state, "param_states"));
}

/// By its class, or by the entries of PyTorch's state dict of one, or of a `Leaf` of Optimisers.jl.
bool isOptimizer(const Manifest& checkpoint, NodeId id)
{
    const Node& node = checkpoint.node(id);
    if (node.kind != NodeKind::Group || node.groupKind == GroupKind::Module)
        return false;
    const std::vector<std::string> type = wordsOf(std::string_view(node.typeName).substr(0, node.typeName.find('{')));
    return node.name.text == "opt" || mentions(type, optimizerWords) || mentions(type, optimizerClasses) ||
           isOptaxState(checkpoint, id) ||
           (checkpoint.childNamed(id, "state") &&
            (checkpoint.childNamed(id, "param_groups") || checkpoint.childNamed(id, "rule")));
}

/// The role that a node has by its own name and those above it, and passes down. Inside a model it is `Parameter`.
Role contextOf(const Manifest& checkpoint, NodeId id, Role above, StepRoles& steps)
{
    if (above == Role::Optimizer && isModelOfOptimizer(checkpoint, id))
        return Role::Parameter;
    if (above == Role::Optimizer || isOptimizer(checkpoint, id))
        return Role::Optimizer;
    const std::string_view name = checkpoint.node(id).name.text;
    if (checkpoint.node(id).name.kind == Segment::Kind::Identity)
        return above;
    Role context = above;
    if (isWeight(above) && checkpoint.node(id).role == NodeRole::Attribute)
        context = Role::Other;
    else if (above != Role::Other && isModel(checkpoint, id))
        context = Role::Parameter;
    else if (above == Role::Weight && namesHistory(name))
        context = Role::History;
    for (std::size_t start = 0, end = 0; start < name.size(); start = end + 1) {
        end = std::min(name.find('.', start), name.size());
        if (const std::optional<Role> role = steps.of(name.substr(start, end - start)))
            context = isWeight(context) ? *role : std::min(context, *role);
    }
    return context;
}

/// The words of the nearest name that is more than a number: "weights/3" is one of the weights.
std::vector<std::string> ownWordsOf(const Manifest& checkpoint, NodeId id)
{
    // Flax boxes a variable, so that "kernel/value" is the kernel.
    if (checkpoint.node(id).name.text == "value" && checkpoint.node(id).depth > 1 &&
        checkpoint.children(checkpoint.node(id).parent).size() == 1)
        id = checkpoint.node(id).parent;
    std::vector<std::string> words;
    for (; id != rootNode && nounOf(words).empty(); id = checkpoint.node(id).parent)
        words = wordsOf(ownNameIn(checkpoint.node(id).name.text));
    return words;
}

Role roleOfLeaf(const Manifest& checkpoint, NodeId id, Role context)
{
    if (context == Role::Optimizer || checkpoint.node(id).role == NodeRole::Attribute)
        return context;
    const std::vector<std::string> words = ownWordsOf(checkpoint, id);
    const bool isNamedAside =
        !words.empty() && (isAmong(nounOf(words), otherNouns) || isAmong(nounOf(words), historyNouns));
    if (!isWeight(context) && (isNamedAside || !mentions(words, layerWords)))
        return context;

    // Keras 3 numbers all that a layer holds, and only its shape tells a kernel from a moving variance.
    const bool isKerasKernel = nounOf(words) == "vars" && checkpoint.node(id).kind == NodeKind::Tensor &&
                               isMatrix(checkpoint.tensor(checkpoint.tensorAt(id)).shape());
    return isKerasKernel ||
                   (mentions(words, parameterWords) && !mentions(words, statisticWords) && nounOf(words) != "norm")
               ? Role::Parameter
               : Role::Weight;
}

} // namespace

std::string_view nameOf(Role role)
{
    if (isWeight(role))
        return "weight";
    return role == Role::Optimizer ? "optimizer" : "other";
}

bool isMatrix(const Shape& shape)
{
    return std::ranges::count_if(shape, [](std::uint64_t length) { return length > 1; }) >= 2;
}

std::vector<NodeId> weightsOf(const Manifest& checkpoint, const Roles& roles)
{
    std::vector<NodeId> names;
    std::vector<bool> isListed(checkpoint.tensorIds().size());
    for (const NodeId id : checkpoint.subtree()) {
        const Node& node = checkpoint.node(id);
        if (node.kind != NodeKind::Tensor || node.role == NodeRole::Part || node.role == NodeRole::Metadata ||
            !isWeight(roles.of(id)))
            continue;
        if (!isListed[indexOf(checkpoint.tensorAt(id))])
            names.push_back(id);
        isListed[indexOf(checkpoint.tensorAt(id))] = true;
    }
    return names;
}

std::uint64_t parameterCount(const Manifest& checkpoint, const Roles& roles)
{
    Totals totals;
    for (const NodeId id : weightsOf(checkpoint, roles))
        totals.add(checkpoint.tensor(checkpoint.tensorAt(id)));
    return totals.elements;
}

Roles::Roles(const Manifest& checkpoint)
    : m_nodes(checkpoint.nodeIds().size(), Role::Weight), m_tensors(checkpoint.tensorIds().size(), Role::History)
{
    m_nodes.front() = roleOfFile(checkpoint);
    StepRoles steps;
    for (const NodeId id : checkpoint.nodeIds()) {
        const Node& node = checkpoint.node(id);
        const Role context = contextOf(checkpoint, id, m_nodes[indexOf(node.parent)], steps);
        m_nodes[indexOf(id)] = node.kind == NodeKind::Group ? context : roleOfLeaf(checkpoint, id, context);
        if (node.kind == NodeKind::Tensor && checkpoint.packedWeightOf(checkpoint.tensorAt(id)))
            m_nodes[indexOf(id)] = of(node.parent);
        m_hasParameters = m_hasParameters || (node.kind != NodeKind::Group && of(id) == Role::Parameter);
    }
    demoteTopLevelExtras(checkpoint);
    for (const NodeId id : checkpoint.nodeIds()) {
        if (checkpoint.node(id).kind != NodeKind::Tensor)
            continue;
        Role& role = m_tensors[indexOf(checkpoint.tensorAt(id))];
        role = std::min(role, of(id));
    }
}

/// Where all parameters are inside groups, as in {"model": ..., "best": ...}, a number or a vector at the top is not
/// a part of the model.
void Roles::demoteTopLevelExtras(const Manifest& checkpoint)
{
    const std::span<const NodeId> top = checkpoint.children(rootNode);
    if (checkpoint.node(rootNode).groupKind == GroupKind::Module || !m_hasParameters ||
        std::ranges::any_of(
            top, [&](NodeId id) { return checkpoint.node(id).kind != NodeKind::Group && of(id) == Role::Parameter; }))
        return;
    for (const NodeId id : top) {
        const NodeKind kind = checkpoint.node(id).kind;
        const bool isSmall = kind == NodeKind::Value || (kind == NodeKind::Tensor && checkpoint.children(id).empty() &&
                                                         !isMatrix(checkpoint.tensor(checkpoint.tensorAt(id)).shape()));
        if (isSmall && of(id) == Role::Weight)
            m_nodes[indexOf(id)] = Role::Other;
    }
}

} // namespace ckpt

#include "model/layouts/assembly/meaning.h"

#include "model/analysis/roles/roles.h"
#include "model/core/words.h"
#include "model/layouts/assembly/branch.h"
#include "model/layouts/saves.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

/// By node. A counter or a seed is a weight only for want of a better role, so it takes a parameter or a matrix.
std::vector<bool> findWeightHolders(const Checkpoint& tree, const Roles& roles)
{
    std::vector<bool> holds(tree.nodeIds().size());
    for (std::size_t index = holds.size(); index-- > 1;) {
        const auto id = static_cast<NodeId>(index);
        if (tree.node(id).kind == NodeKind::Tensor) {
            holds[index] = roles.of(id) == Role::Parameter ||
                           (roles.of(id) == Role::Weight && isMatrix(tree.tensor(tree.tensorAt(id)).shape()));
        }
        if (holds[index])
            holds[indexOf(tree.node(id).parent)] = true;
    }
    return holds;
}

/// Goes down through wrappers such as {"app": {"model": ...}}, whose names no loader of the model expects.
void locateWeights(const Checkpoint& tree, const Roles& roles, NodeId top, Composition& composition)
{
    const std::vector<bool> holders = findWeightHolders(tree, roles);
    const auto holdsWeights = [&](NodeId id) { return holders[indexOf(id)]; };
    while (std::ranges::count_if(tree.children(top), holdsWeights) == 1) {
        const NodeId child = *std::ranges::find_if(tree.children(top), holdsWeights);
        if (tree.node(child).kind != NodeKind::Group ||
            !mentions(tree.node(child).name.text, {"model", "module", "net", "network", "app", "state", "weights"}))
            break;
        top = child;
    }
    composition.weights = top;

    // Some trainers put the model's keys at the top, beside the optimizer and their own records.
    const auto isOptimizer = [&](NodeId id) { return roles.of(id) == Role::Optimizer; };
    if (!holdsWeights(top) || std::ranges::none_of(tree.children(top), isOptimizer))
        return;
    for (const NodeId child : tree.children(top)) {
        const bool isBuffer = tree.node(child).kind == NodeKind::Tensor && !isOptimizer(child);
        if (!holdsWeights(child) && !isBuffer && tree.node(child).role == NodeRole::Content)
            composition.stateAmongWeights.push_back(child);
    }
}

/// The run's own count comes before the folder's name, and that before an optimizer's, which skips and restarts.
std::optional<std::uint64_t> findStep(const Checkpoint& tree, const Roles& roles)
{
    std::optional<std::uint64_t> ofOptimizer;
    for (const NodeId id : tree.nodeIds()) {
        const Node& node = tree.node(id);
        const bool isOfOptimizer = roles.of(id) == Role::Optimizer;
        if (node.role != NodeRole::Content || (isOfOptimizer ? ofOptimizer.has_value() : node.depth > 3) ||
            !isAmong(node.name.text, {"step", "global_step", "global_steps", "iteration"}))
            continue;
        const std::optional<std::uint64_t> step = Branch(&tree, id).count();
        if (step && !isOfOptimizer)
            return step;
        ofOptimizer = ofOptimizer ? ofOptimizer : step;
    }
    const std::optional<std::uint64_t> named = stepInName(fileNameOf(absolutePath(tree.composition()->folder)));
    return named ? named : ofOptimizer;
}

} // namespace

void settleMeaning(CheckpointBuilder& builder, std::optional<NodeId> weightsBelow, std::vector<Duplicate> duplicates)
{
    const Checkpoint& tree = builder.draft();
    const Roles roles(tree);
    Composition& composition = builder.composition();
    for (const NodeId id : weightsBelow ? tree.subtree() : std::vector<NodeId>())
        composition.hasOptimizer |= tree.node(id).role == NodeRole::Content && roles.of(id) == Role::Optimizer;
    if (weightsBelow)
        locateWeights(tree, roles, *weightsBelow, composition);
    if (!composition.step && (weightsBelow || composition.hasOptimizer))
        composition.step = findStep(tree, roles);

    // Each rank has random numbers of its own, and unless they are synchronised, running statistics too.
    const auto ownStatistics = std::make_shared<const Finding>(
        Finding{.code = FindingCode::ReplicasDiffer,
                .message = "Each rank has its own values of these buffers. The first rank's are shown and exported.",
                .excused = true});
    for (Duplicate& duplicate : duplicates) {
        const Role role = roles.of(duplicate.tensor);
        const bool isReplica = duplicate.ifDifferent->code == FindingCode::ReplicasDiffer;
        if (isReplica && role > Role::Optimizer)
            continue;
        if (isReplica && role == Role::Weight && tree.tensor(duplicate.tensor).rankCount == 0 &&
            !isMatrix(tree.tensor(duplicate.tensor).shape()))
            duplicate.ifDifferent = ownStatistics;
        builder.addDuplicate(std::move(duplicate));
    }
}

} // namespace ckpt::layouts

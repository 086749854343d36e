#include "model/formats/julia/flat_names.h"

namespace ckpt::julia {

void predictFlatNames(const Checkpoint& origin, const std::map<TensorId, Ref>& arrays, const Contents& contents,
                      WritePlan& plan)
{
    CheckpointBuilder builder(origin.path(), contents.graph.stopToken());
    const TreeIndex index = buildTree(contents, builder);
    const Checkpoint& written = builder.draft();
    std::multiset<std::pair<Ref, std::string>> unclaimed;
    for (const NodeId id : written.nodeIds()) {
        if (written.node(id).kind == NodeKind::Tensor && written.node(id).role != NodeRole::Part)
            unclaimed.emplace(index.tensors[indexOf(written.tensorAt(id))], written.flatNameOf(id));
    }

    std::vector<std::pair<NodeId, Ref>> moved;
    for (const NodeId id : origin.nodeIds()) {
        const bool isName = origin.node(id).kind == NodeKind::Tensor && origin.node(id).role != NodeRole::Part;
        const auto array = isName ? arrays.find(origin.tensorAt(id)) : arrays.end();
        if (array == arrays.end())
            continue;
        if (const auto same = unclaimed.find({array->second, origin.flatNameOf(id)}); same != unclaimed.end())
            unclaimed.erase(same);
        else
            moved.emplace_back(id, array->second);
    }
    for (const auto& [id, array] : moved) {
        const auto other = unclaimed.lower_bound({array, {}});
        if (other != unclaimed.end() && other->first == array) {
            plan.flatNames[id] = other->second;
            unclaimed.erase(other);
        }
    }
}

} // namespace ckpt::julia

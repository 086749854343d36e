#include "model/formats/julia/holders.h"

namespace ckpt::julia {

std::unordered_set<Ref> withHolders(Graph& graph, bool (*isSought)(Object&))
{
    std::unordered_map<Ref, Refs> holders;
    Refs pending;
    for (Object& object : graph.objects()) {
        if (isSought(object))
            pending.push_back(&object);
        for (Ref item : object.items)
            holders[item].push_back(&object);
        holders[object.type].push_back(&object);
    }
    std::unordered_set<Ref> found;
    while (!pending.empty()) {
        Ref object = pending.back();
        pending.pop_back();
        if (found.insert(object).second)
            pending.insert(pending.end(), holders[object].begin(), holders[object].end());
    }
    return found;
}

} // namespace ckpt::julia

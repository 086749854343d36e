#include "model/formats/contract/twins.h"

#include "model/core/remedy.h"

namespace ckpt {

void Twins::refuse(const std::string& reason) const
{
    throw Refusal(twin.path() + " cannot complete this file: " + reason +
                      ". Use another save of the same run, or write only what survives or matches.",
                  {Remedy::Action::DropLost});
}

std::vector<std::optional<NodeId>> counterpartsOf(const Checkpoint& own, const Checkpoint& other)
{
    std::vector<std::optional<NodeId>> counterparts(own.nodeIds().size());
    counterparts.front() = rootNode;
    for (const NodeId parent : own.nodeIds()) {
        if (!counterparts[indexOf(parent)] || own.children(parent).empty())
            continue;
        std::multimap<std::string_view, NodeId> unclaimed; // The keys 1 and "1" are spelled alike.
        for (const NodeId id : other.children(*counterparts[indexOf(parent)]))
            unclaimed.emplace(other.node(id).name.text, id);

        std::vector<NodeId> unpaired;
        for (const NodeId id : own.children(parent)) {
            const Node& node = own.node(id);
            const auto match = unclaimed.lower_bound(node.name.text);
            if (match != unclaimed.end() && match->first == node.name.text)
                counterparts[indexOf(id)] = unclaimed.extract(match).mapped();
            else if (node.kind == NodeKind::Group && node.name.kind != Segment::Kind::Invented)
                unpaired.push_back(id);
        }
        std::erase_if(unclaimed, [&](const auto& entry) { return other.node(entry.second).kind != NodeKind::Group; });
        if (parent == rootNode && unpaired.size() == 1 && unclaimed.size() == 1)
            counterparts[indexOf(unpaired.front())] = unclaimed.begin()->second;
    }
    return counterparts;
}

WritePlan planBytes(const SharedBytes& bytes)
{
    return {.files = {PlannedFile::copyOf(bytes)}, .size = bytes->size()};
}

} // namespace ckpt

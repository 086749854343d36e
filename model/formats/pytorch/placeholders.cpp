#include "model/formats/pytorch/placeholders.h"

#include "model/formats/pytorch/rebuild_calls.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

using Names = std::unordered_set<std::string_view>;

bool hasShapeOfZero(const RebuildCall& call)
{
    return call.argument(2).items().size() == 1 && call.argument(2).item(0).integer() == 0;
}

/// One dictionary of shapes, or a list of them.
void addPartitioned(Graph& graph, const Object& shapes, Names& names)
{
    const auto add = [&](const Object& dictionary) {
        graph.charge(1 + dictionary.entries().size());
        for (const Object::Entry& entry : dictionary.entries()) {
            const Object& shape = entry.value->is(Kind::Call) ? entry.value->argument(0) : *entry.value;
            if (shape.items().size() != 1 || shape.item(0).integer() != 0)
                names.insert(entry.key->text());
        }
    };
    add(shapes);
    for (const Object* group : shapes.items())
        add(*group);
}

} // namespace

std::unordered_set<const Object*> findPlaceholders(Graph& graph)
{
    if (std::ranges::none_of(graph.calls(), [](const Object* call) { return hasShapeOfZero(RebuildCall::of(*call)); }))
        return {};
    Names partitioned;
    std::vector<Object::Entry> empty;
    for (std::size_t index = 0; index < graph.size(); ++index) {
        for (const Object::Entry& entry : graph[index].entries()) {
            const std::string_view name = entry.key->text();
            if (name == "param_shapes" || name == "frozen_param_shapes")
                addPartitioned(graph, *entry.value, partitioned);
            const RebuildCall call = entry.value->is(Kind::Call) ? RebuildCall::of(*entry.value) : RebuildCall();
            if (call.isStrided() && hasShapeOfZero(call))
                empty.push_back(entry);
        }
    }
    std::unordered_set<const Object*> placeholders;
    for (const Object::Entry& entry : empty) {
        if (partitioned.contains(entry.key->text()))
            placeholders.insert(entry.value);
    }
    return placeholders;
}

Finding metaFinding()
{
    return {.code = FindingCode::PointerOnly,
            .message = "These are meta tensors, which have a shape and a dtype but no values. The model was offloaded, "
                       "or never given its weights, when it was saved.",
            .remedy =
                "Bring every weight onto a real device before saving, or fill the values from another checkpoint.",
            .snippet = "# With Accelerate's offloading: accelerator.save_model(model, \"output\")\n"
                       "state = model.state_dict()\n"
                       "assert not any(tensor.is_meta for tensor in state.values())\n"
                       "torch.save(state, \"model.pt\")"};
}

Finding placeholderFinding()
{
    return {.code = FindingCode::PointerOnly,
            .message = "These are the empty placeholders of DeepSpeed ZeRO-3, which splits every parameter among its "
                       "processes. The values are in the partition files beside this one, not in it.",
            .remedy = "Open the folder that has all the files of this save. An export of that joins the partitions.",
            .snippet = "# To save whole weights, set stage3_gather_16bit_weights_on_model_save, and on every rank:\n"
                       "engine.save_16bit_model(\"output\")"};
}

} // namespace ckpt::pytorch

#include "model/core/text.h"
#include "model/formats/safetensors/dtypes.h"
#include "model/formats/safetensors/header.h"
#include "model/formats/safetensors/safetensors_format.h"
#include "model/io/checked.h"

#include <algorithm>
#include <utility>

namespace ckpt::safetensors {
namespace {

/// Plain values become text in the metadata, the only place that the format has for them.
std::vector<Property> metadataOf(const Checkpoint& content, WritePlan& plan)
{
    std::vector<Property> metadata;
    std::uint64_t moved = 0;
    for (const NodeId id : content.subtree()) {
        const Node& node = content.node(id);
        if (node.kind != NodeKind::Value)
            continue;
        if (content.node(node.parent).name.text == metadataKey) {
            metadata.push_back({node.name.text, content.valueAt(id).toString()});
        } else if (node.role == NodeRole::Content) {
            metadata.push_back({content.flatNameOf(id), content.valueAt(id).toString(SIZE_MAX)});
            ++moved;
        }
    }
    if (moved > 0)
        plan.notes.push_back("safetensors holds only tensors, so " + counted(moved, "plain value") +
                             " went into its metadata as text.");

    // Transformers refuses a file whose metadata does not name a framework.
    if (std::ranges::find(metadata, "format", &Property::name) == metadata.end())
        metadata.push_back({"format", "pt"});
    return metadata;
}

/// An entry of the new file.
struct NamedValues {
    std::string name;
    TensorReader values;
};

std::vector<NamedValues> entriesOf(const Checkpoint& content, WritePlan& plan)
{
    const std::vector<FlatTensor> tensors = flattenTensors(content, plan);
    if (std::ranges::find(tensors, metadataKey, &FlatTensor::name) != tensors.end())
        throw Error(ErrorKind::Refused, "safetensors reserves the name __metadata__, which a tensor has here.");
    if (tensors.size() > content.tensorIds().size())
        plan.notes.emplace_back("safetensors has no ties, so each name of a tied tensor gets its own copy.");

    std::vector<NamedValues> entries;
    for (const auto& [name, id] : tensors) {
        const std::optional<Packing>& packing = content.tensor(id).packing;
        if (!packing)
            entries.push_back({name, TensorReader(content, id)});
        for (const Packing::Array& array : packing ? packing->arrays : std::span<const Packing::Array>())
            entries.push_back({keyOf(array, name), TensorReader(content, array.view)});
    }

    // Wide elements first keeps every tensor aligned without padding, which the format forbids.
    std::ranges::stable_sort(entries, std::greater(),
                             [](const NamedValues& each) { return sizeOf(each.values.dtype()); });
    return entries;
}

} // namespace

WritePlan write(const Checkpoint& content)
{
    WritePlan plan;
    planDenseTensors(content, "safetensors", [](DType dtype) { return !dtypeCodes.nameOf(dtype).empty(); }, plan);
    std::vector<NamedValues> entries = entriesOf(content, plan);
    Header header;
    header.metadata = metadataOf(content, plan);
    for (const auto& [name, values] : entries) {
        const std::uint64_t begin = std::exchange(plan.size, checkedAdd(plan.size, values.byteCount()));
        header.entries.push_back(
            {name, std::string(dtypeCodes.nameOf(values.dtype())), values.shape(), {begin, plan.size}});
    }
    std::string json = header.toJson();
    if (json.size() > largestHeader)
        throw Error(ErrorKind::Refused, "The names and plain values need a header over safetensors' limit of 100 MB.");

    plan.size += json.size();
    plan.files.push_back({.write = [json = std::move(json), entries = std::move(entries)](ByteSink& sink) {
        sink.writeNumber<std::uint64_t>(json.size());
        sink.writeText(json);
        for (const NamedValues& each : entries)
            sink.copy(*each.values.asBytes());
    }});
    return plan;
}

} // namespace ckpt::safetensors

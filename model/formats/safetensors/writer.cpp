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

} // namespace

WritePlan write(const Checkpoint& content)
{
    WritePlan plan;
    planDenseTensors(content, "safetensors", [](DType dtype) { return !dtypeCodes.nameOf(dtype).empty(); }, plan);
    std::vector<FlatTensor> tensors = flattenTensors(content, plan);
    if (std::ranges::find(tensors, metadataKey, &FlatTensor::name) != tensors.end())
        throw Error(ErrorKind::Refused, "safetensors reserves the name __metadata__, which a tensor has here.");
    if (tensors.size() > content.tensorIds().size())
        plan.notes.emplace_back("safetensors has no ties, so each name of a tied tensor gets its own copy.");

    // Wide elements first keeps every tensor aligned without padding, which the format forbids.
    std::ranges::stable_sort(tensors, std::greater(),
                             [&](const FlatTensor& each) { return sizeOf(content.tensor(each.id).decodedDType()); });
    Header header;
    header.metadata = metadataOf(content, plan);
    for (const FlatTensor& each : tensors) {
        const TensorReader reader(content, each.id);
        const std::uint64_t begin = std::exchange(plan.size, checkedAdd(plan.size, reader.byteCount()));
        header.entries.push_back(
            {each.name, std::string(dtypeCodes.nameOf(reader.dtype())), reader.shape(), {begin, plan.size}});
    }
    std::string json = header.toJson();
    if (json.size() > largestHeader)
        throw Error(ErrorKind::Refused, "The names and plain values need a header over safetensors' limit of 100 MB.");

    plan.size += json.size();
    plan.files.push_back({.write = [&content, json = std::move(json), tensors = std::move(tensors)](ByteSink& sink) {
        sink.writeNumber<std::uint64_t>(json.size());
        sink.writeText(json);
        for (const FlatTensor& each : tensors)
            sink.copy(*TensorReader(content, each.id).asBytes());
    }});
    return plan;
}

} // namespace ckpt::safetensors

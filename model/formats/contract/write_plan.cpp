#include "model/formats/contract/write_plan.h"

#include "model/core/text.h"
#include "model/io/checked.h"

namespace ckpt {

PlannedFile PlannedFile::copyOf(SharedBytes bytes)
{
    return {.write = [bytes = std::move(bytes)](ByteSink& sink) { sink.copy(*bytes); }};
}

bool isPlain(const Value& value)
{
    return value.kind != Value::Kind::Opaque && std::ranges::all_of(value.items, isPlain);
}

bool sharesValues(const Checkpoint& a, TensorId inA, const Checkpoint& b, TensorId inB)
{
    return a.storage(a.tensor(inA).view.storage).bytes == b.storage(b.tensor(inB).view.storage).bytes;
}

void WritePlan::setFile(SharedBytes bytes)
{
    size = bytes->size();
    files = {PlannedFile::copyOf(std::move(bytes))};
}

std::vector<FlatTensor> flattenTensors(const Checkpoint& content, WritePlan& plan)
{
    std::vector<FlatTensor> tensors;
    std::map<std::string, std::size_t> uses;
    std::vector<std::string> changed;
    for (const NodeId id : content.subtree()) {
        if (content.node(id).kind != NodeKind::Tensor)
            continue;
        const std::string wanted = content.flatNameOf(id);
        const std::string valid = validUtf8(wanted);
        std::string name = valid;
        while (uses[name]++ > 0)
            name = valid + "#" + std::to_string(uses[valid]++);
        if (name != wanted) {
            plan.flatNames[id] = name;
            changed.push_back(name);
        }
        tensors.push_back({std::move(name), content.tensorAt(id)});
    }
    if (!changed.empty())
        plan.notes.push_back("Some names had to change to be valid and distinct: " + listInWords(changed) + ".");
    return tensors;
}

std::uint64_t planDenseTensors(const Checkpoint& content, std::string_view formatName, bool (*holds)(DType),
                               WritePlan& plan)
{
    std::vector<std::string> refused;
    std::vector<std::string> sparse;
    std::vector<std::string> quantized;
    std::uint64_t size = 0;
    for (const TensorId id : content.tensorIds()) {
        const Tensor& tensor = content.tensor(id);
        if (tensor.packing) // Only a format that writes its arrays gets one.
            continue;
        if (!holds(tensor.decodedDType()))
            refused.push_back(content.pathOf(id) + " (" + std::string(tensor.dtypeName()) + ")");
        if (tensor.sparsity)
            sparse.push_back(content.pathOf(id));
        if (tensor.quantization)
            quantized.push_back(content.pathOf(id));
        size = checkedAdd(size, TensorReader(content, id).asBytes()->size());
    }

    const std::string format(formatName);
    if (!refused.empty())
        throw Error(ErrorKind::Refused, format + " cannot hold the dtype of " + listInWords(refused, 20) + ".");
    if (!sparse.empty())
        plan.notes.push_back(format + " has no sparse tensors, so these become dense: " + listInWords(sparse) + ".");
    if (!quantized.empty())
        plan.notes.push_back(format + " has no quantized tensors, so these become float32: " + listInWords(quantized) +
                             ".");
    return size;
}

} // namespace ckpt

#include "model/codecs/zip/writer.h"

#include "model/codecs/pickle/splice.h"
#include "model/core/text.h"
#include "model/formats/numpy/array_header.h"
#include "model/formats/numpy/numpy_format.h"
#include "model/io/checked.h"

namespace ckpt::numpy {
namespace {

/// A tensor as an .npy file.
SharedBytes arrayFile(const TensorReader& tensor)
{
    // Julia's arrays keep their order, which spares them a transposition.
    const bool isFortranOrder = !tensor.isContiguous() && tensor.withAxesReversed().isContiguous();
    auto file = std::make_shared<pickle::Splice>();
    file->appendText(ArrayHeader{typeStringOf(tensor.dtype()), isFortranOrder, tensor.shape()}.toBytes());
    file->append((isFortranOrder ? tensor.withAxesReversed() : tensor).asBytes());
    return file;
}

WritePlan startPlan(const Checkpoint& content)
{
    WritePlan plan;
    planDenseTensors(content, "NumPy", [](DType dtype) { return !typeStringOf(dtype).empty(); }, plan);
    std::vector<std::string> values;
    for (const NodeId id : content.nodeIds()) {
        if (content.node(id).kind == NodeKind::Value && content.node(id).role == NodeRole::Content)
            values.push_back(content.pathOf(id));
    }
    if (!values.empty())
        plan.notes.push_back("A NumPy file gets only the tensors, and not these plain values: " + listInWords(values) +
                             ".");
    return plan;
}

} // namespace

WritePlan writeNpy(const Checkpoint& content)
{
    if (content.tensorIds().size() != 1)
        throw Error(ErrorKind::Refused, "An .npy file holds exactly one tensor, and this export has " +
                                            groupDigits(content.tensorIds().size()) +
                                            ". Choose one, or export to .npz.");
    WritePlan plan = startPlan(content);
    for (const NodeId id : content.nodeIds()) {
        if (content.node(id).kind == NodeKind::Tensor)
            plan.flatNames[id] = loneArrayName;
    }
    plan.setFile(arrayFile(TensorReader(content, TensorId{0})));
    return plan;
}

WritePlan writeNpz(const Checkpoint& content)
{
    constexpr std::size_t longestName = 65'000; // Zip counts a name's bytes in 16 bits.
    WritePlan plan = startPlan(content);
    std::vector<FlatTensor> tensors = flattenTensors(content, plan);
    if (tensors.size() > content.tensorIds().size())
        plan.notes.emplace_back("NumPy has no ties, so each name of a tied tensor gets its own copy.");
    for (const FlatTensor& each : tensors) {
        if (each.name.size() > longestName || each.name.find('\0') != std::string::npos)
            throw Error(ErrorKind::Refused,
                        "A zip archive cannot hold the name " + printable(each.name.substr(0, 80)) + ".");
        plan.size = checkedAdd(plan.size, TensorReader(content, each.id).byteCount() + 256);
    }

    plan.files.push_back({.write = [&content, tensors = std::move(tensors)](ByteSink& sink) {
        zip::Writer archive(sink);
        for (const FlatTensor& each : tensors)
            archive.add(each.name + std::string(memberExtension), *arrayFile(TensorReader(content, each.id)));
        archive.finish();
    }});
    return plan;
}

} // namespace ckpt::numpy

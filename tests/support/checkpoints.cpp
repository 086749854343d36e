#include "tests/support/checkpoints.h"

#include "tests/support/files.h"

#include <stdexcept>

namespace ckpt::test {

SharedCheckpoint openFixture(std::string_view name)
{
    return openCheckpoint(fixture(name));
}

SharedCheckpoint readBytes(ByteSpan bytes)
{
    return readCheckpoint(Input(inMemory({bytes.begin(), bytes.end()}), "in-memory"));
}

Bytes carryOut(const WritePlan& plan)
{
    MemorySink sink;
    plan.files.at(0).write(sink);
    return sink.take();
}

NodeId nodeAt(const Manifest& checkpoint, std::string_view path)
{
    for (const NodeId id : checkpoint.nodeIds()) {
        if (checkpoint.pathOf(id) == path)
            return id;
    }
    throw std::out_of_range("Nothing is called " + std::string(path));
}

TensorId tensorIdAt(const Manifest& checkpoint, std::string_view path)
{
    return checkpoint.tensorAt(nodeAt(checkpoint, path));
}

const Tensor& tensorAt(const Manifest& checkpoint, std::string_view path)
{
    return checkpoint.tensor(tensorIdAt(checkpoint, path));
}

std::string valueTextAt(const Manifest& checkpoint, std::string_view path)
{
    return checkpoint.valueAt(nodeAt(checkpoint, path)).toString();
}

Numbers numbersOf(const TensorReader& reader)
{
    Numbers numbers(reader.elementCount());
    reader.readNumbers(0, numbers);
    return numbers;
}

Numbers numbersAt(const Checkpoint& checkpoint, std::string_view path)
{
    return numbersOf(TensorReader(checkpoint, tensorIdAt(checkpoint, path)));
}

Names tensorPaths(const Manifest& checkpoint)
{
    Names paths;
    for (const NodeId id : checkpoint.subtree()) {
        if (checkpoint.node(id).kind == NodeKind::Tensor)
            paths.push_back(checkpoint.pathOf(id));
    }
    return paths;
}

Names deviceNames(const Manifest& checkpoint)
{
    Names names;
    for (const Placement& device : checkpoint.devices())
        names.push_back(device.toString());
    return names;
}

Names problemCodes(std::span<const Finding> findings)
{
    Names codes;
    for (const Finding& finding : findings) {
        if (finding.severity() != Severity::Note)
            codes.emplace_back(nameOf(finding.code));
    }
    return codes;
}

TensorId addTensor(CheckpointBuilder& builder, NodeId parent, std::string name, DType dtype, Shape shape, Bytes values,
                   Placement placement)
{
    const std::uint64_t size = values.size();
    const StorageId storage =
        builder.addStorage({.bytes = inMemory(std::move(values)), .size = size, .placement = std::move(placement)});
    const TensorId id = builder.addTensor({.view = TensorView::rowMajor(storage, dtype, std::move(shape))});
    builder.addName(parent, Segment::key(std::move(name)), id);
    return id;
}

} // namespace ckpt::test

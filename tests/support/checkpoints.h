#pragma once

#include "model/layouts/open.h"

namespace ckpt::test {

using Numbers = std::vector<double>;
using Names = std::vector<std::string>;

SharedCheckpoint openFixture(std::string_view name);
SharedCheckpoint readBytes(ByteSpan bytes);

/// Carries out a plan for one file, in memory.
Bytes carryOut(const WritePlan& plan);

/// These throw where there is no such path, which fails the test.
NodeId nodeAt(const Manifest& checkpoint, std::string_view path);
TensorId tensorIdAt(const Manifest& checkpoint, std::string_view path);
const Tensor& tensorAt(const Manifest& checkpoint, std::string_view path);
std::string valueTextAt(const Manifest& checkpoint, std::string_view path);

/// In row-major order.
Numbers numbersOf(const TensorReader& reader);
Numbers numbersAt(const Checkpoint& checkpoint, std::string_view path);

/// Every name of every tensor, in the order of the tree.
Names tensorPaths(const Manifest& checkpoint);
Names deviceNames(const Manifest& checkpoint);

/// The codes of the findings that are more than notes.
Names problemCodes(std::span<const Finding> findings);

template <typename Number>
Bytes bytesOf(const std::vector<Number>& numbers)
{
    const ByteSpan bytes = std::as_bytes(std::span(numbers));
    return {bytes.begin(), bytes.end()};
}

/// Adds a row-major tensor whose values are in memory.
TensorId addTensor(CheckpointBuilder& builder, NodeId parent, std::string name, DType dtype, Shape shape, Bytes values,
                   Placement placement = {});

} // namespace ckpt::test

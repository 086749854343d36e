#pragma once

#include "model/core/manifest.h"

/// How tensors are counted, wherever a count or a size is shown. A tied tensor counts once, and a view that the tree
/// shows beneath a tensor, such as a layer of a ComponentArray, not at all.
namespace ckpt {

struct Totals {
    std::uint64_t tensors = 0;
    std::uint64_t elements = 0;
    std::uint64_t bytes = 0; ///< See `storedBytes`.

    /// A sum that would overflow stays at the largest number.
    void add(const Tensor& tensor);

    bool operator==(const Totals&) const = default;
};

/// The size of a tensor's stored values, also where they were lost. Elements that a stride of 0 repeats count once.
std::uint64_t storedBytes(const Tensor& tensor);

/// Of a packed tensor, with its scales and all else that it needs.
std::optional<double> bitsPerWeight(const Tensor& tensor);

/// False for a view that has names only beneath another tensor.
bool isCounted(const Manifest& checkpoint, TensorId id);

/// The tensors that these nodes name, each once, in the order of the nodes.
std::vector<TensorId> tensorsAt(const Manifest& checkpoint, std::span<const NodeId> nodes);

/// Of the tensors at or below `top`.
Totals totalsOf(const Manifest& checkpoint, NodeId top = rootNode);

} // namespace ckpt

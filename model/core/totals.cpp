#include "model/core/totals.h"

#include <algorithm>

namespace ckpt {

void Totals::add(const Tensor& tensor)
{
    ++tensors;
    elements += std::min(tensor.elementCount(), UINT64_MAX - elements);
    bytes += std::min(storedBytes(tensor), UINT64_MAX - bytes);
}

std::uint64_t storedBytes(const Tensor& tensor)
{
    return tensor.packing ? tensor.byteCount() : std::min(tensor.byteCount(), tensor.view.span().size);
}

std::optional<double> bitsPerWeight(const Tensor& tensor)
{
    if (!tensor.packing || tensor.elementCount() == 0)
        return std::nullopt;
    return 8 * static_cast<double>(tensor.byteCount()) / static_cast<double>(tensor.elementCount());
}

bool isCounted(const Manifest& checkpoint, TensorId id)
{
    return checkpoint.node(checkpoint.tensor(id).mainName).role != NodeRole::Part;
}

std::vector<TensorId> tensorsAt(const Manifest& checkpoint, std::span<const NodeId> nodes)
{
    std::vector<TensorId> tensors;
    std::vector<bool> isListed(checkpoint.tensorIds().size());
    for (const NodeId id : nodes) {
        if (checkpoint.node(id).kind != NodeKind::Tensor || isListed[indexOf(checkpoint.tensorAt(id))])
            continue;
        tensors.push_back(checkpoint.tensorAt(id));
        isListed[indexOf(tensors.back())] = true;
    }
    return tensors;
}

Totals totalsOf(const Manifest& checkpoint, NodeId top)
{
    std::vector<NodeId> nodes = checkpoint.subtree(top);
    std::erase_if(nodes, [&](NodeId id) { return checkpoint.node(id).role == NodeRole::Part; });
    Totals totals;
    for (const TensorId id : tensorsAt(checkpoint, nodes))
        totals.add(checkpoint.tensor(id));
    return totals;
}

} // namespace ckpt

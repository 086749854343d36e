#pragma once

#include "model/formats/contract/numbered_name.h"
#include "model/formats/contract/pieces.h"
#include "model/layouts/assembly/layout.h"

namespace ckpt::layouts {

/// The pieces of one tensor, as the ranks' files give them.
class Gathering {
public:
    Gathering(DType dtype, Shape shape) : m_split{.dtype = dtype, .shape = std::move(shape)} {}

    const Shape& shape() const { return m_split.shape; }
    std::span<const RankPiece> pieces() const { return m_split.pieces; }

    /// For a format that does not record the whole shape: makes it reach to the end of every piece.
    void growToFit();

    /// Its storage is the builder's. A piece for a box that is here already is a replica.
    void add(RankPiece piece);

    /// The first cause holds.
    void lose(const std::optional<Finding>& cause);

    /// Adds the tensor, and has the scan compare its replicas.
    TensorId join(Assembly& assembly, std::uint32_t rankCount) &&;

private:
    SplitTensor m_split;
    std::map<std::pair<Shape, Shape>, std::size_t> m_boxes;
    std::vector<std::pair<std::size_t, RankPiece>> m_replicas; ///< Each with the place of its original.
};

/// A view of another checkpoint's, on the same bytes in the builder.
TensorView adoptView(const Checkpoint& from, TensorView view, CheckpointBuilder& builder);

/// Whether the tensor's values lie as they are in its view, so that a part of the view is a part of it.
bool isPlainlyStored(const Tensor* tensor);

/// Reports which of a save's numbered files are not there. Empty if all are.
std::optional<Finding> reportMissingRanks(const NumberedName& name, std::uint32_t rankCount, const Place& place,
                                          Assembly& assembly);

std::shared_ptr<const Finding> replicasDiffer(std::uint32_t rank, std::uint32_t other,
                                              FindingCode code = FindingCode::ReplicasDiffer);

} // namespace ckpt::layouts

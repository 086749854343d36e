#include "model/layouts/distributed/gathering.h"

#include "model/core/text.h"
#include "model/io/checked.h"

#include <fmt/format.h>

namespace ckpt::layouts {

void Gathering::growToFit()
{
    for (const RankPiece& piece : m_split.pieces) {
        for (std::size_t axis = 0; axis < std::min({shape().size(), piece.offset.size(), piece.view.shape.size()});
             ++axis)
            m_split.shape[axis] = std::max(shape()[axis], checkedAdd(piece.offset[axis], piece.view.shape[axis]));
    }
}

void Gathering::add(RankPiece piece)
{
    if (elementCount(piece.view.shape) == 0)
        return;
    const auto [box, isNew] = m_boxes.try_emplace({piece.offset, piece.view.shape}, m_split.pieces.size());
    if (isNew)
        m_split.pieces.push_back(std::move(piece));
    else
        m_replicas.emplace_back(box->second, std::move(piece));
}

void Gathering::lose(const std::optional<Finding>& cause)
{
    if (!m_split.causeOfHole)
        m_split.causeOfHole = cause;
}

TensorId Gathering::join(Assembly& assembly, std::uint32_t rankCount) &&
{
    const Checkpoint& tree = assembly.draft();
    m_boxes.clear();
    m_split.rankCount = rankCount;
    const TensorId id = addJoined(assembly.builder(), m_split);
    if (tree.tensor(id).status != TensorStatus::Ok)
        return id;
    for (const auto& [place, replica] : m_replicas) {
        const RankPiece& original = m_split.pieces[place];
        assembly.compareLater(id, {tree, original.view}, {tree, replica.view},
                              replicasDiffer(original.rank, replica.rank));
    }
    return id;
}

TensorView adoptView(const Checkpoint& from, TensorView view, CheckpointBuilder& builder)
{
    view.storage = builder.adoptStorage(from, view.storage);
    return view;
}

bool isPlainlyStored(const Tensor* tensor)
{
    return tensor && tensor->status == TensorStatus::Ok && tensor->views().size() == 1 && !tensor->quantization &&
           !tensor->negated && !tensor->conjugated && tensor->rankCount == 0;
}

std::optional<Finding> reportMissingRanks(const NumberedName& name, std::uint32_t rankCount, const Place& place,
                                          Assembly& assembly)
{
    const Listing listing = assembly.list(place);
    std::vector<std::string> missing;
    for (std::uint32_t rank = 0; rank < rankCount; ++rank) {
        if (!listing.hasFile(name.with(rank)))
            missing.push_back(printable(place.nameOf(name.with(rank))));
    }
    if (missing.empty())
        return std::nullopt;
    Finding finding = {FindingCode::MissingShard,
                       fmt::format("{} {} missing, from a save of {}.", listInWords(missing),
                                   missing.size() == 1 ? "is" : "are", counted(rankCount, "rank"))};
    assembly.report(place, finding);
    return finding;
}

std::shared_ptr<const Finding> replicasDiffer(std::uint32_t rank, std::uint32_t other, FindingCode code)
{
    return std::make_shared<const Finding>(Finding{
        code,
        code == FindingCode::MixedSaves
            ? fmt::format("This save is a mixture: ranks {} and {} count different numbers of steps.", rank, other)
            : fmt::format("Ranks {} and {} should hold the same values of these tensors, and do not.", rank, other)});
}

} // namespace ckpt::layouts

#pragma once

#include "model/formats/pytorch/rebuild_calls.h"

namespace ckpt::pytorch {

/// What a DTensor or a ShardedTensor says of the part that its rank holds.
struct RankShare {
    /// A box of the whole tensor, which is also a box of a local one.
    struct Box {
        const Object* local;
        Shape localShape; ///< What the placements call for.
        Shape localOffset;
        Shape offset;
        Shape shape;
    };

    std::vector<Box> boxes{};
    std::uint32_t rank = 0;
    std::uint32_t rankCount = 1;

    static bool isDeclaredBy(const RebuildCall& call);

    /// Throws `ErrorKind::Unsupported` for a placement whose pieces cannot simply be put side by side.
    static RankShare of(const RebuildCall& call, Graph& graph);
};

/// The table of ranks that a DeviceMesh keeps as a tensor. It does not exist for any other object.
const Object& rankTableOf(const Object& object);

} // namespace ckpt::pytorch

#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/values/tensor_reader.h"

namespace ckpt {

/// Goes through two tensors of one shape side by side, in an order that is quick to read from both.
///
/// Where their orders in memory differ, it works in tiles that have long runs in each. The parts depend on the tensors
/// alone, so merging their results in order gives the same figures on any number of threads.
class PairWalk {
public:
    /// The same elements of both tensors, little-endian and aligned.
    struct Block {
        ByteSpan a;
        ByteSpan b;
        std::uint64_t place; ///< Of the first element. The next has `place + 1`; see `positionOf`.
    };

    /// Throws `ErrorKind::OverLimit` where a side implies too many elements to visit.
    PairWalk(const TensorReader& a, const TensorReader& b);

    /// The pieces that threads share out.
    std::size_t partCount() const;
    void walk(std::size_t part, const std::stop_token& stop, const std::function<void(const Block&)>& visit) const;

    /// From a place in the walk to the position in the tensors' row-major order.
    std::uint64_t positionOf(std::uint64_t place) const;

    /// `execution`, with no more threads than keep the memory for tiles bounded.
    Execution limitThreads(Execution execution) const;

private:
    struct Box {
        Shape first;
        Shape count;
    };

    void planTiles(std::span<const std::size_t> followerOrder);
    Box boxOf(std::uint64_t tile) const;
    void walkTile(std::uint64_t tile, const std::stop_token& stop,
                  const std::function<void(const Block&)>& visit) const;

    bool m_aLeads;                   ///< The side whose order in memory the walk follows.
    std::vector<std::size_t> m_axes; ///< That order.
    Strides m_positionSteps;
    TensorReader m_leader;
    TensorReader m_follower;
    bool m_ordersDiffer = false;
    bool m_isSequential;
    Shape m_tile;
    std::uint64_t m_tileSize = 0;
    std::uint64_t m_tileCount = 0;
};

} // namespace ckpt

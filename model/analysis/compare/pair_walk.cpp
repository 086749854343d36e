#include "model/analysis/compare/pair_walk.h"

#include "model/io/error.h"

#include <algorithm>
#include <numeric>

namespace ckpt {
namespace {

constexpr std::uint64_t blockBytes = 128 * kibibyte;
constexpr std::uint64_t tileBytes = 4 * mebibyte;

/// Where the orders differ, each row and each column of a tile costs a system call, or a compressed side a restart.
constexpr std::uint64_t crossedTileBytes = 16 * mebibyte;
constexpr std::uint64_t bytesInFlight = 80 * mebibyte;

std::uint64_t dividedUp(std::uint64_t total, std::uint64_t step)
{
    return (total + step - 1) / step;
}

/// Memory that is aligned for any element, and not zeroed.
class Buffer {
public:
    ByteSpan fill(const TensorReader& reader, std::uint64_t first, std::uint64_t count)
    {
        const std::size_t size = count * sizeOf(reader.dtype());
        if (size > m_size) {
            m_memory.reset(static_cast<std::byte*>(::operator new(size, cacheLine)));
            m_size = size;
        }
        reader.read(first, {m_memory.get(), size});
        return {m_memory.get(), size};
    }

private:
    static constexpr std::align_val_t cacheLine{64};

    struct Free {
        void operator()(std::byte* memory) const { ::operator delete(memory, cacheLine); }
    };

    std::unique_ptr<std::byte, Free> m_memory;
    std::size_t m_size = 0;
};

/// Widens `tile` along `order`'s fastest axes, until those hold `run` elements or the tile holds `most`.
void growTile(Shape& tile, const Shape& shape, std::span<const std::size_t> order, std::uint64_t run,
              std::uint64_t most)
{
    for (std::size_t i = order.size(); i-- > 0;) {
        const std::size_t axis = order[i];
        const std::uint64_t room = most / (elementCount(tile) / tile[axis]);
        tile[axis] = std::max(tile[axis], std::min({shape[axis], run, room}));
        if (tile[axis] < shape[axis])
            return;
        run /= shape[axis];
    }
}

} // namespace

PairWalk::PairWalk(const TensorReader& a, const TensorReader& b)
    : m_aLeads(b.seeksCheaply() || !a.seeksCheaply()),
      m_axes((m_aLeads ? a : b).memoryOrder()),
      m_positionSteps(rowMajorStrides(a.shape())),
      m_leader(a),
      m_follower(b),
      m_isSequential(!a.seeksCheaply() || !b.seeksCheaply())
{
    assert(a.shape() == b.shape());
    a.requireWalkable();
    b.requireWalkable();
    if (a.elementCount() == 0)
        return;
    std::erase_if(m_axes, [&](std::size_t axis) { return a.shape()[axis] == 1; });
    m_leader = (m_aLeads ? a : b).permuted(m_axes);
    m_follower = (m_aLeads ? b : a).permuted(m_axes);
    planTiles(m_follower.memoryOrder());
}

void PairWalk::planTiles(std::span<const std::size_t> followerOrder)
{
    const Shape& shape = m_leader.shape();
    m_ordersDiffer = !std::ranges::is_sorted(followerOrder);
    const std::uint64_t bytes = m_ordersDiffer ? crossedTileBytes : tileBytes;
    const std::uint64_t most = bytes / sizeOf(m_follower.dtype());

    // A compressed leader must be read straight through. Otherwise a square tile gives both sides the longest runs.
    m_tile.assign(shape.size(), 1);
    if (m_ordersDiffer && !m_isSequential)
        growTile(m_tile, shape, followerOrder, 1ULL << (std::bit_width(most) / 2), most);
    std::vector<std::size_t> leaderOrder(shape.size());
    std::iota(leaderOrder.begin(), leaderOrder.end(), 0);
    growTile(m_tile, shape, leaderOrder, most, most);
    if (!m_isSequential)
        growTile(m_tile, shape, followerOrder, most, most);

    m_tileSize = elementCount(m_tile);
    m_tileCount = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        m_tileCount *= dividedUp(shape[axis], m_tile[axis]);
}

std::size_t PairWalk::partCount() const
{
    return m_isSequential ? std::min<std::uint64_t>(m_tileCount, 1) : m_tileCount;
}

Execution PairWalk::limitThreads(Execution execution) const
{
    if (m_ordersDiffer) {
        const std::uint64_t threads = bytesInFlight / (m_tileSize * sizeOf(m_follower.dtype()));
        execution.threads = static_cast<unsigned>(std::min<std::uint64_t>(execution.threadCount(), threads));
    }
    return execution;
}

PairWalk::Box PairWalk::boxOf(std::uint64_t tile) const
{
    const Shape& shape = m_leader.shape();
    Box box = {Shape(shape.size()), Shape(shape.size())};
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        const std::uint64_t across = dividedUp(shape[axis], m_tile[axis]);
        box.first[axis] = tile % across * m_tile[axis];
        box.count[axis] = std::min(m_tile[axis], shape[axis] - box.first[axis]);
        tile /= across;
    }
    return box;
}

std::uint64_t PairWalk::positionOf(std::uint64_t place) const
{
    const Box box = boxOf(place / m_tileSize);
    std::uint64_t inside = place % m_tileSize;
    std::uint64_t position = 0;
    for (std::size_t axis = m_axes.size(); axis-- > 0;) {
        position += (box.first[axis] + inside % box.count[axis]) * m_positionSteps[m_axes[axis]];
        inside /= box.count[axis];
    }
    return position;
}

void PairWalk::walk(std::size_t part, const std::stop_token& stop, const std::function<void(const Block&)>& visit) const
{
    const std::uint64_t end = m_isSequential ? m_tileCount : part + 1;
    for (std::uint64_t tile = part; tile < end; ++tile)
        walkTile(tile, stop, visit);
}

void PairWalk::walkTile(std::uint64_t tile, const std::stop_token& stop,
                        const std::function<void(const Block&)>& visit) const
{
    const Box box = boxOf(tile);
    TensorReader leader = m_leader;
    TensorReader follower = m_follower;
    for (std::size_t axis = 0; axis < box.count.size(); ++axis) {
        if (box.count[axis] < m_leader.shape()[axis]) {
            leader = leader.sliced(axis, box.first[axis], box.count[axis]);
            follower = follower.sliced(axis, box.first[axis], box.count[axis]);
        }
    }

    const std::uint64_t total = leader.elementCount();
    const std::size_t followerSize = sizeOf(follower.dtype());
    const std::uint64_t step = std::min(total, blockBytes / std::max(sizeOf(leader.dtype()), followerSize));
    // Faulting in fresh pages costs more than reading into them, so each thread reuses its buffers.
    thread_local Buffer leaderBuffer;
    thread_local Buffer followerBuffer;
    const ByteSpan wholeTile = m_ordersDiffer ? followerBuffer.fill(follower, 0, total) : ByteSpan();
    for (std::uint64_t first = 0; first < total; first += step) {
        throwIfCancelled(stop);
        const std::uint64_t count = std::min(step, total - first);
        const ByteSpan leading = leaderBuffer.fill(leader, first, count);
        const ByteSpan following = m_ordersDiffer ? wholeTile.subspan(first * followerSize, count * followerSize)
                                                  : followerBuffer.fill(follower, first, count);
        visit({m_aLeads ? leading : following, m_aLeads ? following : leading, tile * m_tileSize + first});
    }
}

} // namespace ckpt

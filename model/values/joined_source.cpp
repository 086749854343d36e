#include "model/values/joined_source.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ckpt {
namespace {

/// A piece, with the bytes of an element as one more axis. Its own order is that of the whole, so whatever it has of
/// a range of the whole is one range of its own.
class Box {
public:
    Box(const Shape& whole, const PlacedValues& piece) : m_bytes(piece.values.asBytes())
    {
        // Axes that the piece spans entirely fold into the one before them.
        std::uint64_t inner = sizeOf(piece.values.dtype());
        std::uint64_t stride = 1;
        for (std::size_t axis = whole.size(); axis-- > 0;) {
            const std::uint64_t length = piece.values.shape()[axis];
            if (length == whole[axis]) {
                inner *= length;
                continue;
            }
            m_axes.insert(m_axes.begin(), {piece.offset[axis] * inner, length * inner, stride});
            stride *= whole[axis] * std::exchange(inner, 1);
        }
        if (m_axes.empty() || inner > 1)
            m_axes.insert(m_axes.begin(), {0, inner, stride});
    }

    std::uint64_t start() const { return placeOf(0); }
    std::uint64_t end() const { return placeOf(m_bytes->size() - 1) + 1; }
    const ByteSource& bytes() const { return *m_bytes; }

    /// Fills its share of `out`, which is the whole's bytes from `offset` on.
    void readInto(std::uint64_t offset, std::span<std::byte> out) const
    {
        const std::uint64_t first = countBefore(offset);
        const std::uint64_t last = countBefore(offset + out.size());
        if (first == last)
            return;
        const std::uint64_t run = m_axes.back().length;
        if (first / run == (last - 1) / run) {
            m_bytes->read(first, out.subspan(placeOf(first) - offset, last - first));
            return;
        }
        const Bytes own = m_bytes->read({first, last - first});
        for (std::uint64_t at = first, size = 0; at < last; at += size) {
            size = std::min(run - at % run, last - at);
            std::memcpy(&out[placeOf(at) - offset], &own[at - first], size);
        }
    }

private:
    struct Axis {
        std::uint64_t first;
        std::uint64_t length;
        std::uint64_t stride; ///< In the whole.
    };

    std::uint64_t placeOf(std::uint64_t own) const
    {
        std::uint64_t place = 0;
        for (std::size_t i = m_axes.size(); i-- > 0;) {
            const Axis& axis = m_axes[i];
            place += (axis.first + own % axis.length) * axis.stride;
            own /= axis.length;
        }
        return place;
    }

    /// How many of its bytes lie before `place` in the whole.
    std::uint64_t countBefore(std::uint64_t place) const
    {
        std::uint64_t count = 0;
        std::uint64_t below = m_bytes->size();
        for (const Axis& axis : m_axes) {
            const std::uint64_t index = place / axis.stride;
            if (index < axis.first)
                return count;
            if (index - axis.first >= axis.length)
                return count + below;
            below /= axis.length;
            count += (index - axis.first) * below;
            place %= axis.stride;
        }
        return count;
    }

    SharedBytes m_bytes;
    std::vector<Axis> m_axes;
};

class JoinedSource final : public ByteSource {
public:
    JoinedSource(const Shape& shape, std::span<const PlacedValues> pieces)
    {
        for (const PlacedValues& piece : pieces) {
            if (piece.values.elementCount() > 0)
                m_boxes.emplace_back(shape, piece);
        }
        std::ranges::sort(m_boxes, {}, &Box::start);
        for (const Box& box : m_boxes) {
            m_reach.push_back(std::max(size(), box.end()));
            m_seeksCheaply = m_seeksCheaply && box.bytes().seeksCheaply();
        }
    }

    std::uint64_t size() const override { return m_reach.empty() ? 0 : m_reach.back(); }
    bool seeksCheaply() const override { return m_seeksCheaply; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        auto box = m_boxes.begin() + (std::ranges::upper_bound(m_reach, offset) - m_reach.begin());
        for (; box != m_boxes.end() && box->start() < offset + out.size(); ++box)
            box->readInto(offset, out);
    }

    std::vector<Box> m_boxes;           ///< By their start.
    std::vector<std::uint64_t> m_reach; ///< The furthest end of each box and those before it.
    bool m_seeksCheaply = true;
};

} // namespace

SharedBytes joined(const Shape& shape, std::span<const PlacedValues> pieces)
{
    return std::make_shared<JoinedSource>(shape, pieces);
}

} // namespace ckpt

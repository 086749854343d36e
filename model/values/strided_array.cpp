#include "model/values/strided_array.h"

#include "model/values/transpose.h"

#include <algorithm>

namespace ckpt {
namespace {

constexpr std::uint64_t scratchSize = 256 * kibibyte;

/// A narrower gap is cheaper to read through than to skip with another system call.
constexpr std::uint64_t widestGap = 2 * kibibyte;

/// Keeps runs whose length is a power of two from landing in the same cache set.
constexpr std::uint64_t runPadding = 64;

/// Steps are in bytes.
struct Axis {
    std::uint64_t length;
    std::uint64_t sourceStep;
    std::uint64_t outStep;
};

using Axes = std::vector<Axis>;

template <std::size_t Size>
void copyLine(const Axis& axis, const std::byte* from, std::byte* to)
{
    for (std::uint64_t i = 0; i < axis.length; ++i)
        std::memcpy(to + i * axis.outStep, from + i * axis.sourceStep, Size);
}

/// Copies rectangular parts of an array from a source to memory.
class Gatherer {
public:
    Gatherer(const ByteSource& source, std::size_t elementSize) : m_source(source), m_elementSize(elementSize) {}

    /// Elements `first` to `first + count` of `axes`: a partial slab, whole slabs, and another partial slab.
    void gatherRange(std::span<const Axis> axes, std::uint64_t offset, std::uint64_t first, std::uint64_t count,
                     std::byte* out)
    {
        const Axis& outer = axes.front();
        const std::uint64_t slabSize = outer.outStep / m_elementSize;
        while (count > 0) {
            const std::uint64_t slabOffset = offset + first / slabSize * outer.sourceStep;
            std::uint64_t done = count / slabSize * slabSize;
            if (first % slabSize == 0 && done > 0) {
                Axes box(axes.begin(), axes.end());
                box.front().length = done / slabSize;
                std::ranges::stable_sort(box, std::greater(), &Axis::sourceStep);
                gatherBox(box, slabOffset, out);
            } else {
                done = std::min(count, slabSize - first % slabSize);
                gatherRange(axes.subspan(1), slabOffset, first % slabSize, done, out);
            }
            first += done;
            count -= done;
            out += done * m_elementSize;
        }
    }

private:
    std::uint64_t spanOf(std::span<const Axis> box) const
    {
        std::uint64_t span = m_elementSize;
        for (const Axis& axis : box)
            span += (axis.length - 1) * axis.sourceStep;
        return span;
    }

    bool fitsOneRead(std::span<const Axis> box) const
    {
        for (std::size_t i = 0; i < box.size(); ++i) {
            if (box[i].length > 1 && box[i].sourceStep > spanOf(box.subspan(i + 1)) + widestGap)
                return false;
        }
        return spanOf(box) <= scratchSize;
    }

    /// The box's axes run from the longest step in the source to the shortest.
    void gatherBox(std::span<const Axis> box, std::uint64_t offset, std::byte* out)
    {
        const Axis& outer = box.front();
        const std::span<const Axis> inner = box.subspan(1);
        const bool isOneRun =
            inner.size() == 1 && inner[0].sourceStep == m_elementSize && inner[0].outStep == m_elementSize;
        if (isOneRun && outer.sourceStep > spanOf(inner) + widestGap) {
            for (std::uint64_t i = 0; i < outer.length; ++i)
                m_source.read(offset + i * outer.sourceStep, {out + i * outer.outStep, spanOf(inner)});
            return;
        }
        if (!fitsOneRead(inner)) {
            for (std::uint64_t i = 0; i < outer.length; ++i)
                gatherBox(inner, offset + i * outer.sourceStep, out + i * outer.outStep);
            return;
        }

        const std::uint64_t run = spanOf(inner);
        const bool apart = outer.sourceStep > widestGap && outer.sourceStep >= run;
        const std::uint64_t step = apart ? run + runPadding : outer.sourceStep;
        const std::uint64_t batch =
            step == 0 ? outer.length : std::max<std::uint64_t>(scratchSize / (apart ? run : step), 1);
        for (std::uint64_t first = 0; first < outer.length; first += batch) {
            const std::uint64_t count = std::min(batch, outer.length - first);
            const std::span<std::byte> scratch = reserve((count - 1) * step + run);
            if (apart) {
                for (std::uint64_t i = 0; i < count; ++i)
                    m_source.read(offset + (first + i) * outer.sourceStep, scratch.subspan(i * step, run));
            } else {
                m_source.read(offset + first * step, scratch);
            }
            Axes packed(box.begin(), box.end());
            packed.front() = {count, step, outer.outStep};
            std::ranges::stable_sort(packed, std::greater(), &Axis::outStep);
            copyBox(packed, scratch.data(), out + first * outer.outStep);
        }
    }

    std::span<std::byte> reserve(std::uint64_t size)
    {
        m_scratch.resize(std::max<std::uint64_t>(size, m_scratch.size()));
        return std::span(m_scratch).first(size);
    }

    void copyBox(std::span<const Axis> box, const std::byte* from, std::byte* to) const
    {
        const Axis& axis = box.front();
        if (box.size() == 2 && axis.sourceStep == m_elementSize && box[1].outStep == m_elementSize) {
            transpose(m_elementSize, box[1].length, axis.length, {from, box[1].sourceStep}, {to, axis.outStep});
            return;
        }
        if (box.size() > 1) {
            for (std::uint64_t i = 0; i < axis.length; ++i)
                copyBox(box.subspan(1), from + i * axis.sourceStep, to + i * axis.outStep);
            return;
        }
        if (axis.sourceStep == m_elementSize && axis.outStep == m_elementSize) {
            std::memcpy(to, from, axis.length * m_elementSize);
            return;
        }
        switch (m_elementSize) {
        case 1: copyLine<1>(axis, from, to); break;
        case 2: copyLine<2>(axis, from, to); break;
        case 4: copyLine<4>(axis, from, to); break;
        case 8: copyLine<8>(axis, from, to); break;
        default: assert(m_elementSize == 16); copyLine<16>(axis, from, to);
        }
    }

    const ByteSource& m_source;
    std::size_t m_elementSize;
    Bytes m_scratch;
};

/// Without axes of length 1, and with neighbours merged where they walk the source as one.
Axes simplifiedAxes(const StridedArray& array)
{
    Axes axes;
    std::uint64_t outStep = array.elementSize;
    for (std::size_t axis = array.shape.size(); axis-- > 0;) {
        const std::uint64_t length = array.shape[axis];
        if (length == 1)
            continue;
        const std::uint64_t step = array.strides[axis] * array.elementSize;
        if (!axes.empty() && step == axes.front().sourceStep * axes.front().length)
            axes.front().length *= length;
        else
            axes.insert(axes.begin(), {length, step, outStep});
        outStep *= length;
    }
    return axes;
}

} // namespace

bool StridedArray::isContiguous() const
{
    std::uint64_t expected = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
        if (shape[axis] > 1 && strides[axis] != expected)
            return false;
    }
    return true;
}

void StridedArray::permute(std::span<const std::size_t> axes)
{
    Shape newShape;
    Strides newStrides;
    for (const std::size_t axis : axes) {
        newShape.push_back(shape.at(axis));
        newStrides.push_back(strides.at(axis));
    }
    shape = std::move(newShape);
    strides = std::move(newStrides);
}

void StridedArray::slice(std::size_t axis, std::uint64_t first, std::uint64_t count)
{
    assert(first + count <= shape.at(axis));
    byteOffset += first * strides[axis] * elementSize;
    shape[axis] = count;
}

void StridedArray::read(std::uint64_t first, std::span<std::byte> out) const
{
    const std::uint64_t count = out.size() / elementSize;
    assert(first + count <= elementCount(shape));
    if (count == 0)
        return;
    if (isContiguous())
        source->read(byteOffset + first * elementSize, out);
    else
        Gatherer(*source, elementSize).gatherRange(simplifiedAxes(*this), byteOffset, first, count, out.data());
}

} // namespace ckpt

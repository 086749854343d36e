#include "model/formats/hdf5/worker/chunks.h"

#include "model/io/checked.h"

#include <algorithm>
#include <array>

namespace ckpt::hdf5 {
namespace {

/// Each chunk of a read costs kilobytes of bookkeeping, and the worker can report progress only between reads.
constexpr std::uint64_t mostChunksInRead = 1024;
constexpr std::uint64_t mostBytesInRead = 4 * mebibyte;

Shape chunkShapeOf(hid_t creation)
{
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return {};
    std::array<hsize_t, H5S_MAX_RANK> lengths = {};
    const int rank = check(H5Pget_chunk(creation, H5S_MAX_RANK, lengths.data()));
    return {lengths.begin(), lengths.begin() + rank};
}

} // namespace

ChunkGrid::ChunkGrid(hid_t dataset)
    : m_shape(shapeOf(Id(H5Dget_space(dataset)))),
      m_strides(rowMajorStrides(m_shape)),
      m_chunk(chunkShapeOf(Id(H5Dget_create_plist(dataset)))),
      m_elementSize(H5Tget_size(Id(H5Dget_type(dataset))))
{
    if (m_chunk.empty())
        return;
    m_chunkSize = checkedMultiply(elementCount(m_chunk), m_elementSize);
    if (m_chunk.size() != m_shape.size() || m_chunkSize == 0)
        throw Error(ErrorKind::Malformed, "The chunks of a dataset do not fit its shape.");
}

/// The first axis along which a chunk has several elements. Reading in order revisits chunks only from that axis on.
std::size_t ChunkGrid::firstThickAxis() const
{
    std::size_t axis = 0;
    while (axis < m_chunk.size() && std::min(m_chunk[axis], m_shape[axis]) <= 1)
        ++axis;
    return axis;
}

std::uint64_t ChunkGrid::slabSize() const
{
    std::uint64_t size = m_chunkSize;
    for (std::size_t axis = firstThickAxis() + 1; axis < m_chunk.size(); ++axis)
        size = checkedMultiply(size, m_shape[axis] / m_chunk[axis] + (m_shape[axis] % m_chunk[axis] == 0 ? 0 : 1));
    return size;
}

Box ChunkGrid::runAt(std::uint64_t first, std::uint64_t count) const
{
    Box box = {.start = {}, .size = Shape(m_shape.size(), 1)};
    bool isSized = false;
    for (std::size_t axis = 0; axis < m_shape.size(); ++axis) {
        box.start.push_back(first / m_strides[axis] % m_shape[axis]);
        if (isSized) {
            box.size[axis] = m_shape[axis];
        } else if (first % m_strides[axis] == 0 && count >= m_strides[axis]) {
            box.size[axis] = std::min<std::uint64_t>(count / m_strides[axis], m_shape[axis] - box.start[axis]);
            isSized = true;
        }
    }
    return box;
}

Box ChunkGrid::bandAround(std::uint64_t first, std::uint64_t count) const
{
    std::size_t axis = firstThickAxis();
    while (m_strides.at(axis) > count)
        ++axis;
    const std::uint64_t stride = m_strides[axis];
    std::uint64_t rows = count / stride;
    if (axis == firstThickAxis())
        rows = std::min(rows, m_chunk[axis] - first / stride % m_shape[axis] % m_chunk[axis]);
    return runAt(first - first % stride, rows * stride);
}

std::optional<std::pair<Box, Box>> ChunkGrid::split(const Box& box) const
{
    Shape counts;
    for (std::size_t axis = 0; axis < m_chunk.size(); ++axis)
        counts.push_back((box.start[axis] % m_chunk[axis] + box.size[axis] - 1) / m_chunk[axis] + 1);
    const std::uint64_t chunks = elementCount(counts);
    if (chunks == 1 || (chunks <= mostChunksInRead && chunks * m_chunkSize <= mostBytesInRead))
        return std::nullopt;

    const auto axis = static_cast<std::size_t>(std::ranges::max_element(counts) - counts.begin());
    std::pair<Box, Box> parts = {box, box};
    parts.second.start[axis] = (box.start[axis] / m_chunk[axis] + counts[axis] / 2) * m_chunk[axis];
    parts.first.size[axis] = parts.second.start[axis] - box.start[axis];
    parts.second.size[axis] -= parts.first.size[axis];
    return parts;
}

std::uint64_t ChunkGrid::positionOf(const Shape& index) const
{
    std::uint64_t position = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
        position += index[axis] * m_strides[axis];
    return position;
}

} // namespace ckpt::hdf5

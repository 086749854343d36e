#include "model/values/sparse_source.h"

#include "model/core/limits.h"
#include "model/io/error.h"
#include "model/values/element.h"

#include <algorithm>
#include <utility>

namespace ckpt {
namespace {

using Run = SparseSource::Run;
using Runs = SparseSource::Runs;
using Indices = std::vector<std::uint64_t>;

void require(bool holds)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, "The indices of a sparse tensor do not fit its shape or its values.");
}

Indices readIndices(const TensorReader& reader)
{
    limits::sparseValues.enforce(reader.elementCount());
    require(isInteger(reader.dtype()));
    const std::size_t size = sizeOf(reader.dtype());
    Bytes bytes(reader.byteCount());
    reader.read(0, bytes);
    Indices indices(reader.elementCount());
    for (std::size_t i = 0; i < indices.size(); ++i) // A negative index becomes a huge one, and is refused as that.
        indices[i] = elementValue(reader.dtype(), std::span(bytes).subspan(i * size, size)).integer;
    return indices;
}

std::uint64_t productFrom(const Shape& shape, std::size_t firstAxis)
{
    require(firstAxis <= shape.size());
    return elementCount(Shape(shape.begin() + static_cast<std::ptrdiff_t>(firstAxis), shape.end()));
}

Runs coordinateRuns(const Shape& shape, std::size_t sparseAxes, std::uint64_t entries, const Indices& coordinates)
{
    Runs result = {.runs = {}, .length = productFrom(shape, sparseAxes)};
    require(coordinates.size() == sparseAxes * entries);
    const Strides strides = rowMajorStrides(shape);
    for (std::uint64_t entry = 0; entry < entries; ++entry) {
        Run& run = result.runs.emplace_back(Run{0, entry * result.length});
        for (std::size_t axis = 0; axis < sparseAxes; ++axis) {
            const std::uint64_t index = coordinates[axis * entries + entry];
            require(index < shape[axis]);
            run.position += index * strides[axis];
        }
    }
    return result;
}

/// Values are [batch..., entry, (block row, block column,) dense...]; see PyTorch's "Sparse Compressed Tensors".
Runs compressedRuns(const Sparsity& sparsity, const Shape& values, std::span<const TensorReader> indices)
{
    require(indices.size() == 2 && !indices[0].shape().empty() && !indices[1].shape().empty());
    const std::size_t batchAxes = indices[0].shape().size() - 1;
    const std::uint64_t dense = productFrom(sparsity.shape, batchAxes + 2);
    require(values.size() >= batchAxes + (sparsity.blocked ? 3 : 1));
    const std::uint64_t height = sparsity.blocked ? values[batchAxes + 1] : 1;
    const std::uint64_t width = sparsity.blocked ? values[batchAxes + 2] : 1;
    const std::uint64_t rows = sparsity.shape[batchAxes];
    const std::uint64_t columns = sparsity.shape[batchAxes + 1];
    require(rows % height == 0 && columns % width == 0);

    const bool byRows = sparsity.layout == Sparsity::Layout::CompressedRows;
    const std::uint64_t lines = byRows ? rows / height : columns / width;
    const std::uint64_t across = byRows ? columns / width : rows / height;
    const std::uint64_t batches = elementCount(sparsity.shape) / (rows * columns * dense);
    const std::uint64_t entries = values[batchAxes];
    const Indices starts = readIndices(indices[0]);
    const Indices places = readIndices(indices[1]);
    require(starts.size() == elementCount({batches, lines + 1}) && places.size() == elementCount({batches, entries}));
    require(elementCount(values) == elementCount({batches, entries, height, width, dense}));

    Runs result = {.runs = {}, .length = width * dense};
    const auto addBlock = [&](std::uint64_t batch, std::uint64_t line, std::uint64_t entry) {
        require(places[entry] < across);
        const std::uint64_t top = batch * rows + (byRows ? line : places[entry]) * height;
        const std::uint64_t left = (byRows ? places[entry] : line) * width;
        for (std::uint64_t row = 0; row < height; ++row)
            result.runs.push_back({((top + row) * columns + left) * dense, (entry * height + row) * result.length});
    };
    for (std::uint64_t batch = 0; batch < batches; ++batch) {
        const std::span<const std::uint64_t> start = std::span(starts).subspan(batch * (lines + 1), lines + 1);
        require(std::ranges::is_sorted(start) && start.front() == 0 && start.back() == entries);
        for (std::uint64_t line = 0; line < lines; ++line) {
            for (std::uint64_t entry = start[line]; entry < start[line + 1]; ++entry)
                addBlock(batch, line, batch * entries + entry);
        }
    }
    return result;
}

Runs findRuns(const Sparsity& sparsity, const TensorReader& values, std::span<const TensorReader> indices)
{
    if (values.elementCount() == 0 || elementCount(sparsity.shape) == 0)
        return {};
    require(!indices.empty() && !values.shape().empty());
    const bool listed = sparsity.layout == Sparsity::Layout::Coordinates || sparsity.layout == Sparsity::Layout::Rows;
    limits::sparseValues.enforce(listed ? values.shape().front() : values.elementCount());

    const Shape& indexShape = indices.front().shape();
    const std::size_t sparseAxes = indexShape.size() == 2 ? indexShape.front() : 1;
    Runs result = listed ? coordinateRuns(sparsity.shape, sparseAxes, values.shape().front(), readIndices(indices[0]))
                         : compressedRuns(sparsity, values.shape(), indices);
    require(values.elementCount() == elementCount({result.runs.size(), result.length}));
    std::ranges::stable_sort(result.runs, {}, &Run::position);

    const bool repeats = std::ranges::adjacent_find(result.runs, {}, &Run::position) != result.runs.end();
    if (repeats && sizeOf(values.dtype()) == 1 && !isInteger(values.dtype()))
        throw Error(ErrorKind::Unsupported, "Repeated sparse coordinates of an 8-bit float have no defined sum.");
    return result;
}

} // namespace

SparseSource::SparseSource(const Checkpoint& checkpoint, const Tensor& tensor)
    : m_sparsity(*tensor.sparsity),
      m_values(checkpoint, tensor.view),
      m_size(tensor.elementCount() * sizeOf(tensor.dtype()))
{
    for (const TensorView& index : m_sparsity.indices)
        m_indices.emplace_back(checkpoint, index);
}

SparseSource::SparseSource(const SparseSource& dense, Runs packed, std::uint64_t elementCount)
    : m_values(dense.m_values), m_size(elementCount * sizeOf(m_values.dtype())), m_runs(std::move(packed))
{
}

const Runs& SparseSource::runs() const
{
    const std::scoped_lock lock(m_mutex);
    if (!m_runs)
        m_runs = findRuns(m_sparsity, m_values, m_indices);
    return *m_runs;
}

SharedBytes SparseSource::withoutZeros() const
{
    Runs packed = runs();
    std::uint64_t end = 0;
    std::optional<std::uint64_t> previous;
    for (Run& run : packed.runs) {
        if (std::exchange(previous, run.position) != run.position)
            end += packed.length;
        run.position = end - packed.length;
    }
    return SharedBytes(new SparseSource(*this, std::move(packed), end));
}

void SparseSource::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    const std::size_t size = sizeOf(m_values.dtype());
    assert(offset % size == 0 && out.size() % size == 0);
    const std::uint64_t first = offset / size;
    const std::uint64_t last = first + out.size() / size;
    const Runs& all = runs();

    // Sorted indices, the usual case, ask for neighbouring values, which one read of a window then serves.
    constexpr std::uint64_t windowElements = 1024;
    Bytes window;
    std::uint64_t windowStart = 0;
    const auto valuesAt = [&](std::uint64_t start, std::uint64_t count) {
        if (start < windowStart || start + count > windowStart + window.size() / size) {
            window.resize(std::min(std::max(count, windowElements), storedCount() - start) * size);
            m_values.read(start, window);
            windowStart = start;
        }
        return ByteSpan(window).subspan((start - windowStart) * size, count * size);
    };

    std::ranges::fill(out, std::byte{0});
    auto run =
        std::ranges::upper_bound(all.runs, first, {}, [&](const Run& each) { return each.position + all.length; });
    for (std::optional<std::uint64_t> previous; run != all.runs.end() && run->position < last; ++run) {
        const std::uint64_t from = std::max(run->position, first);
        const ByteSpan values =
            valuesAt(run->value + from - run->position, std::min(run->position + all.length, last) - from);
        const std::span<std::byte> target = out.subspan((from - first) * size, values.size());
        if (std::exchange(previous, run->position) == run->position)
            addElements(m_values.dtype(), target, values);
        else
            std::ranges::copy(values, target.begin());
    }
}

} // namespace ckpt

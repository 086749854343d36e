#include "model/formats/tflite/sparse.h"

#include "model/core/limits.h"
#include "model/io/error.h"

#include <mutex>

namespace ckpt::tflite {
namespace {

void requireFit(bool fits)
{
    if (!fits)
        throw Error(ErrorKind::Malformed, "The indices of a sparse tensor do not fit its shape and its values.");
}

std::vector<double> numbersIn(const TensorReader& reader)
{
    limits::sparseValues.enforce(reader.elementCount());
    std::vector<double> numbers(reader.elementCount());
    reader.readNumbers(0, numbers);
    return numbers;
}

using Positions = std::vector<std::uint64_t>;

Positions belowDense(const Positions& parents, const SparseLevel& level, std::uint64_t most)
{
    requireFit(level.length == 0 || parents.size() <= most / level.length);
    Positions children;
    children.reserve(parents.size() * level.length);
    for (const std::uint64_t parent : parents) {
        for (std::uint64_t index = 0; index < level.length; ++index)
            children.push_back(parent + index * level.stride);
    }
    return children;
}

Positions belowCompressed(const Positions& parents, const SparseLevel& level)
{
    const std::vector<double> starts = numbersIn(*level.starts);
    const std::vector<double> indices = numbersIn(*level.indices);
    requireFit(starts.size() == parents.size() + 1 && starts.front() == 0 && std::ranges::is_sorted(starts) &&
               starts.back() == static_cast<double>(indices.size()));
    Positions children;
    children.reserve(indices.size());
    for (std::size_t parent = 0; parent < parents.size(); ++parent) {
        while (static_cast<double>(children.size()) < starts[parent + 1]) {
            const double index = indices[children.size()];
            requireFit(index >= 0 && index < static_cast<double>(level.length));
            children.push_back(parents[parent] + static_cast<std::uint64_t>(index) * level.stride);
        }
    }
    return children;
}

class SparseValues {
public:
    SparseValues(encodings::Floats values, std::uint64_t count, std::vector<SparseLevel> levels)
        : m_values(std::move(values)), m_count(count), m_levels(std::move(levels))
    {
    }

    void read(std::uint64_t first, std::span<float> out)
    {
        const std::vector<Entry>& all = entries();
        std::ranges::fill(out, 0.0F);
        for (auto entry = std::ranges::lower_bound(all, first, {}, &Entry::position);
             entry != all.end() && entry->position - first < out.size(); ++entry)
            out[entry->position - first] = entry->value;
    }

private:
    struct Entry {
        std::uint64_t position;
        float value;
    };

    const std::vector<Entry>& entries()
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_entries)
            m_entries = findEntries();
        return *m_entries;
    }

    std::vector<Entry> findEntries() const
    {
        limits::sparseValues.enforce(m_count);
        std::uint64_t most = m_count; // No level has more nodes than the file has numbers for.
        for (const SparseLevel& level : m_levels)
            most = std::max(most, level.starts ? level.starts->elementCount() : 0);
        Positions positions = {0};
        for (const SparseLevel& level : m_levels)
            positions = level.starts ? belowCompressed(positions, level) : belowDense(positions, level, most);
        requireFit(positions.size() <= m_count);

        std::vector<float> values(positions.size());
        if (!values.empty())
            m_values(0, values);
        std::vector<Entry> found(values.size());
        std::ranges::transform(positions, values, found.begin(),
                               [](std::uint64_t position, float value) { return Entry{position, value}; });
        std::ranges::stable_sort(found, {}, &Entry::position);
        return found;
    }

    encodings::Floats m_values;
    std::uint64_t m_count;
    std::vector<SparseLevel> m_levels;
    std::mutex m_mutex;
    std::optional<std::vector<Entry>> m_entries;
};

} // namespace

std::vector<SparseLevel> levelsOf(const Shape& shape, std::span<const std::int32_t> order,
                                  std::span<const std::int32_t> blockedAxes, std::span<const std::int32_t> sizes)
{
    limits::impliedElements.enforce(elementCount(shape));
    requireFit(blockedAxes.size() <= shape.size() && order.size() == shape.size() + blockedAxes.size() &&
               sizes.size() == order.size());
    const auto levelOf = [&](std::size_t axis) {
        const auto level = std::ranges::find(order, static_cast<std::int32_t>(axis));
        requireFit(level != order.end());
        return static_cast<std::size_t>(level - order.begin());
    };

    std::vector<SparseLevel> levels(order.size());
    const Strides strides = rowMajorStrides(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        levels[levelOf(axis)] = {shape[axis], strides[axis]};
    for (std::size_t block = 0; block < blockedAxes.size(); ++block) {
        const std::size_t inner = levelOf(shape.size() + block);
        requireFit(blockedAxes[block] >= 0 && std::cmp_less(blockedAxes[block], shape.size()) && sizes[inner] > 0);
        SparseLevel& outer = levels[levelOf(static_cast<std::size_t>(blockedAxes[block]))];
        const auto length = static_cast<std::uint64_t>(sizes[inner]);
        requireFit(outer.length % length == 0);
        levels[inner] = {length, outer.stride};
        outer = {outer.length / length, outer.stride * length};
    }
    return levels;
}

encodings::Floats densified(encodings::Floats values, std::uint64_t valueCount, std::vector<SparseLevel> levels)
{
    return [sparse = std::make_shared<SparseValues>(std::move(values), valueCount, std::move(levels))](
               std::uint64_t first, std::span<float> out) { sparse->read(first, out); };
}

} // namespace ckpt::tflite

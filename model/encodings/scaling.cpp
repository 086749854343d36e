#include "model/encodings/scaling.h"

#include "model/encodings/codes.h"
#include "model/io/error.h"

#include <algorithm>
#include <cmath>

namespace ckpt::encodings {
namespace {

/// Empty for null.
std::vector<float> take(const Floats& floats, std::uint64_t first, std::uint64_t count)
{
    std::vector<float> numbers(floats ? count : 0);
    if (floats)
        floats(first, numbers);
    return numbers;
}

/// A stretch of the arrays of an `Affine`, in memory.
struct Parts {
    std::vector<float> scales{};
    std::vector<float> zeros{};
    std::vector<float> biases{};

    static Parts of(const Affine& affine, std::uint64_t first, std::uint64_t count)
    {
        return {take(affine.scales, first, count), take(affine.zeros, first, count), take(affine.biases, first, count)};
    }

    /// Gives each code the part `partOf(i)`.
    void apply(std::span<float> codes, const auto& partOf) const
    {
        for (std::size_t i = 0; i < codes.size() && !zeros.empty(); ++i)
            codes[i] -= zeros[partOf(i)];
        for (std::size_t i = 0; i < codes.size(); ++i)
            codes[i] *= scales[partOf(i)];
        for (std::size_t i = 0; i < codes.size() && !biases.empty(); ++i)
            codes[i] += biases[partOf(i)];
    }

    void applyToRuns(std::span<float> codes, std::size_t firstLength, std::size_t length, std::size_t part) const
    {
        if (zeros.empty() && biases.empty()) {
            scaleRuns(codes, firstLength, length, &scales[part]);
            return;
        }
        for (std::size_t run = firstLength; !codes.empty(); run = length, ++part) {
            run = std::min(run, codes.size());
            apply(codes.first(run), [part](std::size_t /*i*/) { return part; });
            codes = codes.subspan(run);
        }
    }
};

std::vector<std::uint64_t> groupsAt(const Floats& groups, std::uint64_t first, std::uint64_t count,
                                    std::uint64_t groupCount)
{
    std::vector<std::uint64_t> numbers;
    for (const float group : take(groups, first, count)) {
        if (std::isnan(group) || group < 0 || group >= static_cast<float>(groupCount))
            throw Error(ErrorKind::Malformed, "The weight's group index names a group that has no scales.");
        numbers.push_back(static_cast<std::uint64_t>(group));
    }
    return numbers;
}

} // namespace

Floats scaledByTile(Floats codes, const Tiling& tiling, Affine affine)
{
    return [codes = std::move(codes), tiling, affine = std::move(affine)](std::uint64_t first, std::span<float> out) {
        const auto tileAt = [&](std::uint64_t row, std::uint64_t column) {
            const std::uint64_t down = row / tiling.rows * tiling.tilesDown() + row % tiling.rows / tiling.tileRows;
            return down * tiling.tilesAcross() + column / tiling.tileColumns;
        };
        const std::uint64_t last = first + out.size() - 1;
        const std::uint64_t width = tiling.columns;
        const bool isOneRow = first / width == last / width;
        const std::uint64_t start = tileAt(first / width, isOneRow ? first % width : 0);
        const Parts parts =
            Parts::of(affine, start, tileAt(last / width, isOneRow ? last % width : width - 1) + 1 - start);
        codes(first, out);
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            const std::uint64_t length = tiling.tileColumns;
            parts.applyToRuns(part, length - column % length, length, tileAt(row, column) - start);
        });
    };
}

Floats groupsOf(std::uint64_t length)
{
    return [length](std::uint64_t first, std::span<float> out) {
        for (float& number : out) {
            const std::uint64_t group = first++ / length;
            number = static_cast<float>(group);
        }
    };
}

Floats scaledByGroupOfRows(Floats codes, std::uint64_t width, Floats groups, std::uint64_t groupCount, Affine affine)
{
    return [=, codes = std::move(codes), groups = std::move(groups), affine = std::move(affine)](std::uint64_t first,
                                                                                                 std::span<float> out) {
        const std::uint64_t top = first / width;
        const std::vector<std::uint64_t> groupOf =
            groupsAt(groups, top, (first + out.size() - 1) / width + 1 - top, groupCount);
        codes(first, out);
        Parts parts;
        std::uint64_t partsStart = 0;
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            const std::uint64_t start = groupOf[row - top] * width + column;
            if (start != partsStart || parts.scales.size() < part.size())
                parts = Parts::of(affine, start, part.size());
            partsStart = start;
            parts.apply(part, std::identity());
        });
    };
}

Floats scaledByGroupOfColumns(Floats codes, std::uint64_t width, Floats groups, std::uint64_t groupCount, Affine affine)
{
    return [=, codes = std::move(codes), groups = std::move(groups), affine = std::move(affine)](std::uint64_t first,
                                                                                                 std::span<float> out) {
        const std::vector<std::uint64_t> groupOf = groupsAt(groups, 0, width, groupCount);
        codes(first, out);
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            Parts::of(affine, row * groupCount, groupCount).apply(part, [&](std::size_t i) {
                return groupOf[column + i];
            });
        });
    };
}

} // namespace ckpt::encodings

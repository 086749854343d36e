#include "model/analysis/inspect/grid.h"

#include "model/analysis/inspect/slices.h"
#include "model/analysis/statistics/blocks.h"
#include "model/io/error.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

constexpr std::uint64_t elementsInRead = 512 * kibibyte;
constexpr unsigned mostThreads = 8;

template <typename Number>
void addTo(GridBlock& block, std::span<const Number> numbers)
{
    GridBlock sum = block;
    for (const double number : numbers) {
        if (!std::isfinite(number)) {
            ++sum.nonFinite;
            continue;
        }
        sum.sum += number;
        sum.squares += number * number;
        sum.largest = std::abs(number) > std::abs(sum.largest) ? number : sum.largest;
    }
    sum.finite += numbers.size() - (sum.nonFinite - block.nonFinite);
    block = sum;
}

/// Takes the elements of some rows of blocks, in row-major order.
class BlockAccumulator {
public:
    BlockAccumulator(const Grid& grid, std::span<GridBlock> blocks)
        : m_rowStep(grid.rows.step), m_columns(grid.columns), m_blocks(blocks)
    {
    }

    template <typename Number>
    void add(std::span<const Number> numbers)
    {
        while (!numbers.empty()) {
            const std::uint64_t blockEnd = std::min((m_block + 1) * m_columns.step, m_columns.stretch.count);
            const std::size_t count = std::min<std::uint64_t>(blockEnd - m_column, numbers.size());
            GridBlock& block = m_blocks[m_block];
            addTo(block, numbers.first(count));
            if (block.finite == 0)
                block.lastNonFinite = numbers.front();
            numbers = numbers.subspan(count);
            m_column += count;
            m_block += m_column == blockEnd ? 1 : 0;
            if (m_column == m_columns.stretch.count)
                startRow();
        }
    }

private:
    void startRow()
    {
        if (++m_row % m_rowStep == 0)
            m_blocks = m_blocks.subspan(m_block);
        m_column = m_block = 0;
    }

    std::uint64_t m_rowStep;
    BlockAxis m_columns;
    std::span<GridBlock> m_blocks;
    std::uint64_t m_row = 0;
    std::uint64_t m_column = 0;
    std::uint64_t m_block = 0;
};

Grid gridByRows(const TensorReader& matrix, const BlockAxis& rows, const BlockAxis& columns, Execution execution)
{
    Grid grid = {rows, columns, std::vector<GridBlock>(rows.blocks() * columns.blocks())};
    const std::size_t bandHeight = std::max<std::uint64_t>(elementsInRead / (rows.step * columns.stretch.count), 1);
    execution.threads = matrix.seeksCheaply() ? std::min(execution.threadCount(), mostThreads) : 1;
    parallelFor((rows.blocks() + bandHeight - 1) / bandHeight, execution, [&](std::size_t band) {
        const std::uint64_t top = rows.block(band * bandHeight).first;
        const TensorReader part =
            partOf(matrix, {top, std::min(bandHeight * rows.step, rows.stretch.end() - top)}, columns.stretch);
        BlockAccumulator accumulator(grid, std::span(grid.blocks).subspan(band * bandHeight * columns.blocks()));
        const auto add = [&](auto numbers) { accumulator.add(numbers); };
        Bytes elements;
        for (std::uint64_t first = 0; first < part.elementCount(); first += elementsInRead) {
            throwIfCancelled(execution.stop);
            elements.resize(std::min(elementsInRead, part.elementCount() - first) * sizeOf(part.dtype()));
            part.read(first, elements);
            forEachBatch(part.dtype(), elements, add, add);
        }
    });
    return grid;
}

} // namespace

BlockAxis BlockAxis::over(Stretch wanted, std::uint64_t length, std::uint64_t mostBlocks)
{
    const std::uint64_t step = std::max<std::uint64_t>((wanted.count + mostBlocks - 1) / mostBlocks, 1);
    const std::uint64_t first = wanted.first / step * step;
    return {{first, std::min((wanted.end() + step - 1) / step * step, length) - first}, step};
}

Stretch BlockAxis::block(std::size_t number) const
{
    const std::uint64_t first = stretch.first + number * step;
    return {first, std::min(step, stretch.end() - first)};
}

double GridBlock::value(Aggregate aggregate) const
{
    if (finite == 0)
        return lastNonFinite;
    switch (aggregate) {
    case Aggregate::Mean: return sum / static_cast<double>(finite);
    case Aggregate::RootMeanSquare: return std::sqrt(squares / static_cast<double>(finite));
    case Aggregate::Largest: break;
    }
    return largest;
}

Grid gridOf(const TensorReader& matrix, const BlockAxis& rows, const BlockAxis& columns, const Execution& execution)
{
    partOf(matrix, rows.stretch, columns.stretch).requireWalkable();
    if (matrix.memoryOrder().front() == 0)
        return gridByRows(matrix, rows, columns, execution);

    // NOLINTNEXTLINE(readability-suspicious-call-argument): the rows of the transpose are the columns.
    const Grid turned = gridByRows(matrix.withAxesReversed(), columns, rows, execution);
    Grid grid = {rows, columns};
    grid.blocks.reserve(turned.blocks.size());
    for (std::size_t i = 0; i < rows.blocks(); ++i) {
        for (std::size_t j = 0; j < columns.blocks(); ++j)
            grid.blocks.push_back(turned.at(j, i));
    }
    return grid;
}

} // namespace ckpt

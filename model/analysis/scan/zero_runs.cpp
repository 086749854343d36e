#include "model/analysis/scan/zero_runs.h"

#include <algorithm>

namespace ckpt {
namespace {

using Word = std::uint64_t;

constexpr std::size_t probeStep = ZeroRunFinder::shortestRun / 2;
constexpr std::size_t mostRuns = 64;

/// A row is the least that is this long, so that a 3×3 kernel is not taken for one.
constexpr std::uint64_t shortestRow = 64;

constexpr std::uint64_t rowsNearby = 16;
constexpr std::uint64_t fewestNearby = 4096;
constexpr std::uint64_t mostNearby = 256 * kibibyte;

bool isZeroWord(ByteSpan bytes, std::size_t offset)
{
    Word word = 1;
    if (offset + sizeof word <= bytes.size())
        std::memcpy(&word, &bytes[offset], sizeof word);
    return word == 0;
}

/// The zeros on both sides of `offset`.
ByteRange runAround(ByteSpan bytes, std::size_t offset)
{
    std::size_t first = offset;
    std::size_t end = offset;
    while (first > 0 && bytes[first - 1] == std::byte{})
        --first;
    while (isZeroWord(bytes, end))
        end += sizeof(Word);
    while (end < bytes.size() && bytes[end] == std::byte{})
        ++end;
    return {first, end - first};
}

std::uint64_t rowLengthOf(Shape shape)
{
    std::erase(shape, 1U);
    std::uint64_t length = shape.size() < 2 ? 0 : shape.back();
    for (std::size_t axis = shape.size(); axis > 2 && length < shortestRow; --axis)
        length *= shape[axis - 2];
    return length;
}

/// Counts -0 too, which is what pruning by multiplication leaves.
std::uint64_t longestGap(const TensorReader& values, std::uint64_t first, std::uint64_t end)
{
    std::vector<double> numbers(end - first);
    values.readNumbers(first, numbers);
    std::uint64_t longest = 0;
    std::uint64_t current = 0;
    for (const double number : numbers) {
        current = number == 0 ? current + 1 : 0;
        longest = std::max(longest, current);
    }
    return longest;
}

} // namespace

/// A short run is kept only until the next one shows that it did not go on in the following block.
void ZeroRunFinder::note(ByteRange run)
{
    if (!m_runs.empty() && m_runs.back().end() >= run.offset) {
        m_runs.back().size = run.end() - m_runs.back().offset;
        return;
    }
    if (!m_runs.empty() && m_runs.back().offset > 0 && m_runs.back().size < shortestRun)
        m_runs.pop_back();
    if (m_runs.size() == mostRuns)
        m_runs.erase(std::ranges::min_element(m_runs.begin() + 1, m_runs.end(), {}, &ByteRange::size));
    if (run.size > 0)
        m_runs.push_back(run);
}

void ZeroRunFinder::add(ByteSpan block)
{
    const auto noteAround = [&](std::size_t offset) {
        const ByteRange run = runAround(block, offset);
        note({m_size + run.offset, run.size});
        return run.end();
    };
    for (std::size_t offset = noteAround(0); offset < block.size(); offset += probeStep) {
        if (isZeroWord(block, offset))
            offset = noteAround(offset);
    }
    if (m_runs.empty() || m_runs.back().end() < m_size + block.size())
        noteAround(block.size());
    m_size += block.size();
}

void ZeroRunFinder::append(const ZeroRunFinder& next)
{
    for (const ByteRange run : next.m_runs)
        note({m_size + run.offset, run.size});
    m_size += next.m_size;
}

ZeroRuns ZeroRunFinder::conclude(const TensorReader& values) const
{
    ZeroRuns result;
    const std::uint64_t size = sizeOf(values.dtype());
    for (const ByteRange bytes : m_runs) {
        ZeroRun run = {(bytes.offset + size - 1) / size, bytes.end() / size};
        if (run.first >= run.end)
            continue;
        result.rowLength = rowLengthOf(values.shape());
        const std::uint64_t nearby = std::clamp(rowsNearby * result.rowLength, fewestNearby, mostNearby);
        run.gapBefore = longestGap(values, run.first - std::min(run.first, nearby), run.first);
        run.gapAfter = longestGap(values, run.end, std::min(run.end + nearby, values.elementCount()));
        result.runs.push_back(run);
    }
    return result;
}

} // namespace ckpt

#include "model/formats/jls/bool_runs.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt::jls {
namespace {

/// A run is one byte: its value in the highest bit, and its length below that.
constexpr std::uint8_t runLengthMask = 0x7F;
constexpr std::uint64_t runsInBlock = 4096;

class BoolRuns final : public ByteSource {
public:
    /// `blockStarts` has the first element of each block of runs.
    BoolRuns(SharedBytes runs, std::vector<std::uint64_t> blockStarts, std::uint64_t count)
        : m_runs(std::move(runs)), m_blockStarts(std::move(blockStarts)), m_count(count)
    {
    }

    std::uint64_t size() const override { return m_count; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const auto block = std::ranges::upper_bound(m_blockStarts, offset) - 1;
        Cursor cursor(*m_runs, static_cast<std::uint64_t>(block - m_blockStarts.begin()) * runsInBlock);
        for (std::uint64_t end = *block; !out.empty();) {
            const auto run = cursor.read<std::uint8_t>();
            end += run & runLengthMask;
            const std::size_t length = std::min<std::uint64_t>(end - std::min(end, offset), out.size());
            std::ranges::fill(out.first(length), static_cast<std::byte>(run >> 7));
            out = out.subspan(length);
            offset += length;
        }
    }

    SharedBytes m_runs;
    std::vector<std::uint64_t> m_blockStarts;
    std::uint64_t m_count;
};

} // namespace

Storage skipBoolRuns(const SharedBytes& file, Cursor& cursor, std::uint64_t count, const std::stop_token& stop)
{
    ByteRange range = {cursor.position(), 0};
    std::vector<std::uint64_t> blockStarts;
    for (std::uint64_t done = 0; done < count; ++range.size) {
        if (range.size % runsInBlock == 0) {
            throwIfCancelled(stop);
            blockStarts.push_back(done);
        }
        const std::uint64_t length = cursor.read<std::uint8_t>() & runLengthMask;
        if (length == 0 || length > count - done)
            throw Error(ErrorKind::Malformed, "The runs of a Bool array do not add up to its size.");
        done += length;
    }
    return {.bytes = std::make_shared<BoolRuns>(slice(file, range), std::move(blockStarts), count), .size = count};
}

} // namespace ckpt::jls

#include "model/codecs/pickle/splice.h"

#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pickle {

void Splice::append(ByteSpan bytes)
{
    if (m_pieces.empty() || m_pieces.back().source)
        m_pieces.push_back({m_size, nullptr, m_runs.size()});
    m_runs.insert(m_runs.end(), bytes.begin(), bytes.end());
    m_size += bytes.size();
}

void Splice::append(SharedBytes source)
{
    const std::uint64_t end = checkedAdd(m_size, source->size());
    m_seeksCheaply = m_seeksCheaply && source->seeksCheaply();
    m_preferredReadSize = std::max(m_preferredReadSize, source->preferredReadSize());
    m_pieces.push_back({m_size, std::move(source), 0});
    m_size = end;
}

void Splice::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    auto next = std::ranges::upper_bound(m_pieces, offset, {}, &Piece::start);
    while (!out.empty()) {
        const Piece& piece = *std::prev(next);
        const std::uint64_t end = next == m_pieces.end() ? m_size : next++->start;
        const std::span<std::byte> part = out.first(std::min(out.size(), end - offset));
        if (piece.source)
            piece.source->read(offset - piece.start, part);
        else
            std::ranges::copy(ByteSpan(m_runs).subspan(piece.runOffset + offset - piece.start, part.size()),
                              part.begin());
        offset += part.size();
        out = out.subspan(part.size());
    }
}

} // namespace ckpt::pickle

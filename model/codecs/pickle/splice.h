#pragma once

#include "model/io/byte_source.h"

#include <type_traits>

namespace ckpt::pickle {

/// Bytes put together from short new runs and from other sources, which are not read until the result is.
class Splice final : public ByteSource {
public:
    std::uint64_t size() const override { return m_size; }
    bool seeksCheaply() const override { return m_seeksCheaply; }
    std::uint64_t preferredReadSize() const override { return m_preferredReadSize; }

    void append(ByteSpan bytes);
    void append(SharedBytes source);
    void appendText(std::string_view text) { append(asBytes(text)); }

    /// Little-endian. The type must be spelled out, since it is the field's width.
    template <typename Number>
    void appendNumber(std::type_identity_t<Number> number)
    {
        append(std::as_bytes(std::span(&number, 1)));
    }

private:
    struct Piece {
        std::uint64_t start;
        SharedBytes source;    ///< Null for a new run.
        std::size_t runOffset; ///< Where that lies in `m_runs`.
    };

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override;

    std::vector<Piece> m_pieces;
    Bytes m_runs;
    std::uint64_t m_size = 0;
    bool m_seeksCheaply = true;
    std::uint64_t m_preferredReadSize = ByteSource::preferredReadSize();
};

} // namespace ckpt::pickle

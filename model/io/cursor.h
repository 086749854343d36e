#pragma once

#include "model/io/byte_source.h"

#include <string>

namespace ckpt {

/// Reads little-endian fields in order, through a small buffer. Every parser goes through one of these.
///
/// Reading or skipping past the end throws `ErrorKind::Truncated` and leaves the position where it was.
class Cursor {
public:
    /// `source` must outlive the cursor.
    explicit Cursor(const ByteSource& source, std::uint64_t position = 0);

    /// Over bytes that are already in memory, and that outlive the cursor.
    explicit Cursor(ByteSpan bytes) : m_size(bytes.size()), m_window(bytes) {}

    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;

    std::uint64_t position() const { return m_position; }
    std::uint64_t remaining() const { return m_size - m_position; }
    bool atEnd() const { return m_position == m_size; }

    void seek(std::uint64_t position)
    {
        if (position > m_position)
            require(position - m_position);
        m_position = position;
    }

    /// Steps over bytes without reading them, and says where they are.
    ByteRange skip(std::uint64_t size)
    {
        require(size);
        m_position += size;
        return {m_position - size, size};
    }

    /// The next bytes. They stay valid until the cursor is used again.
    ByteSpan take(std::uint64_t size)
    {
        const ByteSpan bytes = peek(size);
        m_position += size;
        return bytes;
    }

    ByteSpan peek(std::uint64_t size)
    {
        const std::uint64_t start = m_position - m_windowOffset; // Wraps around for a position before the window.
        if (start > m_window.size() || size > m_window.size() - start) [[unlikely]]
            return refill(size);
        return m_window.subspan(start, size);
    }

    template <typename Number>
    Number read()
    {
        return load<Number>(take(sizeof(Number)));
    }

    /// An unsigned number of `width` bytes, at most 8.
    std::uint64_t readUnsigned(std::size_t width)
    {
        switch (width) {
        case 1: return read<std::uint8_t>();
        case 2: return read<std::uint16_t>();
        case 4: return read<std::uint32_t>();
        case 8: return read<std::uint64_t>();
        default: return readOddWidth(width);
        }
    }

    std::string readText(std::uint64_t size) { return std::string(asText(take(size))); }

    /// The text before `terminator`, which is consumed too. Text over `maxSize` is `ErrorKind::Malformed`.
    std::string readUntil(char terminator, std::size_t maxSize = mebibyte);

private:
    void require(std::uint64_t size) const
    {
        if (size > remaining()) [[unlikely]]
            throwTruncated(size);
    }

    [[noreturn]] void throwTruncated(std::uint64_t size) const;
    ByteSpan refill(std::uint64_t size);
    std::uint64_t readOddWidth(std::size_t width);

    const ByteSource* m_source = nullptr;
    std::uint64_t m_size = 0;
    std::uint64_t m_position = 0;
    Bytes m_buffer;
    ByteSpan m_window;
    std::uint64_t m_windowOffset = 0;
};

} // namespace ckpt

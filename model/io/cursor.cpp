#include "model/io/cursor.h"

#include "model/io/error.h"

#include <algorithm>

namespace ckpt {
namespace {

constexpr std::uint64_t smallestRefill = kibibyte;
constexpr std::uint64_t largestRefill = 64 * kibibyte;

} // namespace

Cursor::Cursor(const ByteSource& source, std::uint64_t position) : m_source(&source), m_size(source.size())
{
    seek(position);
}

Cursor::Cursor(ByteSpan bytes) : m_size(bytes.size()), m_window(bytes) {}

void Cursor::require(std::uint64_t size) const
{
    if (size > remaining())
        throw Error(ErrorKind::Truncated, "The data ends after " + std::to_string(m_size) + " bytes, but " +
                                              std::to_string(size) + " more were expected at offset " +
                                              std::to_string(m_position) + ".");
}

void Cursor::seek(std::uint64_t position)
{
    if (position > m_position)
        require(position - m_position);
    m_position = position;
}

ByteRange Cursor::skip(std::uint64_t size)
{
    require(size);
    m_position += size;
    return {m_position - size, size};
}

void Cursor::refill(std::uint64_t size)
{
    // The buffer grows while reading runs on, and shrinks after a jump, so hopping over tensors reads little of them.
    const bool runsOn = m_position >= m_windowOffset && m_position - m_windowOffset <= m_window.size();
    const std::uint64_t ahead =
        runsOn ? std::clamp(2 * m_window.size(), smallestRefill, largestRefill) : smallestRefill;
    m_window = {};
    m_buffer.resize(std::min(std::max(size, ahead), remaining()));
    m_source->read(m_position, m_buffer);
    m_window = m_buffer;
    m_windowOffset = m_position;
}

ByteSpan Cursor::peek(std::uint64_t size)
{
    require(size);
    if (m_position < m_windowOffset || m_position + size > m_windowOffset + m_window.size())
        refill(size);
    return m_window.subspan(m_position - m_windowOffset, size);
}

ByteSpan Cursor::take(std::uint64_t size)
{
    const ByteSpan bytes = peek(size);
    m_position += size;
    return bytes;
}

std::uint64_t Cursor::readUnsigned(std::size_t width)
{
    if (width > sizeof(std::uint64_t))
        throw Error(ErrorKind::Malformed,
                    "A number at offset " + std::to_string(m_position) + " is over 8 bytes wide.");
    std::uint64_t number = 0;
    std::ranges::copy(take(width), reinterpret_cast<std::byte*>(&number));
    return number;
}

std::string Cursor::readUntil(char terminator, std::size_t maxSize)
{
    for (std::uint64_t reach = 32;; reach *= 4) {
        const std::string_view text = asText(peek(std::min(reach, remaining())));
        const std::size_t length = text.find(terminator);
        if (std::min(length, text.size()) > maxSize)
            throw Error(ErrorKind::Malformed, "The text at offset " + std::to_string(m_position) + " never ends.");
        if (length != std::string_view::npos) {
            m_position += length + 1;
            return std::string(text.substr(0, length));
        }
        require(text.size() + 1);
    }
}

} // namespace ckpt

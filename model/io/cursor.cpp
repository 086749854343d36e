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

void Cursor::throwTruncated(std::uint64_t size) const
{
    throw Error(ErrorKind::Truncated, "The data ends after " + std::to_string(m_size) + " bytes, but " +
                                          std::to_string(size) + " more were expected at offset " +
                                          std::to_string(m_position) + ".");
}

ByteSpan Cursor::refill(std::uint64_t size)
{
    require(size);
    // The buffer grows while reading runs on, and shrinks after a jump, so hopping over tensors reads little of them.
    const bool runsOn = m_position >= m_windowOffset && m_position - m_windowOffset <= m_window.size() + smallestRefill;
    const std::uint64_t ahead =
        runsOn ? std::clamp(2 * m_window.size(), smallestRefill, largestRefill) : smallestRefill;
    // Where records follow what they refer to, one step back leads to more.
    const std::uint64_t behind = m_position < m_windowOffset ? std::min(m_position, 4 * smallestRefill) : 0;
    m_window = {};
    m_buffer.resize(behind + std::min(std::max(size, ahead), remaining()));
    m_source->read(m_position - behind, m_buffer);
    m_window = m_buffer;
    m_windowOffset = m_position - behind;
    return m_window.subspan(behind, size);
}

std::uint64_t Cursor::readOddWidth(std::size_t width)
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

#include "model/codecs/pickle/transcoding.h"

#include "model/core/utf8.h"
#include "model/io/error.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pickle {
namespace {

constexpr std::uint64_t chunkSize = 16 * kibibyte;
constexpr std::uint64_t longestSequence = 10; // \U0010ffff

[[noreturn]] void throwInvalid()
{
    throw Error(ErrorKind::Malformed, "A string in the pickle is not encoded as it should be.");
}

std::uint32_t numberIn(std::string_view text, std::size_t digits, int base)
{
    std::uint32_t number = 0;
    if (text.size() < digits ||
        std::from_chars(text.begin(), text.begin() + digits, number, base).ptr != text.begin() + digits)
        throwInvalid();
    return number;
}

// Each of these converts the first character of `in`, and returns its length there.

std::size_t fromUtf8(std::string_view in, std::string& out)
{
    const auto first = static_cast<std::uint8_t>(in[0]);
    if (first < 0x80) {
        out.push_back(in[0]);
        return 1;
    }
    if ((first & 0xFE) != 0xC2 || in.size() < 2 || (in[1] & 0xC0) != 0x80)
        throwInvalid();
    out.push_back(static_cast<char>(first << 6 | (in[1] & 0x3F)));
    return 2;
}

std::size_t fromLatin1(std::string_view in, std::string& out)
{
    appendUtf8(out, static_cast<std::uint8_t>(in[0]));
    return 1;
}

std::size_t fromStringEscapes(std::string_view in, std::string& out)
{
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    if (in[0] == '\\' && in.size() > 1) {
        if (in[1] == 'x') {
            out.push_back(static_cast<char>(numberIn(in.substr(2), 2, 16)));
            return 4;
        }
        if (const std::size_t letter = letters.find(in[1]); letter != std::string_view::npos) {
            out.push_back(meanings[letter]);
            return 2;
        }
        const std::string_view rest = in.substr(1, 3);
        if (const std::size_t digits = std::min(rest.find_first_not_of("01234567"), rest.size()); digits > 0) {
            out.push_back(static_cast<char>(numberIn(rest, digits, 8)));
            return 1 + digits;
        }
    }
    out.push_back(in[0]);
    return 1;
}

std::size_t fromUnicodeEscapes(std::string_view in, std::string& out)
{
    if (!in.starts_with("\\u") && !in.starts_with("\\U"))
        return fromLatin1(in, out);
    const std::size_t digits = in[1] == 'u' ? 4 : 8;
    appendUtf8(out, numberIn(in.substr(2), digits, 16));
    return 2 + digits;
}

template <auto ConvertOne>
std::size_t convertRun(std::string_view in, std::string& out)
{
    std::size_t used = 0;
    while (used < std::min(in.size(), chunkSize))
        used += ConvertOne(in.substr(used), out);
    return used;
}

/// Converts the characters that start within a chunk's size, and returns their length in `in`.
std::size_t convertChunk(Transcoding transcoding, std::string_view in, std::string& out)
{
    switch (transcoding) {
    case Transcoding::Utf8ToLatin1: return convertRun<fromUtf8>(in, out);
    case Transcoding::Latin1ToUtf8: return convertRun<fromLatin1>(in, out);
    case Transcoding::StringEscapes: return convertRun<fromStringEscapes>(in, out);
    case Transcoding::UnicodeEscapes: break;
    }
    return convertRun<fromUnicodeEscapes>(in, out);
}

class Transcoded final : public ByteSource {
public:
    Transcoded(Transcoding transcoding, SharedBytes source, const std::stop_token& stop)
        : m_transcoding(transcoding), m_source(std::move(source))
    {
        std::string chunk;
        for (std::uint64_t from = 0; from < m_source->size(); m_size += chunk.size()) {
            throwIfCancelled(stop);
            m_chunks.push_back({from, m_size});
            from += convert(from, chunk);
        }
    }

    std::uint64_t size() const override { return m_size; }
    bool seeksCheaply() const override { return m_source->seeksCheaply(); }

private:
    struct Chunk {
        std::uint64_t sourceOffset;
        std::uint64_t offset;
    };

    std::size_t convert(std::uint64_t from, std::string& out) const
    {
        const Bytes in = m_source->read({from, std::min(chunkSize + longestSequence, m_source->size() - from)});
        out.clear();
        return convertChunk(m_transcoding, asText(in), out);
    }

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        std::string converted;
        for (auto chunk = std::prev(std::ranges::upper_bound(m_chunks, offset, {}, &Chunk::offset)); !out.empty();
             ++chunk) {
            convert(chunk->sourceOffset, converted);
            const std::uint64_t end = chunk + 1 == m_chunks.end() ? m_size : chunk[1].offset;
            if (converted.size() != end - chunk->offset)
                throw Error(ErrorKind::ChangedOnDisk, "The file changed while it was being read.");
            const ByteSpan part =
                asBytes(converted).subspan(offset - chunk->offset, std::min(out.size(), end - offset));
            std::ranges::copy(part, out.begin());
            offset += part.size();
            out = out.subspan(part.size());
        }
    }

    Transcoding m_transcoding;
    SharedBytes m_source;
    std::vector<Chunk> m_chunks;
    std::uint64_t m_size = 0;
};

} // namespace

std::string transcode(Transcoding transcoding, std::string_view text)
{
    std::string out;
    while (!text.empty())
        text.remove_prefix(convertChunk(transcoding, text, out));
    return out;
}

SharedBytes transcoded(Transcoding transcoding, SharedBytes source, const std::stop_token& stop)
{
    return std::make_shared<Transcoded>(transcoding, std::move(source), stop);
}

} // namespace ckpt::pickle

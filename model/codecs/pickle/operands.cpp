#include "model/codecs/pickle/operands.h"

#include "model/codecs/pickle/opcodes.h"
#include "model/codecs/pickle/require.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pickle {
namespace {

constexpr std::size_t longestNumber = 8 * kibibyte;
constexpr std::size_t longestName = kibibyte;

template <typename Number>
std::optional<Number> parseNumber(std::string_view text)
{
    Number number{};
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
    return failure == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

template <typename Number>
Number readLineAs(Cursor& cursor)
{
    const std::optional<Number> number = parseNumber<Number>(cursor.readUntil('\n', longestNumber));
    require(number.has_value(), "a number is not valid");
    return *number;
}

} // namespace

Operands::Operands(Graph& graph, SharedBytes source, std::uint64_t offset, std::stop_token stop)
    : m_graph(graph), m_source(std::move(source)), m_cursor(*m_source, offset), m_stop(std::move(stop))
{
}

void Operands::promise(std::uint64_t size)
{
    require(size < std::uint64_t{1} << 56, "a length is too large to be real");
    m_promisedEnd = std::max(m_promisedEnd, m_cursor.position() + size);
}

Object& Operands::literalOfSize(Kind kind, std::uint64_t size)
{
    promise(size);
    if (size > Object::longestLoaded)
        return m_graph.literal(kind, m_source, m_cursor.skip(size), {});
    const ByteRange range = {m_cursor.position(), size};
    return m_graph.literal(kind, m_source, range, asText(m_cursor.take(size)));
}

Object& Operands::longOfSize(std::uint64_t size)
{
    if (size > sizeof(std::int64_t))
        return literalOfSize(Kind::BigInteger, size);
    return m_graph.integer(signExtended(m_cursor.readUnsigned(size), size));
}

Object& Operands::readInlineBytes(std::uint64_t size, bool isPadded)
{
    if (isPadded) {
        // A larger count could be an opcode, and would hide from us what pickle.load goes on to run.
        const auto padding = m_cursor.read<std::uint8_t>();
        require(padding < static_cast<std::uint8_t>(Opcode::Mark), "an array has more padding than joblib writes");
        m_cursor.skip(padding);
    }
    return literalOfSize(Kind::InlineBytes, size);
}

SharedNumberList Operands::readNumberList()
{
    std::optional<NumberList::Layout> layout = NumberList::Layout::read(m_cursor, m_stop);
    if (!layout)
        return nullptr;
    m_promisedEnd = std::max(m_promisedEnd, layout->promisedEnd);
    return std::make_shared<const NumberList>(m_source, std::move(*layout));
}

std::uint64_t Operands::readIndex()
{
    return readLineAs<std::uint64_t>(m_cursor);
}

Object& Operands::readDecimal()
{
    std::string digits = m_cursor.readUntil('\n', longestNumber);
    if (digits == "00" || digits == "01")
        return m_graph.boolean(digits == "01");
    if (digits.ends_with('L'))
        digits.pop_back();
    if (const std::optional<std::int64_t> number = parseNumber<std::int64_t>(digits))
        return m_graph.integer(*number);
    require(digits.size() > 1 && digits.find_first_not_of("0123456789", digits[0] == '-') == std::string::npos,
            "a number is not valid");
    return m_graph.literal(Kind::DecimalDigits, digits);
}

Object& Operands::readFloat()
{
    return m_graph.real(readLineAs<double>(m_cursor));
}

ByteRange skipLine(Cursor& cursor)
{
    const std::uint64_t start = cursor.position();
    for (std::uint64_t reach = 32;; reach = std::min(4 * reach, 64 * kibibyte)) {
        const std::string_view text = asText(cursor.peek(std::clamp<std::uint64_t>(cursor.remaining(), 1, reach)));
        const std::size_t length = text.find('\n');
        if (length != std::string_view::npos)
            return {start, cursor.skip(length + 1).end() - 1 - start};
        cursor.skip(text.size());
    }
}

/// Leaves the cursor where it was.
Object& Operands::unescape(Kind kind, Transcoding escapes, ByteRange range)
{
    if (range.size > Object::longestLoaded)
        return m_graph.literal(kind, transcoded(escapes, slice(m_source, range), m_stop));
    const std::uint64_t next = m_cursor.position();
    m_cursor.seek(range.offset);
    Object& literal = m_graph.literal(kind, transcode(escapes, asText(m_cursor.take(range.size))));
    m_cursor.seek(next);
    return literal;
}

Object& Operands::readQuoted()
{
    const auto quote = m_cursor.read<char>();
    require(quote == '\'' || quote == '"', "a string has no quotes");
    const ByteRange rest = skipLine(m_cursor);
    m_cursor.seek(rest.end() - 1);
    const char last = asText(m_cursor.take(2)).front(); // With the line break.
    require(rest.size > 0 && last == quote, "a string has no quotes");
    return unescape(Kind::OldString, Transcoding::StringEscapes, {rest.offset, rest.size - 1});
}

Object& Operands::readUnicode()
{
    return unescape(Kind::Text, Transcoding::UnicodeEscapes, skipLine(m_cursor));
}

Object& Operands::readPlainText()
{
    return m_graph.text(m_cursor.readUntil('\n'));
}

Object& Operands::readGlobal()
{
    const std::string module = m_cursor.readUntil('\n', longestName);
    return m_graph.global(module, m_cursor.readUntil('\n', longestName));
}

} // namespace ckpt::pickle

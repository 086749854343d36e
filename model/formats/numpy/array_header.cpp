#include "model/formats/numpy/array_header.h"

#include "model/core/finding.h"
#include "model/core/limits.h"
#include "model/io/checked.h"
#include "model/io/error.h"

#include <charconv>
#include <utility>

namespace ckpt::numpy {
namespace {

constexpr std::uint64_t alignment = 64;

[[noreturn]] void throwDamaged()
{
    throw Error(ErrorKind::Malformed, "The header of a NumPy array is damaged.");
}

/// The few Python literals that a header holds.
class LiteralParser {
public:
    explicit LiteralParser(std::string_view text) : m_text(text) {}

    bool accept(std::string_view token)
    {
        skipBlanks();
        const bool isThere = m_text.starts_with(token);
        m_text.remove_prefix(isThere ? token.size() : 0);
        return isThere;
    }

    void expect(std::string_view token)
    {
        if (!accept(token))
            throwDamaged();
    }

    /// Calls `readItem` for each item up to `closing`. The last may have a comma too.
    template <typename ReadItem>
    void readItems(std::string_view closing, ReadItem readItem)
    {
        while (!accept(closing)) {
            readItem();
            if (!accept(",")) {
                expect(closing);
                return;
            }
        }
    }

    std::string_view readString()
    {
        accept("u"); // Python 2
        const char quote = accept("\"") ? '"' : '\'';
        if (quote != '"')
            expect("'");
        std::size_t end = 0;
        while (end < m_text.size() && m_text[end] != quote)
            end += m_text[end] == '\\' ? 2 : 1;
        if (end >= m_text.size())
            throwDamaged();
        return std::exchange(m_text, m_text.substr(end + 1)).substr(0, end);
    }

    std::uint64_t readNumber()
    {
        skipBlanks();
        std::uint64_t number = 0;
        const auto [end, failure] = std::from_chars(m_text.begin(), m_text.end(), number);
        if (failure != std::errc())
            throwDamaged();
        m_text = {end, m_text.end()};
        accept("L"); // Python 2
        return number;
    }

    /// The rest of a tuple of numbers whose bracket has been taken.
    Shape readShape()
    {
        Shape shape;
        readItems(")", [&] {
            shape.push_back(readNumber());
            limits::rank.enforce(shape.size());
        });
        return shape;
    }

    bool atEnd()
    {
        skipBlanks();
        return m_text.empty();
    }

private:
    void skipBlanks() { m_text.remove_prefix(std::min(m_text.find_first_not_of(" \t\r\n"), m_text.size())); }

    std::string_view m_text;
};

std::uint64_t readType(LiteralParser& literals, ArrayHeader& header, std::size_t depth);

/// (name, type), with a shape after them for a field that is an array. Returns its size.
std::uint64_t readField(LiteralParser& literals, ArrayHeader& header, std::size_t depth)
{
    literals.expect("(");
    if (literals.accept("(")) // (title, name)
        literals.readItems(")", [&] { literals.readString(); });
    else
        literals.readString();
    literals.expect(",");
    std::uint64_t size = readType(literals, header, depth);
    if (literals.accept(",") && literals.accept("("))
        size = checkedMultiply(size, elementCount(literals.readShape()));
    literals.expect(")");
    return size;
}

/// A type string, or a list of fields in which padding is one too. Returns the size of an element.
std::uint64_t readType(LiteralParser& literals, ArrayHeader& header, std::size_t depth)
{
    limits::nesting.enforce(depth);
    if (literals.accept("[")) {
        std::uint64_t size = 0;
        literals.readItems("]", [&] { size = checkedAdd(size, readField(literals, header, depth + 1)); });
        return size;
    }
    const std::string_view text = literals.readString();
    const std::optional<ElementType> type = ElementType::parse(text);
    if (!type)
        throwDamaged();
    if (depth == 0)
        header.typeString = text;
    header.holdsObjects = header.holdsObjects || type->kind == 'O';
    return type->size;
}

void parseDictionary(std::string_view text, ArrayHeader& header)
{
    LiteralParser literals(text);
    unsigned seen = 0;
    literals.expect("{");
    literals.readItems("}", [&] {
        const std::string_view key = literals.readString();
        literals.expect(":");
        if (key == "descr") {
            seen |= 1U;
            header.elementSize = readType(literals, header, 0);
        } else if (key == "fortran_order") {
            seen |= 2U;
            header.isFortranOrder = literals.accept("True");
            if (!header.isFortranOrder)
                literals.expect("False");
        } else if (key == "shape") {
            seen |= 4U;
            literals.expect("(");
            header.shape = literals.readShape();
        } else {
            throwDamaged();
        }
    });
    if (seen != 7 || !literals.atEnd())
        throwDamaged();
}

} // namespace

ArrayHeader ArrayHeader::read(const ByteSource& file)
{
    // No cursor: its reading ahead would decompress values, and meet their damage here.
    std::uint64_t offset = 0;
    const auto next = [&](std::uint64_t size) {
        if (!file.contains({offset, size}))
            throw Error(ErrorKind::Truncated, Finding::cutShort(offset + size, file.size()).message);
        return file.read({std::exchange(offset, offset + size), size});
    };
    const Bytes start = next(signature.size() + 2);
    const auto major = load<std::uint8_t>(start, signature.size());
    if (!asText(start).starts_with(signature) || major < 1 || major > 3)
        throwDamaged();

    const std::size_t width = major == 1 ? 2 : 4;
    const std::uint64_t length = width == 2 ? load<std::uint16_t>(next(width)) : load<std::uint32_t>(next(width));
    limits::headerBytes.enforce(length);
    ArrayHeader header = {.size = start.size() + width + length};
    parseDictionary(asText(next(length)), header);
    return header;
}

std::string ArrayHeader::toBytes() const
{
    std::string lengths;
    for (const std::uint64_t length : shape)
        lengths += std::to_string(length) + ", ";
    std::string text = "{'descr': '" + typeString + "', 'fortran_order': " + (isFortranOrder ? "True" : "False") +
                       ", 'shape': (" + lengths + "), }";

    const std::size_t prefixSize = signature.size() + 4;
    text.append(alignment - 1 - (prefixSize + text.size()) % alignment, ' ').push_back('\n');
    const std::string versionAndLength = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
    return std::string(signature) + versionAndLength + text;
}

} // namespace ckpt::numpy

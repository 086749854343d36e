#include "model/codecs/protobuf/message.h"

#include "model/io/checked.h"

#include <protozero/varint.hpp>

#include <algorithm>

namespace ckpt::protobuf {
namespace {

constexpr std::uint64_t openEnd = UINT64_MAX;
constexpr std::uint64_t lastFieldNumber = (1U << 29) - 1;

void requireStructure(bool holds, const char* complaint)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, std::string("The file's structure is damaged: ") + complaint + ".");
}

} // namespace

std::uint64_t readVarint(Cursor& cursor)
{
    const std::string_view bytes =
        asText(cursor.peek(std::min<std::uint64_t>(protozero::max_varint_length, cursor.remaining())));
    try {
        const char* next = bytes.data();
        const std::uint64_t number = protozero::decode_varint(&next, bytes.data() + bytes.size());
        cursor.skip(static_cast<std::uint64_t>(next - bytes.data()));
        return number;
    } catch (const protozero::end_of_buffer_exception&) {
        throw Error(ErrorKind::Truncated, "The data ends inside a number.");
    } catch (const protozero::varint_too_long_exception&) {
        throw Error(ErrorKind::Malformed, "The file's structure is damaged: a number never ends.");
    }
}

Message Reader::root()
{
    return {*this, {0, openEnd}};
}

Finding Reader::cutShort() const
{
    return Finding::cutShort(std::max(m_furthestEnd, m_source->size() + 1), m_source->size());
}

Finding Reader::findingFor(const Error& error) const
{
    if (error.kind() == ErrorKind::Truncated)
        return cutShort();
    Finding finding = Finding::from(error);
    finding.extent = Extent{.range = {m_cursor.position(), 0}};
    return finding;
}

std::uint64_t Field::asNumber() const
{
    requireStructure(type != WireType::Sized, "a field has the wrong type");
    return bits;
}

std::uint64_t Field::asCount() const
{
    return checkedUnsigned(static_cast<std::int64_t>(asNumber()));
}

ByteRange Field::asRange() const
{
    requireStructure(type == WireType::Sized, "a field has the wrong type");
    return payload;
}

std::string Field::asText() const
{
    reader->m_source->require(asRange());
    reader->m_text.spend(payload.size);
    reader->m_cursor.seek(payload.offset);
    return reader->m_cursor.readText(payload.size);
}

Message Field::asMessage() const
{
    return {*reader, asRange()};
}

Message::Iterator& Message::Iterator::operator++()
{
    m_field = m_message.fieldAt(m_field ? m_field->payload.end() : m_message.m_range.offset);
    return *this;
}

std::optional<Field> Message::fieldAt(std::uint64_t position) const
{
    throwIfCancelled(m_reader->m_stop);
    Cursor& cursor = m_reader->m_cursor;
    cursor.seek(position);
    if (m_range.end() == openEnd ? cursor.atEnd() : position == m_range.end())
        return std::nullopt;

    const std::uint64_t tag = readVarint(cursor);
    requireStructure(tag >> 3 > 0 && tag >> 3 <= lastFieldNumber, "a field has no valid tag");
    Field field = {m_reader, static_cast<std::uint32_t>(tag >> 3), static_cast<WireType>(tag & 7), position};
    const std::uint64_t afterTag = cursor.position();
    switch (field.type) {
    case WireType::Varint:
    case WireType::Sized: field.bits = readVarint(cursor); break;
    case WireType::Fixed64: field.bits = cursor.read<std::uint64_t>(); break;
    case WireType::Fixed32: field.bits = cursor.read<std::uint32_t>(); break;
    default: requireStructure(false, "a field has no valid tag");
    }
    field.payload = field.type == WireType::Sized ? ByteRange{cursor.position(), field.bits}
                                                  : ByteRange{afterTag, cursor.position() - afterTag};
    requireStructure(field.payload.size <= INT64_MAX && field.payload.end() <= m_range.end(),
                     "a field is longer than the record that holds it");
    m_reader->m_furthestEnd = std::max(m_reader->m_furthestEnd, field.payload.end());
    return field;
}

std::optional<Field> Message::find(std::uint32_t number) const
{
    for (const Field& field : *this) {
        if (field.number == number)
            return field;
    }
    return std::nullopt;
}

std::uint64_t Message::numberAt(std::uint32_t number) const
{
    const std::optional<Field> field = find(number);
    return field ? field->asNumber() : 0;
}

std::string Message::textAt(std::uint32_t number) const
{
    const std::optional<Field> field = find(number);
    return field ? field->asText() : "";
}

Message Message::messageAt(std::uint32_t number) const
{
    const std::optional<Field> field = find(number);
    return field ? field->asMessage() : Message(*m_reader, {});
}

} // namespace ckpt::protobuf

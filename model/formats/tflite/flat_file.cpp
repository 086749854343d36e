#include "model/formats/tflite/flat_file.h"

#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::tflite {
namespace {

/// No table that is read has more.
constexpr std::size_t mostFields = 16;

} // namespace

Table FlatFile::root()
{
    return tableAt(numberAt<std::uint32_t>(0));
}

Table FlatFile::tableAt(std::uint64_t position)
{
    throwIfCancelled(m_stop);
    m_tables.spend(1);
    return {*this, position};
}

ByteSpan FlatFile::take(ByteRange range)
{
    expect(range);
    m_cursor.seek(range.offset);
    m_taken.spend(range.size <= m_cursor.remaining() ? range.size : 0);
    return m_cursor.take(range.size);
}

void FlatFile::expect(ByteRange range)
{
    m_reach = std::max(m_reach, checkedAdd(range.offset, range.size));
}

/// A table starts with the distance back to a list of 16-bit numbers: the list's size, the table's, and each field's
/// offset. Tables of one form share a list, which may lie anywhere.
Table::Table(FlatFile& file, std::uint64_t position) : m_file(&file), m_position(position)
{
    const std::uint64_t list =
        checkedUnsigned(static_cast<std::int64_t>(position) - file.numberAt<std::int32_t>(position));
    const std::size_t length = file.numberAt<std::uint16_t>(list) / sizeof(std::uint16_t);
    if (length < 2)
        throw Error(ErrorKind::Malformed, "A table of the model has no valid list of fields.");
    const ByteSpan bytes = file.take({list, std::min(length, 2 + mostFields) * sizeof(std::uint16_t)});
    m_fieldOffsets.resize(bytes.size() / sizeof(std::uint16_t) - 2);
    for (std::size_t i = 0; i < m_fieldOffsets.size(); ++i)
        m_fieldOffsets[i] = load<std::uint16_t>(bytes, (2 + i) * sizeof(std::uint16_t));
    file.expect({position, load<std::uint16_t>(bytes, sizeof(std::uint16_t))});
}

std::optional<std::uint64_t> Table::placeOf(std::size_t field) const
{
    if (field >= m_fieldOffsets.size() || m_fieldOffsets[field] == 0)
        return std::nullopt;
    return m_position + m_fieldOffsets[field];
}

std::optional<std::uint64_t> Table::targetOf(std::size_t field) const
{
    const std::optional<std::uint64_t> place = placeOf(field);
    return place ? std::optional(*place + m_file->numberAt<std::uint32_t>(*place)) : std::nullopt;
}

ByteRange Table::vectorAt(std::optional<std::uint64_t> position, std::size_t itemSize) const
{
    if (!position)
        return {};
    const ByteRange items = {*position + sizeof(std::uint32_t), m_file->numberAt<std::uint32_t>(*position) * itemSize};
    m_file->expect(items);
    return items;
}

std::string Table::textIn(ByteRange range) const
{
    m_file->expect({range.end(), 1}); // A zero follows it.
    return std::string(asText(m_file->take(range)));
}

std::vector<std::int32_t> Table::integersIn(ByteRange range) const
{
    const ByteSpan bytes = m_file->take(range);
    std::vector<std::int32_t> numbers(bytes.size() / sizeof(std::int32_t));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(numbers)).begin());
    return numbers;
}

std::vector<std::uint64_t> Table::targetsIn(ByteRange range) const
{
    const ByteSpan bytes = m_file->take(range);
    limits::nodes.enforce(bytes.size() / sizeof(std::uint32_t));
    std::vector<std::uint64_t> targets;
    targets.reserve(bytes.size() / sizeof(std::uint32_t));
    for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(std::uint32_t))
        targets.push_back(range.offset + offset + load<std::uint32_t>(bytes, offset));
    return targets;
}

} // namespace ckpt::tflite

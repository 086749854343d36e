#include "model/codecs/protobuf/repeated.h"

#include "model/core/text.h"
#include "model/io/checked.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace ckpt::protobuf {
namespace {

constexpr std::uint64_t mostShownTexts = 250'000;
constexpr std::uint64_t mostShownBytes = 16 * mebibyte;

void requireFit(bool fits)
{
    if (!fits)
        throw Error(ErrorKind::Malformed, "The number of values does not match the shape.");
}

/// Like a compressed stream, it can only be decoded from the front.
class DecodedItems final : public ByteSource {
public:
    DecodedItems(SharedBytes source, const Repeated& field, const Elements& elements)
        : m_source(std::move(source)), m_field(field), m_elements(elements), m_place(start())
    {
    }

    std::uint64_t size() const override { return m_elements.count * m_elements.size; }
    bool seeksCheaply() const override { return false; }

private:
    struct Place {
        ByteRange run;           ///< What is left of the payload that is being decoded.
        std::uint64_t items = 0; ///< Decoded so far.
        std::array<std::byte, 16> lastItem{};
    };

    Place start() const { return {{m_field.span.offset, 0}}; }

    /// False after the last item.
    bool advance(Place& place, const Message& fields, Cursor& cursor) const
    {
        while (place.run.size == 0) {
            const std::optional<Field> field = fields.fieldAt(place.run.offset);
            if (!field)
                return false;
            const bool isOurs = field->number == m_field.number;
            requireFit(!isOurs || field->type == WireType::Sized || field->type == m_elements.type);
            place.run = isOurs ? field->payload : ByteRange{field->payload.end(), 0};
        }
        cursor.seek(place.run.offset);
        if (m_elements.type == WireType::Varint) {
            const std::uint64_t item = readVarint(cursor);
            std::memcpy(place.lastItem.data(), &item, sizeof item);
        } else {
            std::ranges::copy(cursor.take(m_elements.size), place.lastItem.begin());
        }
        requireFit(cursor.position() <= place.run.end());
        place.run = {cursor.position(), place.run.end() - cursor.position()};
        ++place.items;
        return true;
    }

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::scoped_lock lock(m_mutex);
        Reader reader(m_source);
        const Message fields(reader, m_field.span);
        Cursor cursor(*m_source);
        std::uint64_t index = offset / m_elements.size;
        Place place = index + 1 < m_place.items ? start() : m_place;
        bool hasMore = true;
        for (std::size_t skipped = offset % m_elements.size; !out.empty(); skipped = 0, ++index) {
            while (hasMore && place.items <= index)
                hasMore = advance(place, fields, cursor);
            requireFit(hasMore || m_elements.lastRepeats);
            const std::size_t size = std::min(m_elements.size - skipped, out.size());
            std::ranges::copy(std::span(place.lastItem).subspan(skipped, size), out.begin());
            out = out.subspan(size);
        }
        requireFit(place.items < m_elements.count || !advance(place, fields, cursor));
        m_place = place;
    }

    SharedBytes m_source;
    Repeated m_field;
    Elements m_elements;
    mutable std::mutex m_mutex;
    mutable Place m_place;
};

} // namespace

void Repeated::add(const Field& field)
{
    number = field.number;
    span.offset = tags++ == 0 ? field.start : span.offset;
    span.size = field.payload.end() - span.offset;
    lastPayload = field.payload;
    payloadBytes += field.payload.size;
}

bool Elements::lieVerbatimIn(const Repeated& field) const
{
    return type != WireType::Varint && field.tags <= 1 && field.payloadBytes == checkedMultiply(count, size);
}

Storage storageOf(const SharedBytes& source, const Repeated& field, const Elements& elements)
{
    if (elements.lieVerbatimIn(field))
        return Storage::at(source, field.lastPayload);
    const std::uint64_t size = checkedMultiply(elements.count, elements.size);
    if (elements.type == WireType::Varint)
        requireFit(elements.count == 0 ? field.payloadBytes == 0
                                       : field.payloadBytes >= elements.count || elements.lastRepeats);
    else
        requireFit(field.payloadBytes == size || (field.payloadBytes < size && elements.lastRepeats));
    source->require(field.span);
    return {std::make_shared<DecodedItems>(source, field, elements), size, Extent{.range = field.span}};
}

std::uint64_t varintCountOf(Reader& reader, const Repeated& field)
{
    const auto endsNumber = [](char byte) { return (byte & 0x80) == 0; };
    std::uint64_t count = 0;
    Message(reader, field.span).forEach(field.number, [&](const Field& item) {
        count += item.type == WireType::Sized ? std::ranges::count_if(item.asText(), endsNumber) : 1;
    });
    return count;
}

void appendCounts(const Field& field, Shape& counts)
{
    if (field.type != WireType::Sized)
        counts.push_back(field.asCount());
    const std::string packed = field.type == WireType::Sized ? field.asText() : "";
    requireFit(packed.empty() || (packed.back() & 0x80) == 0);
    for (Cursor cursor(asBytes(packed)); !cursor.atEnd() && counts.size() <= limits::rank.most;)
        counts.push_back(checkedUnsigned(static_cast<std::int64_t>(readVarint(cursor))));
    limits::rank.enforce(counts.size());
}

Value textsOf(Reader& reader, const Repeated& field, const Shape& shape)
{
    requireFit(field.tags <= elementCount(shape));
    return textsOf(shape, field.payloadBytes, [&] {
        std::vector<Value> texts;
        Message(reader, field.span).forEach(field.number, [&](const Field& item) {
            texts.push_back(Value::ofText(item.asText()));
        });
        return texts;
    });
}

Value textsOf(const Shape& shape, std::uint64_t bytes, const std::function<std::vector<Value>()>& read)
{
    const std::uint64_t count = elementCount(shape);
    if (count > mostShownTexts || bytes > mostShownBytes)
        return Value::opaque(counted(count, "string") + " (" + readableSize(bytes) + ")");
    std::vector<Value> texts = read();
    if (!shape.empty())
        return Value::ofList(std::move(texts));
    return texts.empty() ? Value::ofText("") : std::move(texts.front());
}

} // namespace ckpt::protobuf

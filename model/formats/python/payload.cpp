#include "model/formats/python/payload.h"

#include "model/codecs/compression/sha256.h"
#include "model/codecs/pickle/transcoding.h"
#include "model/core/text.h"
#include "model/io/error.h"

namespace ckpt::python {
namespace {

bool hasLatin1Argument(const Object& call)
{
    const std::string_view encoding = call.argument(1).text();
    return call.argument(0).is(Kind::Text) && (encoding == "latin1" || encoding == "latin-1");
}

Object& asLatin1Text(Graph& graph, const SharedBytes& bytes)
{
    return graph.literal(Kind::Text, transcoded(pickle::Transcoding::Latin1ToUtf8, bytes));
}

/// What a bytearray is made from, or else the object itself.
const Object& withoutByteArray(const Object& object)
{
    const bool wraps = isBuiltin(object.callee(), "bytearray") && object.arguments().items().size() == 1;
    return wraps ? object.argument(0) : object;
}

} // namespace

Storage Payload::storageAt(ByteRange range, Placement placement) const
{
    Storage storage = {.bytes = slice(bytes, range), .size = range.size, .placement = std::move(placement)};
    if (place && place->size == bytes->size())
        storage.extent = Extent{.range = {place->offset + range.offset, range.size}};
    else if (place)
        storage.extent = Extent{.range = *place};
    return storage;
}

const Object& literalOf(const Object& object)
{
    const Object& inner = withoutByteArray(object);
    if (inner.is(Kind::ByteString) || inner.is(Kind::ByteArray) || inner.is(Kind::InlineBytes) ||
        inner.is(Kind::OldString))
        return inner;
    const bool encodes = inner.callee().text() == "_codecs.encode" || isBuiltin(inner.callee(), "bytearray");
    return encodes && hasLatin1Argument(inner) ? inner.argument(0) : Object::missing();
}

Object& withBytes(Graph& graph, const Object& original, const SharedBytes& bytes)
{
    if (original.is(Kind::Call))
        return graph.call(original.callee(),
                          graph.withItem(original.arguments(), 0, withBytes(graph, original.argument(0), bytes)));
    return original.is(Kind::Text) ? asLatin1Text(graph, bytes) : graph.literal(original.kind(), bytes);
}

Object& makeBytes(Graph& graph, int protocol, const SharedBytes& bytes)
{
    if (protocol >= 3)
        return graph.literal(Kind::ByteString, bytes);
    return graph.call("_codecs", "encode", {&asLatin1Text(graph, bytes), &graph.word("latin1")});
}

Value describeLarge(std::string_view kind, const ByteSource& bytes, const std::stop_token& stop)
{
    return Value::opaque(std::string(kind) + ", " + readableSize(bytes.size()) + ", SHA-256 " + sha256Of(bytes, stop));
}

Payloads::Payloads(SharedBytes source, std::optional<std::uint64_t> offset, std::stop_token stop)
    : m_source(std::move(source)), m_offset(offset), m_stop(std::move(stop))
{
}

std::optional<Extent> Payloads::extentOf(const pickle::NumberList& list) const
{
    if (!m_offset || &list.source() != m_source.get())
        return std::nullopt;
    return Extent{.range = {*m_offset + list.layout().range.offset, list.layout().range.size}};
}

const Payload& Payloads::of(const Object& object)
{
    const Object& literal = literalOf(object);
    // Protocol 2 spells empty bytes as a call.
    const Object& maker = withoutByteArray(object).callee();
    if (!literal.exists() && !isBuiltin(maker, "bytes") && !isBuiltin(maker, "bytearray"))
        throw Error(ErrorKind::Malformed, "The values are missing from the pickle.");

    const auto [known, isNew] = m_known.try_emplace(&literal);
    if (!isNew && !known->second.bytes)
        throw Error(ErrorKind::Malformed, "A string in the pickle is not encoded as it should be.");
    if (!isNew)
        return known->second;
    Payload payload = {literal.bytes(), m_offset ? literal.rangeIn(*m_source) : std::nullopt};
    if (payload.place)
        payload.place->offset += *m_offset;
    if (literal.is(Kind::Text))
        payload.bytes = transcoded(pickle::Transcoding::Utf8ToLatin1, payload.bytes, m_stop);
    return known->second = std::move(payload);
}

} // namespace ckpt::python

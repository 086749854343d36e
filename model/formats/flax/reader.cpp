#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/contract/pieces.h"
#include "model/formats/flax/flax_format.h"
#include "model/formats/flax/leaves.h"
#include "model/io/checked.h"
#include "model/values/element.h"

#include <algorithm>

namespace ckpt::flax {
namespace {

/// The first key of the map that Flax saves in place of an array above 1 GiB, as MessagePack spells it.
constexpr std::string_view chunkedMarker = "\xB9__msgpack_chunked_array__";

/// NumPy's types that hold no weights, and JAX's narrow ones. Any other unknown name is a damaged one.
bool isForeignDType(std::string_view name)
{
    constexpr auto families =
        std::to_array<std::string_view>({"str", "bytes", "void", "datetime64", "timedelta64", "float128", "complex256",
                                         "float8_", "float6_", "float4_"});
    constexpr auto narrow = std::to_array<std::string_view>({"int1", "uint1", "int2", "uint2", "int4", "uint4"});
    return std::ranges::count(narrow, name) > 0 ||
           std::ranges::any_of(families, [&](std::string_view family) { return name.starts_with(family); });
}

class Reader {
public:
    Reader(const Input& input, CheckpointBuilder& builder)
        : m_file(input.bytes), m_cursor(*input.bytes), m_builder(builder)
    {
    }

    void read()
    try {
        const Token top = next();
        if (top.kind == Token::Kind::List)
            m_builder.describeRoot(GroupKind::List);
        if (top.kind == Token::Kind::List || (top.kind == Token::Kind::Map && !isChunked(top)))
            readChildren(top, rootNode);
        else
            readEntry(top, rootNode, {Segment::Kind::Invented, "array"});
        if (!m_cursor.atEnd()) {
            m_builder.report({.code = FindingCode::Malformed,
                              .message = "The file has " + counted(m_cursor.remaining(), "byte") +
                                         " after its end, so Flax refuses it. Damage may have ended it early.",
                              .extent = Extent{.range = {m_cursor.position(), m_cursor.remaining()}}});
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Truncated)
            throw;
        m_builder.report(cutFinding());
    }

private:
    Finding cutFinding() const { return Finding::cutShort(std::max(m_promised, m_file->size() + 1), m_file->size()); }

    Token next()
    {
        m_objects.spend(1);
        Token token = readToken(m_cursor);
        if (token.kind != Token::Kind::List && token.kind != Token::Kind::Map)
            m_promised = std::max(m_promised, m_cursor.position() + token.length);
        return token;
    }

    std::string readText(const Token& token)
    {
        limits::headerBytes.enforce(std::min<std::uint64_t>(token.length, m_cursor.remaining()));
        return m_cursor.readText(token.length);
    }

    Segment readKey()
    {
        const Token key = next();
        if (key.kind == Token::Kind::Text)
            return Segment::key(readText(key));
        if (key.kind == Token::Kind::Binary) // msgpack-numpy marks its arrays so, and they must not pass as checked.
            throw Error(ErrorKind::Unsupported, "This MessagePack file has bytes as keys, so Flax did not write it.");
        if (key.kind != Token::Kind::Scalar)
            throwUnexpected(m_cursor);
        return {key.scalar.dtype == DType::Int64 ? Segment::Kind::NumberKey : Segment::Kind::Key,
                key.scalar.toString()};
    }

    void readChildren(const Token& container, NodeId group)
    {
        for (std::uint32_t i = 0; i < container.length; ++i) {
            Segment name = container.kind == Token::Kind::Map ? readKey() : Segment::index(i);
            readEntry(next(), group, std::move(name));
        }
    }

    void readEntry(const Token& token, NodeId parent, Segment name)
    {
        switch (token.kind) {
        case Token::Kind::Scalar: m_builder.addValue(parent, std::move(name), token.scalar); break;
        case Token::Kind::Text: addText(readText(token), parent, std::move(name)); break;
        case Token::Kind::Binary:
            m_builder.addValue(parent, std::move(name),
                               Value::opaque(counted(m_cursor.skip(token.length).size, "byte")));
            break;
        case Token::Kind::Extension: readExtension(token, parent, std::move(name)); break;
        case Token::Kind::List: readSequence(token, GroupKind::List, parent, std::move(name)); break;
        case Token::Kind::Map:
            if (isChunked(token))
                readChunked(parent, std::move(name));
            else
                readChildren(token, m_builder.addGroup(parent, std::move(name), GroupKind::Dictionary));
        }
    }

    void addText(std::string text, NodeId parent, Segment name)
    {
        if (!isPlaceholder(text)) {
            m_builder.addValue(parent, std::move(name), Value::ofText(std::move(text)));
            return;
        }
        const TensorId id = m_builder.addTensor(
            {.view = {.storage = m_builder.addStorage({})}, .shapeIsKnown = false, .isPlaceholder = true});
        m_builder.report({FindingCode::Partial, "This file only names some of its arrays, which were saved in folders.",
                          "If Orbax saved it, open the whole folder, with this file in it as \"checkpoint\"."},
                         id);
        m_builder.addName(parent, std::move(name), id);
    }

    /// One of numbers alone is a plain value.
    void readSequence(const Token& list, GroupKind kind, NodeId parent, Segment name)
    {
        const std::uint64_t start = m_cursor.position();
        std::vector<Value> items;
        while (items.size() < list.length) {
            Token item = next();
            if (!item.scalar.isNumber()) {
                m_cursor.seek(start);
                readChildren(list, m_builder.addGroup(parent, std::move(name), kind));
                return;
            }
            limits::textBytes.enforce(items.size() * sizeof(Value));
            items.push_back(std::move(item.scalar));
        }
        m_builder.addValue(parent, std::move(name),
                           kind == GroupKind::Tuple ? Value::ofTuple(std::move(items))
                                                    : Value::ofList(std::move(items)));
    }

    void readExtension(const Token& token, NodeId parent, Segment name)
    {
        const std::uint64_t end = m_cursor.position() + token.length;
        if (token.isExtension(Extension::Array) || token.isExtension(Extension::NumPyScalar)) {
            readArray(token, parent, std::move(name));
        } else if (token.isExtension(Extension::Tuple) || token.isExtension(Extension::Complex)) {
            readSequence(readToken(m_cursor, Token::Kind::List), GroupKind::Tuple, parent, std::move(name));
        } else {
            m_cursor.skip(token.length);
            m_builder.addName(parent, std::move(name),
                              m_builder.addLost({FindingCode::UnsupportedTensor,
                                                 "MessagePack's extension type " + std::to_string(token.extension) +
                                                     " is not one of Flax's, and is not decoded."}));
        }
        if (m_cursor.position() != end)
            throwUnexpected(m_cursor);
    }

    ArrayHeader readHeader(const Token& extension)
    {
        const std::uint64_t end = m_cursor.position() + extension.length;
        ArrayHeader header = readArrayHeader(m_cursor);
        if (header.values.end() != end)
            throwUnexpected(m_cursor);
        return header;
    }

    static bool isSound(const ArrayHeader& array)
    {
        if (array.dtype() == DType::Unknown)
            return isForeignDType(array.dtypeName);
        return checkedMultiply(elementCount(array.shape), sizeOf(array.dtype())) == array.values.size;
    }

    TensorView viewOf(const ArrayHeader& array)
    {
        return TensorView::rowMajor(m_builder.addStorage(Storage::at(m_file, array.values)), array.dtype(),
                                    array.shape);
    }

    void readArray(const Token& token, NodeId parent, Segment name)
    {
        const ArrayHeader array = readHeader(token);
        const bool isKnown = array.dtype() != DType::Unknown;
        if (!isSound(array)) {
            const Finding misfit = {.code = FindingCode::Malformed,
                                    .message = "The shape and dtype do not fit the number of bytes that were saved.",
                                    .extent = Extent{.range = array.values}};
            m_builder.addName(parent, std::move(name), m_builder.addLost(misfit, array.dtype(), array.shape));
        } else if (token.isExtension(Extension::NumPyScalar) && array.shape.empty()) {
            m_builder.addValue(parent, std::move(name),
                               isKnown ? elementValue(array.dtype(), m_cursor.peek(array.values.size))
                                       : Value::opaque(array.dtypeName));
        } else {
            m_builder.addName(
                parent, std::move(name),
                m_builder.addTensor({.view = viewOf(array), .foreignDType = isKnown ? "" : array.dtypeName}));
        }
        m_cursor.skip(array.values.size);
    }

    bool isChunked(const Token& map)
    {
        return map.length == 3 && m_cursor.remaining() >= chunkedMarker.size() &&
               asText(m_cursor.peek(chunkedMarker.size())) == chunkedMarker;
    }

    void requireKey(std::string_view key)
    {
        if (readKey().text != key)
            throwUnexpected(m_cursor);
    }

    /// A tuple that Flax has turned into a map with the keys "0", "1" and so on.
    void readNumbered(std::string_view key, const std::function<void()>& readItem)
    {
        requireKey(key);
        const std::uint32_t count = readToken(m_cursor, Token::Kind::Map).length;
        for (std::uint32_t i = 0; i < count; ++i) {
            requireKey(std::to_string(i));
            readItem();
        }
    }

    void readChunk(SplitTensor& split)
    {
        const Token token = next();
        if (!token.isExtension(Extension::Array))
            throwUnexpected(m_cursor);
        const ArrayHeader chunk = readHeader(token);
        if (!isSound(chunk) || chunk.shape.size() != 1 || (!split.pieces.empty() && chunk.dtype() != split.dtype))
            throwUnexpected(m_cursor);
        const std::uint64_t offset =
            split.pieces.empty() ? 0 : checkedAdd(split.pieces.back().offset[0], split.pieces.back().view.shape[0]);
        split.dtype = chunk.dtype();
        split.pieces.push_back({{offset}, viewOf(chunk)});
        m_cursor.skip(chunk.values.size);
    }

    void readChunked(NodeId parent, Segment name)
    {
        SplitTensor split = {.rankCount = 0};
        m_cursor.skip(chunkedMarker.size());
        readToken(m_cursor, Token::Kind::Scalar);
        readNumbered("shape", [&] {
            split.shape.push_back(readLength(m_cursor));
            limits::rank.enforce(split.shape.size());
        });
        try {
            readNumbered("chunks", [&] { readChunk(split); });
            if (split.pieces.empty() ||
                split.pieces.back().offset[0] + split.pieces.back().view.shape[0] != elementCount(split.shape))
                throwUnexpected(m_cursor);
        } catch (const Error& error) {
            if (error.isDamage()) {
                const Finding cause = error.kind() == ErrorKind::Truncated ? cutFinding() : Finding::from(error);
                m_builder.addName(parent, std::move(name), m_builder.addLost(cause, split.dtype, split.shape));
            }
            throw;
        }
        m_builder.addName(parent, std::move(name), addJoined(m_builder, std::move(split)));
    }

    SharedBytes m_file;
    Cursor m_cursor;
    CheckpointBuilder& m_builder;
    Budget m_objects{limits::objects};
    std::uint64_t m_promised = 0; ///< How far the headers so far say that the file reaches.
};

} // namespace

void read(const Input& input, CheckpointBuilder& builder)
{
    builder.setFormat({"flax-msgpack", "Flax msgpack"});
    Reader(input, builder).read();
}

} // namespace ckpt::flax

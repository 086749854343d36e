#include "model/formats/hdf5/protocol/wire.h"

#include "model/core/limits.h"
#include "model/io/byte_sink.h"
#include "model/io/cursor.h"

#include <tuple>

namespace ckpt::hdf5 {
namespace {

/// The one list of each message's fields, for both directions.
template <typename Message>
auto fieldsOf(Message& m)
{
    using Type = std::remove_const_t<Message>;
    if constexpr (std::is_same_v<Type, ByteRange>)
        return std::tie(m.offset, m.size);
    else if constexpr (std::is_same_v<Type, Value>)
        return std::tie(m.kind, m.dtype, m.integer, m.real, m.text);
    else if constexpr (std::is_same_v<Type, Datum>)
        return std::tie(m.kind, m.name, m.value, m.target, m.items, m.shape, m.stored);
    else if constexpr (std::is_same_v<Type, Stored>)
        return std::tie(m.attributeName, m.type, m.space, m.parts);
    else if constexpr (std::is_same_v<Type, Link>)
        return std::tie(m.kind, m.name, m.target, m.path);
    else if constexpr (std::is_same_v<Type, Dataset>)
        return std::tie(m.space, m.shape, m.dtype, m.typeClass, m.typeAddress, m.elementSize, m.isBigEndian, m.layout,
                        m.offset, m.storedSize, m.chunkSize, m.slabSize, m.isChecksummed, m.obstacle, m.stored);
    else if constexpr (std::is_same_v<Type, Failure>)
        return std::tie(m.kind, m.message);
    else if constexpr (std::is_same_v<Type, Object>)
        return std::tie(m.kind, m.address, m.attributes, m.links, m.dataset, m.failures);
    else if constexpr (std::is_same_v<Type, Skeleton::Piece>)
        return std::tie(m.offset, m.bytes);
    else if constexpr (std::is_same_v<Type, Skeleton>)
        return std::tie(m.size, m.pieces, m.offsets);
    else
        return std::tie(m.kind, m.address, m.range, m.objects, m.stallSeconds);
}

class Packer {
public:
    template <typename Field>
    void put(const Field& field)
    {
        if constexpr (std::is_scalar_v<Field>)
            m_sink.writeNumber<Field>(field);
        else
            std::apply([this](const auto&... each) { (this->put(each), ...); }, fieldsOf(field));
    }

    void put(const std::string& text)
    {
        put(text.size());
        m_sink.writeText(text);
    }

    template <typename Item>
    void put(const std::vector<Item>& items)
    {
        put(items.size());
        for (const Item& item : items)
            put(item);
    }

    Bytes take() { return m_sink.take(); }

private:
    MemorySink m_sink;
};

class Unpacker {
public:
    explicit Unpacker(ByteSpan bytes) : m_cursor(bytes) {}

    template <typename Field>
    void get(Field& field)
    {
        if constexpr (std::is_scalar_v<Field>)
            field = m_cursor.read<Field>();
        else
            std::apply([this](auto&... each) { (this->get(each), ...); }, fieldsOf(field));
    }

    void get(bool& truth) { truth = m_cursor.read<std::uint8_t>() != 0; }
    void get(DType& dtype) { dtype = std::min(m_cursor.read<DType>(), DType::Unknown); }
    void get(std::string& text) { text = m_cursor.readText(m_cursor.read<std::size_t>()); }

    template <typename Item>
    void get(std::vector<Item>& items)
    {
        const NestingGuard guard(m_depth);
        for (auto count = m_cursor.read<std::size_t>(); count > 0; --count)
            get(items.emplace_back());
    }

private:
    Cursor m_cursor;
    std::size_t m_depth = 0;
};

} // namespace

template <typename Message>
Bytes pack(const Message& message)
{
    Packer packer;
    packer.put(message);
    return packer.take();
}

template <typename Message>
Message unpack(ByteSpan bytes)
{
    Message message;
    Unpacker(bytes).get(message);
    return message;
}

template Bytes pack(const Request&);
template Bytes pack(const Object&);
template Bytes pack(const Datum&);
template Bytes pack(const Stored&);
template Bytes pack(const Skeleton&);
template Bytes pack(const Failure&);
template Bytes pack(const ByteRange&);
template Request unpack(ByteSpan);
template Object unpack(ByteSpan);
template Datum unpack(ByteSpan);
template Stored unpack(ByteSpan);
template Skeleton unpack(ByteSpan);
template Failure unpack(ByteSpan);
template ByteRange unpack(ByteSpan);

} // namespace ckpt::hdf5

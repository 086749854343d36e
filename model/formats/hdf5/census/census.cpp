#include "model/formats/hdf5/census/census.h"

#include "model/formats/hdf5/census/indexes.h"
#include "model/formats/hdf5/protocol/messages.h"

#include <algorithm>
#include <queue>

namespace ckpt::hdf5::census {
namespace {

enum class MessageType : std::uint16_t {
    Dataspace = 0x01,
    LinkInfo = 0x02,
    Datatype = 0x03,
    Link = 0x06,
    ExternalFiles = 0x07,
    Layout = 0x08,
    Filters = 0x0B,
    Attribute = 0x0C,
    Continuation = 0x10,
    SymbolTable = 0x11,
    AttributeInfo = 0x15,
};

struct DenseStorage {
    MessageType holds;
    std::uint64_t heap;
    std::uint64_t names;
};

/// What the messages of an object header leave to be done, once their bytes are no longer needed.
struct Header {
    bool isOld = false;
    bool hasCreationOrder = false;
    std::vector<ByteRange> continuations;
    std::optional<std::uint64_t> symbolTable;
    std::vector<DenseStorage> dense;
    std::uint64_t elements = 0;
    std::uint64_t textSize = 0; ///< Of an element, if it is one that gets decoded.
    bool isOutOfReach = false;
};

/// Strings and references are decoded, where other datasets become tensors. For those this is 0.
std::uint64_t textSizeIn(Cursor& datatype)
{
    const unsigned typeClass = datatype.read<std::uint8_t>() & 0x0F;
    const bool isVariableString = (datatype.readUnsigned(3) & 0x0F) == 1 && typeClass == 9;
    return typeClass == 3 || typeClass == 7 || isVariableString ? datatype.read<std::uint32_t>() : 0;
}

bool isVirtual(Cursor& layout)
{
    return layout.read<std::uint8_t>() >= 4 && layout.read<std::uint8_t>() == 3;
}

/// Every libhdf5 has the first three: deflate, shuffle and Fletcher32.
bool hasUnusualFilter(Cursor& pipeline)
{
    const bool isOld = pipeline.read<std::uint8_t>() == 1;
    const auto count = pipeline.read<std::uint8_t>();
    pipeline.skip(isOld ? 6 : 0);
    for (unsigned i = 0; i < count; ++i) {
        if (pipeline.read<std::uint16_t>() > 3)
            return true;
        const std::uint64_t nameSize = isOld ? pipeline.read<std::uint16_t>() : 0;
        pipeline.skip(2); // Flags.
        const std::uint64_t parameters = pipeline.read<std::uint16_t>();
        pipeline.skip(nameSize + 4 * (parameters + (isOld ? parameters % 2 : 0)));
    }
    return false;
}

class Census {
public:
    Census(const ByteSource& file, const Superblock& superblock) : m_records(file, superblock)
    {
        follow(superblock.root);
    }

    Tally take(const std::stop_token& stop)
    {
        while (!m_pending.empty()) {
            throwIfCancelled(stop);
            const std::uint64_t address = m_pending.top();
            m_pending.pop();
            try {
                countObject(address);
            } catch (const Error& error) {
                if (!error.isDamage())
                    throw;
            }
        }
        return m_tally;
    }

private:
    void follow(std::uint64_t address)
    {
        if (m_records.isFirstVisit(address))
            m_pending.push(address);
    }

    void countObject(std::uint64_t address)
    {
        Header header;
        countMessages(firstBlockAt(address, header), header);
        while (!header.continuations.empty()) {
            const auto [start, size] = header.continuations.back();
            header.continuations.pop_back();
            constexpr std::uint64_t framing = 8; // A signature and a checksum.
            if (size >= framing && m_records.isFirstVisit(start))
                countMessages(header.isOld ? m_records.read(start, size)
                                           : m_records.readSigned(start, "OCHK", size - framing),
                              header);
        }
        if (header.textSize > 0 && !header.isOutOfReach && header.elements <= mostDecodedBytes / header.textSize)
            countElements(header.elements);
        if (header.symbolTable) {
            for (const std::uint64_t target : symbolTableTargets(m_records, *header.symbolTable, m_tally))
                follow(target);
        }
        for (const DenseStorage& storage : header.dense)
            countDense(storage);
    }

    ByteSpan firstBlockAt(std::uint64_t address, Header& header)
    {
        Cursor start(m_records.read(address, 12));
        header.isOld = load<std::uint8_t>(start.peek(1)) == 1;
        if (header.isOld) {
            start.skip(8);
            return m_records.read(address + 16, start.read<std::uint32_t>());
        }
        requireValid(asText(start.take(5)) == "OHDR\x02");
        const auto flags = start.read<std::uint8_t>();
        header.hasCreationOrder = (flags & 0x04) != 0;
        const std::uint64_t optionalFields = ((flags & 0x20) != 0 ? 16 : 0) + ((flags & 0x10) != 0 ? 4 : 0);
        const ByteRange size = {address + start.position() + optionalFields, 1U << (flags & 0x03)};
        return m_records.read(size.end(), Cursor(m_records.read(size.offset, size.size)).readUnsigned(size.size));
    }

    void countMessages(ByteSpan block, Header& header)
    {
        const std::size_t typeSize = header.isOld ? 2 : 1;
        const std::size_t padding = (header.isOld ? 3 : 0) + (header.hasCreationOrder ? 2 : 0);
        for (Cursor cursor(block); cursor.remaining() >= typeSize + 3 + padding;) {
            const auto type = static_cast<MessageType>(cursor.readUnsigned(typeSize));
            const auto size = cursor.read<std::uint16_t>();
            const bool isShared = (cursor.read<std::uint8_t>() & 0x02) != 0;
            cursor.skip(padding);
            Cursor message(cursor.take(size));
            if (type == MessageType::Link || type == MessageType::Attribute)
                m_tally.addEntries(1);
            if (!isShared)
                readMessage(type, message, header);
        }
    }

    void readMessage(MessageType type, Cursor& message, Header& header)
    {
        switch (type) {
        case MessageType::Dataspace: header.elements = elementsIn(message); break;
        case MessageType::Datatype: header.textSize = textSizeIn(message); break;
        case MessageType::ExternalFiles: header.isOutOfReach = true; break;
        case MessageType::Layout: header.isOutOfReach |= isVirtual(message); break;
        case MessageType::Filters: header.isOutOfReach |= hasUnusualFilter(message); break;
        case MessageType::Link: followLink(message); break;
        case MessageType::Attribute: countAttribute(message); break;
        case MessageType::SymbolTable: header.symbolTable = m_records.readAddress(message); break;
        case MessageType::LinkInfo: noteDense(message, MessageType::Link, 8, header); break;
        case MessageType::AttributeInfo: noteDense(message, MessageType::Attribute, 2, header); break;
        case MessageType::Continuation: {
            const std::uint64_t start = message.readUnsigned(m_records.addressSize());
            header.continuations.push_back({start, message.readUnsigned(m_records.lengthSize())});
            break;
        }
        }
    }

    void noteDense(Cursor& info, MessageType holds, std::size_t creationOrderSize, Header& header) const
    {
        info.skip(1);
        info.skip((info.read<std::uint8_t>() & 0x01) != 0 ? creationOrderSize : 0);
        if (const std::optional<std::uint64_t> heap = m_records.readAddress(info))
            header.dense.push_back({holds, *heap, info.readUnsigned(m_records.addressSize())});
    }

    void countDense(const DenseStorage& storage)
    {
        for (const auto [address, size] : denseMessages(m_records, storage.heap, storage.names, m_tally)) {
            Cursor message(m_records.read(address, size));
            if (storage.holds == MessageType::Link)
                followLink(message);
            else
                countAttribute(message);
        }
    }

    void followLink(Cursor& link)
    {
        link.skip(1);
        const auto flags = link.read<std::uint8_t>();
        if ((flags & 0x08) != 0 && link.read<std::uint8_t>() != 0) // It is soft or external.
            return;
        link.skip(((flags & 0x04) != 0 ? 8 : 0) + ((flags & 0x10) != 0 ? 1 : 0)); // Creation order, and character set.
        link.skip(link.readUnsigned(1U << (flags & 0x03)));
        follow(link.readUnsigned(m_records.addressSize()));
    }

    void countAttribute(Cursor& attribute)
    {
        const auto version = attribute.read<std::uint8_t>();
        if (const bool hasSharedSpace = (attribute.read<std::uint8_t>() & 0x02) != 0; hasSharedSpace)
            return;
        const auto readSize = [&] {
            const std::uint64_t size = attribute.read<std::uint16_t>();
            return version == 1 ? (size + 7) / 8 * 8 : size;
        };
        const std::uint64_t nameSize = readSize();
        const std::uint64_t typeSize = readSize();
        attribute.skip((version == 3 ? 3 : 2) + nameSize + typeSize);
        countElements(elementsIn(attribute));
    }

    std::uint64_t elementsIn(Cursor& dataspace) const
    {
        const bool isOld = dataspace.read<std::uint8_t>() == 1;
        const auto rank = dataspace.read<std::uint8_t>();
        dataspace.skip(isOld ? 6 : 2);
        std::uint64_t count = 1;
        for (unsigned axis = 0; axis < rank; ++axis)
            count = checkedMultiply(count, dataspace.readUnsigned(m_records.lengthSize()));
        return count;
    }

    void countElements(std::uint64_t count) { m_tally.addValues(count <= mostDecodedElements ? count : 0); }

    Records m_records;
    Tally m_tally;

    /// Lowest first, so that the file is read from front to back.
    std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> m_pending;
};

} // namespace
} // namespace ckpt::hdf5::census

ckpt::Tally ckpt::hdf5::takeCensus(const ByteSource& file, const Superblock& superblock, const std::stop_token& stop)
{
    return census::Census(file, superblock).take(stop);
}

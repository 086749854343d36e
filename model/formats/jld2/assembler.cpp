#include "model/formats/jld2/assembler.h"

#include "model/formats/jld2/lookup3.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

constexpr std::uint64_t smallestHeap = 4 * kibibyte; // HDF5 demands as much.

std::uint64_t aligned(std::uint64_t size)
{
    return checkedAdd(size, 7) / 8 * 8;
}

void writeWithChecksum(const std::string& bytes, ByteSink& sink)
{
    sink.writeText(bytes);
    sink.writeNumber<std::uint32_t>(lookup3(asBytes(bytes)));
}

} // namespace

Draft& Draft::number(std::uint64_t value, std::size_t width)
{
    return text(asText(std::as_bytes(std::span(&value, 1)).first(width)));
}

Draft& Draft::text(std::string_view bytes)
{
    m_bytes += bytes;
    return *this;
}

Draft& Draft::zeros(std::size_t count)
{
    m_bytes.append(count, '\0');
    return *this;
}

Draft& Draft::address(Label label)
{
    m_uses.emplace_back(size(), label);
    return zeros(sizeof(Address));
}

Draft& Draft::append(const Draft& other)
{
    for (const auto& [position, label] : other.m_uses)
        m_uses.emplace_back(size() + position, label);
    return text(other.m_bytes);
}

std::string Draft::resolve(std::span<const Address> addresses) const
{
    std::string resolved = m_bytes;
    for (const auto& [position, label] : m_uses)
        std::memcpy(resolved.data() + position, &addresses[indexOf(label)], sizeof(Address));
    return resolved;
}

Label Assembler::newLabel()
{
    m_addresses.push_back(undefinedAddress);
    return static_cast<Label>(m_addresses.size() - 1);
}

Assembler::Block& Assembler::place(Label label, Block::Kind kind, std::uint64_t size)
{
    // JLD2 can map an array into memory only if it is aligned.
    const Address address = m_addresses[indexOf(label)] = kind == Block::Kind::Header ? m_end : aligned(m_end);
    m_end = checkedAdd(address, size);
    return m_blocks.emplace_back(Block{kind, address, size});
}

void Assembler::addHeader(Label label, const Draft& messages)
{
    const std::size_t width = messages.size() <= UINT8_MAX ? 1 : 4;
    Draft header(headerSignature);
    header.number(std::countr_zero(width), 1).number(messages.size(), width).append(messages);
    Block& block = place(label, Block::Kind::Header, header.size() + checksumSize);
    block.draft = std::move(header);
}

void Assembler::addValues(Label label, Draft values)
{
    Block& block = place(label, Block::Kind::Values, values.size());
    block.draft = std::move(values);
}

void Assembler::addValues(Label label, SharedBytes values)
{
    Block& block = place(label, Block::Kind::Values, values->size());
    block.values = std::move(values);
}

Draft Assembler::onHeap(std::uint64_t count, const Draft& items)
{
    // Room stays for the object that marks the free space, since JLD2 reads until it meets that.
    const std::uint64_t needed = heapPrefixSize + aligned(items.size()) + heapPrefixSize;
    if (!m_heap || m_blocks[*m_heap].draft.size() + needed > m_blocks[*m_heap].size) {
        m_heapLabel = newLabel();
        Block& heap = place(m_heapLabel, Block::Kind::Heap, std::max(smallestHeap, heapPrefixSize + needed));
        heap.draft.text(heapSignature).zeros(3).number(heap.size, 8);
        m_heap = m_blocks.size() - 1;
        m_heapObjects = 0;
    }
    Draft& heap = m_blocks[*m_heap].draft;
    heap.number(++m_heapObjects, 2).number(1, 2).zeros(4).number(items.size(), 8); // The index, and one use.
    heap.append(items).zeros(aligned(items.size()) - items.size());
    return Draft().number(count, 4).address(m_heapLabel).number(m_heapObjects, 4);
}

void Assembler::write(std::string_view textHeader, Label root, ByteSink& sink) const
{
    sink.writeText(textHeader);
    sink.writeZeros(textHeaderSize - textHeader.size());
    Draft superblock(superblockSignature);
    superblock.number(2, 1).number(sizeof(Address), 1).number(sizeof(std::uint64_t), 1).zeros(1); // Version and widths.
    superblock.number(textHeaderSize, 8).number(undefinedAddress, 8).number(fileSize(), 8).address(root);
    writeWithChecksum(superblock.resolve(m_addresses), sink);

    for (const Block& block : m_blocks) {
        sink.writeZeros(textHeaderSize + block.address - sink.size());
        if (block.values)
            sink.copy(*block.values);
        else if (block.kind == Block::Kind::Header)
            writeWithChecksum(block.draft.resolve(m_addresses), sink);
        else
            sink.writeText(block.draft.resolve(m_addresses));
        if (block.kind == Block::Kind::Heap) {
            const std::uint64_t free = block.size - block.draft.size();
            sink.writeText(Draft().zeros(8).number(free, 8).zeros(free - heapPrefixSize).bytes());
        }
    }
}

} // namespace ckpt::jld2

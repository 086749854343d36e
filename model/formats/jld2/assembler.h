#pragma once

#include "model/formats/jld2/records.h"
#include "model/io/byte_sink.h"

namespace ckpt::jld2 {

/// Stands for an address that may not be known yet.
enum class Label : std::uint32_t {};

/// Bytes with addresses still to be filled in.
class Draft {
public:
    Draft() = default;
    explicit Draft(std::string_view bytes) : m_bytes(bytes) {}

    std::uint64_t size() const { return m_bytes.size(); }

    /// With zeros for the addresses.
    const std::string& bytes() const { return m_bytes; }

    /// Little-endian, in `width` bytes.
    Draft& number(std::uint64_t value, std::size_t width);
    Draft& text(std::string_view bytes);
    Draft& zeros(std::size_t count);
    Draft& address(Label label);
    Draft& append(const Draft& other);

    std::string resolve(std::span<const Address> addresses) const;

private:
    std::string m_bytes;
    std::vector<std::pair<std::uint64_t, Label>> m_uses;
};

/// Lays out the records of a file one after another. No array is read before `write`.
class Assembler {
public:
    Label newLabel();

    void addHeader(Label label, const Draft& messages);
    void addValues(Label label, Draft values);
    void addValues(Label label, SharedBytes values);

    /// Puts `count` items on a heap, and returns the variable-length element that refers to them.
    Draft onHeap(std::uint64_t count, const Draft& items);

    std::uint64_t fileSize() const { return textHeaderSize + m_end; }
    void write(std::string_view textHeader, Label root, ByteSink& sink) const;

private:
    struct Block {
        enum class Kind : std::uint8_t { Header, Values, Heap };

        Kind kind;
        Address address;
        std::uint64_t size;
        Draft draft{};
        SharedBytes values{};
    };

    Block& place(Label label, Block::Kind kind, std::uint64_t size);

    std::vector<Block> m_blocks;
    std::vector<Address> m_addresses;
    Address m_end = superblockSize;
    std::optional<std::size_t> m_heap;
    Label m_heapLabel{};
    std::uint16_t m_heapObjects = 0;
};

} // namespace ckpt::jld2

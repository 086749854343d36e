#pragma once

#include "model/formats/jld2/object_header.h"
#include "model/io/cursor.h"

#include <unordered_map>

/// The few records of HDF5 that JLD2 writes: version 2 object headers, and global heaps.
namespace ckpt::jld2 {

constexpr std::uint64_t superblockSize = 48;
constexpr std::uint64_t checksumSize = 4;
constexpr std::uint64_t heapPrefixSize = 16; ///< Of a heap, and of each object in it.
constexpr std::string_view superblockSignature = "\x89HDF\r\n\x1A\n";
constexpr std::string_view headerSignature = "OHDR\x02";
constexpr std::string_view heapSignature = "GCOL\x01";
constexpr std::string_view typesGroupName = "_types";

/// JLD2 writes into a zeroed file, so this is how bytes look that it never reached.
inline bool isZeros(std::string_view bytes)
{
    return bytes.find_first_not_of('\0') == std::string_view::npos;
}

/// Reads records at any address. However they overlap, the work stays proportional to the file.
class RecordReader {
public:
    explicit RecordReader(SharedBytes file) : m_file(std::move(file)), m_cursor(*m_file) {}

    const SharedBytes& file() const { return m_file; }

    ObjectHeader headerAt(Address address);

    /// What a variable-length element refers to. Empty if it was never set.
    std::optional<Bytes> heapObject(ByteSpan element);

    /// Every object header from `start` on that is intact or unfinished, whether or not anything refers to it.
    std::vector<Address> scan(std::uint64_t start, const std::stop_token& stop);

private:
    /// The bytes stay valid until the next reading.
    ByteSpan read(ByteRange range);
    ByteSpan readCounted(ByteRange range);
    const std::unordered_map<std::uint32_t, ByteRange>& heapAt(Address address);

    SharedBytes m_file;
    Cursor m_cursor; ///< Records lie close together, so one read of the file serves many.
    std::unordered_map<Address, std::unordered_map<std::uint32_t, ByteRange>> m_heaps;
    std::uint64_t m_bytesRead = 0;
};

} // namespace ckpt::jld2

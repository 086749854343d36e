#pragma once

#include "model/core/tensor.h"
#include "model/io/error.h"

#include <unordered_map>

/// The few records of HDF5 that JLD2 writes: version 2 object headers, and global heaps.
namespace ckpt::jld2 {

/// Counted from the superblock, which follows the text header.
using Address = std::uint64_t;

constexpr std::uint64_t textHeaderSize = 512;
constexpr std::uint64_t superblockSize = 48;
constexpr std::uint64_t checksumSize = 4;
constexpr std::uint64_t heapPrefixSize = 16; ///< Of a heap, and of each object in it.
constexpr Address undefinedAddress = UINT64_MAX;
constexpr std::string_view superblockSignature = "\x89HDF\r\n\x1A\n";
constexpr std::string_view headerSignature = "OHDR\x02";
constexpr std::string_view heapSignature = "GCOL\x01";
constexpr std::string_view typesGroupName = "_types";

enum class MessageType : std::uint8_t {
    Nil = 0x00,
    Dataspace = 0x01,
    LinkInfo = 0x02,
    Datatype = 0x03,
    FillValue = 0x05,
    Link = 0x06,
    DataLayout = 0x08,
    GroupInfo = 0x0A,
    FilterPipeline = 0x0B,
    Attribute = 0x0C,
    Continuation = 0x10,
};

enum class LayoutClass : std::uint8_t { Compact, Contiguous, Chunked };

struct Dataspace {
    enum class Kind : std::uint8_t { Scalar, Simple, Null };

    Kind kind = Kind::Scalar;
    Shape shape{}; ///< In Julia's order, the reverse of the file's.
};

/// A datatype message, or the address of a committed one.
struct DatatypeUse {
    std::string message{};
    std::optional<Address> committed{};
};

struct Attribute {
    std::string name;
    DatatypeUse datatype;
    Dataspace dataspace;
    Bytes data;
};

struct Link {
    std::string name;
    std::optional<Address> target; ///< A soft or external link has none.
    std::string message;           ///< Kept only for those.
};

struct DataLayout {
    LayoutClass layoutClass = LayoutClass::Compact;
    ByteRange range{};     ///< In the file.
    bool isOneRun = true;  ///< False for several chunks, or for values that were never allocated.
    std::string filters{}; ///< The filter pipeline message, if any applies.
};

struct ObjectHeader {
    enum class Seal : std::uint8_t {
        Intact,
        Missing, ///< The checksum is still zero: the writer stopped while it wrote what this object refers to.
        Broken,
    };

    ByteRange extent{};
    Seal seal = Seal::Intact;
    std::optional<Error> incomplete{}; ///< Why some of its messages could not be read.
    bool isGroup = false;
    std::vector<Link> links{};
    std::optional<DatatypeUse> datatype{};
    Dataspace dataspace{};
    std::optional<DataLayout> layout{};
    std::vector<Attribute> attributes{};

    bool isCommittedType() const { return datatype && !layout; }
    const Attribute* attribute(std::string_view name) const;
};

/// Reads records at any address. However they overlap, the work stays proportional to the file.
class Records {
public:
    explicit Records(SharedBytes file) : m_file(std::move(file)) {}

    const SharedBytes& file() const { return m_file; }

    ObjectHeader headerAt(Address address);

    /// What a variable-length element refers to. Empty if it was never set.
    std::optional<Bytes> heapObject(ByteSpan element);

    /// Every object header from `start` on that is intact or unfinished, whether or not anything refers to it.
    std::vector<Address> scan(std::uint64_t start, const std::stop_token& stop);

private:
    Bytes readCounted(ByteRange range);
    const std::unordered_map<std::uint32_t, ByteRange>& heapAt(Address address);

    SharedBytes m_file;
    std::unordered_map<Address, std::unordered_map<std::uint32_t, ByteRange>> m_heaps;
    std::uint64_t m_bytesRead = 0;
};

} // namespace ckpt::jld2

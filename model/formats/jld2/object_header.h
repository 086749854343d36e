#pragma once

#include "model/core/tensor.h"
#include "model/io/error.h"

/// What the messages of an HDF5 object header say, as far as JLD2 writes them.
namespace ckpt::jld2 {

/// Counted from the superblock, which follows the text header.
using Address = std::uint64_t;

constexpr std::uint64_t textHeaderSize = 512;
constexpr Address undefinedAddress = UINT64_MAX;

/// The place in the file. Throws for an address that is too large to be real.
std::uint64_t offsetOf(Address address);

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

    static Dataspace listOf(std::uint64_t count) { return {Kind::Simple, {count}}; }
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
    enum class Checksum : std::uint8_t {
        Intact,
        Missing, ///< The checksum is still zero: the writer stopped while it wrote what this object refers to.
        Broken,
    };

    ByteRange extent{};
    Checksum checksum = Checksum::Intact;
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

/// Collects the messages of a header and of its continuations.
class MessageParser {
public:
    MessageParser(ObjectHeader& header, bool hasCreationOrder) : m_header(header), m_hasCreationOrder(hasCreationOrder)
    {
    }

    /// `start` is the block's place in the file. If damage makes this throw, the messages before it are kept.
    void parseBlock(ByteSpan block, std::uint64_t start);

    /// The further blocks that the messages so far have named.
    const std::vector<ByteRange>& continuations() const { return m_continuations; }

    void finish();

private:
    void parseMessage(MessageType type, ByteSpan message, std::uint64_t position, bool isShared);

    ObjectHeader& m_header;
    bool m_hasCreationOrder;
    bool m_skipsFilters = false;
    std::string m_filters;
    std::vector<ByteRange> m_continuations;
};

} // namespace ckpt::jld2

#pragma once

#include "model/core/tensor.h"
#include "model/core/value.h"
#include "model/io/error.h"

#include <variant>

/// What passes between a program and its HDF5 worker.
///
/// The program sends a `Request`. The worker has no file: it asks for each range of bytes that libhdf5 wants, and at
/// last gives its answer. So it takes no lock, sees the very bytes that we opened, and can read inside an archive.
namespace ckpt::hdf5 {

/// Where an object's header is, and so its identity.
using Address = std::uint64_t;
constexpr Address rootAddress = UINT64_MAX;

/// Elements with their exact type and shape, for writing them again. Its wire encoding is `Value::stored`.
struct Stored {
    std::string attributeName{}; ///< Empty for a dataset.
    std::string type{};          ///< Both as the library encodes them.
    std::string space{};
    std::vector<std::string> parts{}; ///< The elements, then each string or list of variable length in them.

    static auto fields(auto& s) { return std::tie(s.attributeName, s.type, s.space, s.parts); }
};

/// An attribute, or the elements of a dataset that is not a tensor.
struct Datum {
    enum class Kind : std::uint8_t {
        Plain,     ///< `value` is a number, text, or None for an attribute with a null dataspace.
        Opaque,    ///< `value.text` has the bytes.
        Reference, ///< To `target`, which is 0 for none.
        Record,
        Array, ///< Flat, in the order of the file.
    };

    Kind kind = Kind::Plain;
    std::string name{}; ///< Of an attribute, or of a member of a record.
    Value value{};
    Address target = 0;
    std::vector<Datum> items{};
    Shape shape{};        ///< Of the outermost array.
    std::string stored{}; ///< Of the outermost datum: an encoded `Stored`, where that can be had.

    /// The memory that it takes with its items, in units of one `Datum`.
    std::uint64_t weight() const
    {
        std::uint64_t total = 1 + (value.text.size() + stored.size()) / sizeof(Datum);
        for (const Datum& item : items)
            total += item.weight();
        return total;
    }

    friend constexpr Kind lastOf(Kind /*tag*/) { return Kind::Array; }
    static auto fields(auto& d) { return std::tie(d.kind, d.name, d.value, d.target, d.items, d.shape, d.stored); }
};

struct Link {
    enum class Kind : std::uint8_t { Hard, Soft, Dangling, External };

    Kind kind = Kind::Hard;
    std::string name{};
    Address target = 0;
    std::string path{}; ///< Where it says that it leads, unless it is hard.

    friend constexpr Kind lastOf(Kind /*tag*/) { return Kind::External; }
    static auto fields(auto& l) { return std::tie(l.kind, l.name, l.target, l.path); }
};

struct Dataset {
    enum class Space : std::uint8_t { Null, Scalar, Array };
    enum class Layout : std::uint8_t {
        Contiguous, ///< The elements lie at `offset`, and need no library.
        Managed,    ///< Chunked, compact or never written.
        External,
    };

    Space space = Space::Null;
    Shape shape{};

    DType dtype = DType::Unknown;
    std::string typeClass{}; ///< "string", "opaque" and so on.
    Address typeAddress = 0; ///< Of a committed datatype.
    std::uint64_t elementSize = 0;
    bool isBigEndian = false;

    Layout layout = Layout::Managed;
    std::uint64_t offset = 0;
    std::uint64_t storedSize = 0;
    std::uint64_t chunkSize = 0; ///< In bytes, decompressed.
    std::uint64_t slabSize = 0;  ///< Of the chunks that reading in order needs at one time.
    bool isChecksummed = false;
    std::string dependency{}; ///< The filter that we lack, or the file that holds the values.

    std::string stored{}; ///< In a new file: an encoded `Stored`, for a dataset that is not a tensor.

    friend constexpr Space lastOf(Space /*tag*/) { return Space::Array; }
    friend constexpr Layout lastOf(Layout /*tag*/) { return Layout::External; }
    static auto fields(auto& d)
    {
        return std::tie(d.space, d.shape, d.dtype, d.typeClass, d.typeAddress, d.elementSize, d.isBigEndian, d.layout,
                        d.offset, d.storedSize, d.chunkSize, d.slabSize, d.isChecksummed, d.dependency, d.stored);
    }
};

/// The message of a failure that is damage in some files, and in others only a format newer than the library.
constexpr std::string_view unknownVersion = "An HDF5 header has a version that the library does not know.";

struct Failure {
    ErrorKind kind = ErrorKind::Malformed;
    std::string message{};

    static auto fields(auto& f) { return std::tie(f.kind, f.message); }
};

struct Object {
    enum class Kind : std::uint8_t { Group, Dataset, Datatype };

    Kind kind = Kind::Group;
    Address address = 0;
    std::vector<Datum> attributes{};
    std::vector<Link> links{};
    Dataset dataset{};
    std::vector<Failure> failures{}; ///< What cut the attributes or the links short.

    friend constexpr Kind lastOf(Kind /*tag*/) { return Kind::Datatype; }
    static auto fields(auto& o) { return std::tie(o.kind, o.address, o.attributes, o.links, o.dataset, o.failures); }
};

/// A file without its tensors' values.
struct Skeleton {
    struct Piece {
        std::uint64_t offset = 0;
        std::string bytes{};

        static auto fields(auto& p) { return std::tie(p.offset, p.bytes); }
    };

    std::uint64_t size = 0;
    std::vector<Piece> pieces{};          ///< In order. They may reach into the room that was left for values.
    std::vector<std::uint64_t> offsets{}; ///< For each object of the request, where its values go.

    static auto fields(auto& s) { return std::tie(s.size, s.pieces, s.offsets); }
};

struct Request {
    enum class Kind : std::uint8_t {
        Describe,     ///< The `Object` at `address`.
        DescribeMany, ///< The objects at `addresses`, less any that fail, and as far as they fit one answer.
        Decode,       ///< The elements of that dataset, as a `Datum`.
        Read,         ///< The `Bytes` in `range` of its elements, in row-major order.
        LayOut,       ///< The `Skeleton` of a new file. A link's target is a position in `objects`; the root is first.
    };

    Kind kind = Kind::Describe;
    Address address = 0;
    ByteRange range{};
    std::vector<Object> objects{};
    std::vector<Address> addresses{};

    /// The processor time that the library may spend without progress. Past it the worker is ended.
    std::uint64_t stallSeconds = 0;

    friend constexpr Kind lastOf(Kind /*tag*/) { return Kind::LayOut; }
    static auto fields(auto& r) { return std::tie(r.kind, r.address, r.range, r.objects, r.addresses, r.stallSeconds); }
};

/// Long work is going on, and has made progress.
struct Heartbeat {};

/// A `ByteRange` asks for that part of the file, which the program sends as `Bytes`. Neither it nor a `Heartbeat` ends
/// the request; any other reply does.
using Reply = std::variant<ByteRange, Heartbeat, Failure, Object, std::vector<Object>, Datum, Bytes, Skeleton>;

/// Past this many numbers and strings, or this many bytes of them, a dataset is not decoded into a `Datum`.
constexpr std::uint64_t mostDecodedElements = 250'000;
constexpr std::uint64_t mostDecodedBytes = 256 * mostDecodedElements;

} // namespace ckpt::hdf5

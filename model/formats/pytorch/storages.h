#pragma once

#include "model/codecs/pickle/writer.h"
#include "model/formats/python/library.h"

namespace ckpt::pytorch {

using python::Graph;
using python::Kind;
using python::Object;

/// What the pickle says of a storage: ("storage", class, key, location, element count), and in legacy files a view.
struct StorageRef {
    std::string key;
    DType dtype = DType::Unknown; ///< Bytes, for an untyped storage.
    std::string className;
    Placement placement;
    std::uint64_t size = 0;       ///< In bytes.
    std::uint64_t viewOffset = 0; ///< Before PyTorch 0.4, a storage could be a part of another.

    static constexpr std::size_t keyIndex = 2;
    static constexpr std::size_t locationIndex = 3;
    static constexpr std::size_t countIndex = 4;

    static bool matches(const Object& object) { return object.id().item(0).text() == "storage"; }

    /// A key is text, or in old files a number.
    static std::string keyIn(const Object& key);

    /// Throws `ErrorKind::Malformed`.
    static StorageRef of(const Object& persistentId);

    /// Those of a graph by their keys, from its object `first` on, without the ones that are not valid.
    static std::map<std::string, StorageRef> allIn(Graph& graph, std::size_t first = 0);
};

/// The name of the storage class for `dtype`, such as "FloatStorage". Newer dtypes have none.
std::string_view storageClassOf(DType dtype);

/// The location tag for a target. Throws `ErrorKind::Refused` for a device that PyTorch does not have.
std::string locationOf(const Placement& placement);

/// What a container holds under a storage's key.
struct StoredBytes {
    Storage storage{};
    Boxed<Finding> fault{}; ///< Why it has no bytes.
};

using StorageTable = std::map<std::string, StoredBytes, std::less<>>;

enum class Container : std::uint8_t { Zip, Legacy };

/// The persistent id of a storage of `size` bytes.
Object& makeStorageId(Graph& graph, Container container, std::string_view key, DType dtype, std::uint64_t size,
                      std::string_view location);

/// Changes the keys of the storages from the object `first` on, so that several pickles can share a table.
void renameKeys(Graph& graph, std::size_t first, const std::function<std::string(const std::string&)>& rename);

/// Null for an empty storage that has no record. Throws `ErrorKind::Refused` for one whose values are lost.
const StoredBytes* requireValues(const StorageTable& table, const StorageRef& ref);

/// Adds `bytes` to the table under a new key, and returns the persistent id that refers to them.
Object& addStorage(Graph& graph, StorageTable& table, Container container, DType dtype, SharedBytes bytes,
                   const Placement& placement);

/// A pickle as it is to be written, and the storages that it still refers to.
struct SavedObjects {
    struct Record {
        std::string key;
        SharedBytes bytes;
        std::uint64_t elementCount;
        std::optional<std::uint32_t> crc32; ///< What the source says that the bytes sum to.
    };

    SharedBytes pickle;
    std::vector<Record> records;

    std::uint64_t size() const;

    /// Numbers the storages in the order in which they load, which is what PyTorch does and can rely on.
    /// A storage that was cut keeps the elements that are left.
    static SavedObjects of(const pickle::Pickle& pickle, const StorageTable& table);
};

} // namespace ckpt::pytorch

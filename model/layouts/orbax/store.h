#pragma once

#include "model/io/error.h"
#include "model/layouts/assembly/assembly.h"
#include "model/layouts/orbax/ocdbt.h"

namespace ckpt::layouts::orbax {

/// Why an array has no values. It costs that array, and reading goes on with the next.
class Loss : public Error {
public:
    explicit Loss(Finding cause)
        : Error(ErrorKind::Malformed, cause.message), m_cause(std::make_shared<const Finding>(std::move(cause)))
    {
    }
    Loss(FindingCode code, std::string message) : Loss(Finding{code, std::move(message)}) {}

    const Finding& cause() const { return *m_cause; }

private:
    std::shared_ptr<const Finding> m_cause;
};

/// A `Loss`'s own cause, or other damage under the name of its `subject`. Any other error is thrown again.
Finding causeOf(const Error& error, const std::string& subject);

/// The bytes under one key.
struct Blob {
    SharedBytes bytes{};
    std::optional<Extent> extent{}; ///< Empty for those that lie inside a node of OCDBT's tree.

    Blob part(ByteRange range) const;
};

/// The keys and values of an item's Zarr arrays: files in its folder, or the entries of an OCDBT database there.
class Store {
public:
    /// Reports what is wrong with a database's tree.
    Store(Place place, Assembly& assembly, bool isDatabase);

    bool has(const std::string& key) const;

    /// Empty for a key that was never written. Throws `Loss` where damage has, or may have, taken it.
    std::optional<Blob> find(const std::string& key);

    /// For a key that has to be there.
    Loss lackOf(const std::string& key) const;

    /// For messages.
    std::string nameOf(const std::string& key) const;

    std::vector<std::string> arrayNames() const;

private:
    struct DataFile {
        Blob whole{};
        std::optional<Finding> failure{};
    };

    Blob open(const std::string& name, std::optional<ByteRange> range = {});
    void readDatabase();
    void readTree(const std::string& folder);
    void readNode(const ocdbt::Child& child, std::uint64_t heightAbove);
    void noteDamage(const std::string& file, const std::function<void()>& read);

    Place m_place;
    Assembly& m_assembly;
    bool m_isDatabase;
    ocdbt::Parser m_parser;
    std::map<std::string, DataFile> m_files;
    std::map<std::string, ocdbt::Location> m_entries;
    std::optional<Finding> m_damage; ///< Of the tree, which may therefore lack keys.
};

/// Whether the folder has the database that one process of a save wrote.
bool isProcessFolder(std::string_view name);

/// The key of an array's description or chunk. An array that is the whole tree has no name.
std::string keyIn(const std::string& array, std::string_view part);

bool isArrayFolder(const std::string& path);

} // namespace ckpt::layouts::orbax

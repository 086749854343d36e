#pragma once

#include "model/formats/python/imports.h"
#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// Where the storages of a pickle are.
struct StorageSource {
    StorageTable* table = nullptr; ///< Null for a plain pickle, which has each storage inside it.
    Container container = Container::Legacy;
    std::endian byteOrder = std::endian::little;
    std::optional<Finding> damage{}; ///< Why the table lacks some.
};

/// Adds each storage of a pickle to the builder once, whether it is in the container or in the pickle itself.
class OpenStorages {
public:
    struct Opened {
        StorageId id;
        StorageRef ref;
    };

    OpenStorages(python::Context& context, python::Imports& imports, StorageSource source);

    /// `placement` overrides the storage's own. Throws for an object that is not a valid storage.
    Opened open(const Object& storage, const std::optional<Placement>& placement);

    bool isUnopened(const Object& object) const;

    /// Why the storage has no bytes, or null.
    const Finding* faultOf(StorageId id) const;

    /// Why a storage may end before a tensor does.
    Finding causeOfShortStorage() const;

    /// A new storage, in the form that this file gives them.
    Object& make(const TensorReader& values, const Placement& placement);

    void relocateEmbedded(Object& call, const python::Relocate& relocate);

private:
    /// Any number of calls can share the bytes of one, so each is worked on once.
    struct Embedded {
        std::optional<Opened> opened{}; ///< Empty if it is damaged.
        Object* moved = nullptr;
    };

    Opened openEmbedded(const Object& call, const std::optional<Placement>& placement);
    StorageId add(const StorageRef& ref, StoredBytes stored, const std::optional<Placement>& placement);

    python::Context& m_context;
    python::Imports& m_imports;
    StorageSource m_source;
    std::unordered_map<std::string, StorageId> m_byKey;
    std::unordered_map<const Object*, Embedded> m_embedded;
    std::unordered_map<StorageId, const Finding*> m_faults;
    std::map<std::string, Finding> m_causes;
};

} // namespace ckpt::pytorch

#pragma once

#include "model/formats/python/imports.h"
#include "model/formats/python/numpy_library.h"
#include "model/formats/pytorch/rebuild_calls.h"

#include <unordered_set>

namespace ckpt::pytorch {

/// Where the storages of a pickle are.
struct StorageSource {
    StorageTable* table = nullptr; ///< Null for a plain pickle, which has each storage inside it.
    Container container = Container::Legacy;
    std::endian byteOrder = std::endian::little;
    std::optional<Finding> damage{}; ///< Why the table lacks some.
};

class TorchLibrary final : public python::Library {
public:
    /// `imports` gets those of the pickles inside the pickle.
    TorchLibrary(python::Context& context, python::NumpyLibrary& numpy, python::Imports& imports, StorageSource source);

    bool isTensor(const Object& object) const override;
    TensorId addTensor(Object& object) override;
    void fill(Graph::Objects names, const TensorReader& values, const Placement& placement) override;
    Object& attributesOf(const Object& tensor) const override { return *RebuildCall::of(tensor).attributes; }
    std::optional<Value> valueOf(const Object& object) override;
    std::optional<python::Instance> instanceOf(const Object& object) const override;
    bool hasDevices() const override { return true; }
    bool isDevice(const Object& object) const override { return object.callee().text() == "torch.device"; }
    void relocate(Object& object, const python::Relocate& relocate) override;

    /// Adds the storages that the tree did not reach, so that they are still checked.
    void addUnreachedStorages();

private:
    struct OpenStorage {
        StorageId id;
        StorageTicket ticket;
    };

    Tensor describe(const RebuildCall& call, const std::optional<Placement>& placement);
    Tensor describeStrided(const RebuildCall& call, const std::optional<Placement>& placement);
    Tensor describeSparse(const RebuildCall& call, const std::optional<Placement>& placement);
    Quantization describeQuantizer(const Object& quantizer);
    TensorView describePart(const Object& part, const std::optional<Placement>& placement = {});
    TensorId add(Tensor tensor);

    OpenStorage open(const Object& storage, const std::optional<Placement>& placement);
    const OpenStorage& openEmbedded(const Object& call, const std::optional<Placement>& placement);
    StorageId addStorage(const StorageTicket& ticket, StoredBytes stored, const std::optional<Placement>& placement);
    Object& makeStorage(const TensorReader& values, const Placement& placement);
    void relocateEmbedded(Object& call, const python::Relocate& relocate);

    python::Context& m_context;
    python::NumpyLibrary& m_numpy;
    python::Imports& m_imports;
    StorageSource m_source;
    std::unordered_set<const Object*> m_placeholders;
    std::unordered_map<std::string, StorageId> m_byKey;
    std::unordered_map<const Object*, OpenStorage> m_embedded;
    std::unordered_map<StorageId, const Finding*> m_faults;
    std::map<std::string, Finding> m_causes;
};

} // namespace ckpt::pytorch

#pragma once

#include "model/formats/python/numpy_library.h"
#include "model/formats/pytorch/open_storages.h"
#include "model/formats/pytorch/rebuild_calls.h"

#include <unordered_set>

namespace ckpt::pytorch {

class TorchLibrary final : public python::Library {
public:
    /// `imports` gets those of the pickles inside the pickle.
    TorchLibrary(python::Context& context, python::NumpyLibrary& numpy, python::Imports& imports, StorageSource source);

    bool isTensor(const Object& object) const override;
    TensorId addTensor(Object& object) override;
    void fill(Graph::Objects names, const TensorReader& values, const Placement& placement) override;
    Object& attributesOf(const Object& tensor) const override;
    std::optional<Value> valueOf(const Object& object) override;
    std::optional<python::Instance> instanceOf(const Object& object) const override;
    bool hasDevices() const override { return true; }
    bool isDevice(const Object& object) const override { return object.callee().text() == "torch.device"; }
    void relocate(Object& object, const python::Relocate& relocate) override;

    /// Adds the storages that the tree did not reach, so that they are still checked.
    void addUnreachedStorages();

private:
    Tensor describe(const RebuildCall& call, const std::optional<Placement>& placement);
    Tensor describeStrided(const RebuildCall& call, const std::optional<Placement>& placement);
    Tensor describeSparse(const RebuildCall& call, const std::optional<Placement>& placement);
    Quantization describeQuantizer(const Object& quantizer);
    TensorView describePart(const Object& part, const std::optional<Placement>& placement = {});
    TensorId add(Tensor tensor);
    TensorId addSplit(const RebuildCall& call);

    python::Context& m_context;
    python::NumpyLibrary& m_numpy;
    OpenStorages m_storages;
    std::unordered_set<const Object*> m_placeholders;
};

} // namespace ckpt::pytorch

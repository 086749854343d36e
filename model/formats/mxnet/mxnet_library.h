#pragma once

#include "model/formats/python/library.h"

namespace ckpt::mxnet {

/// The arrays in a pickle of optimizer states, and the other places where MXNet records a device in one.
class MxnetLibrary final : public python::Library {
public:
    explicit MxnetLibrary(python::Context& context) : m_context(context) {}

    bool isTensor(const python::Object& object) const override;
    TensorId addTensor(python::Object& array) override;
    void fill(python::Graph::Objects names, const TensorReader& values, const Placement& placement) override;
    std::optional<Value> valueOf(const python::Object& object) override;
    bool hasDevices() const override { return true; }
    bool isDevice(const python::Object& object) const override;
    void relocate(python::Object& object, const python::Relocate& relocate) override;

private:
    void relocateArray(python::Object& array, const python::Relocate& relocate);
    void relocateStepCounts(const python::Object& optimizer, const python::Relocate& relocate);

    python::Context& m_context;
    bool m_hasArrays = false;
    bool m_hasGpuArrays = false;
};

} // namespace ckpt::mxnet

#pragma once

#include "model/formats/python/library.h"

namespace ckpt::python {

/// Arrays, scalars and dtypes, as NumPy 1 and 2 pickle them. Arrays of text or of objects are not tensors.
/// A long list of numbers is one, as the array that NumPy would make of it.
class NumpyLibrary final : public Library {
public:
    explicit NumpyLibrary(Context& context) : m_context(context) {}

    bool isTensor(const Object& object) const override;
    TensorId addTensor(Object& array) override;
    void fill(Graph::Objects names, const TensorReader& values, const Placement& placement) override;
    Object& attributesOf(const Object& array) const override;
    std::optional<Value> valueOf(const Object& object) override;
    std::optional<Instance> instanceOf(const Object& object) const override;

    /// PyTorch stores the tensors of some devices as arrays.
    TensorId addArray(const Object& array, const Placement& placement);

private:
    Context& m_context;
};

} // namespace ckpt::python

#pragma once

#include "model/formats/python/library.h"

#include <unordered_set>

namespace ckpt::python {

/// Arrays, scalars and dtypes, as NumPy 1 and 2 and joblib pickle them. Arrays of text or of objects are not tensors,
/// and one of records is a group with a tensor for each field. A long list of numbers is a tensor, as the array that
/// NumPy would make of it.
class NumpyLibrary final : public Library {
public:
    explicit NumpyLibrary(Context& context) : m_context(context) {}

    bool isTensor(const Object& object) const override;
    TensorId addTensor(Object& array) override;
    void fill(Graph::Objects names, const TensorReader& values, const Placement& placement) override;
    bool isDerived(const Object& array) const override { return m_fieldArrays.contains(&array); }
    Object& attributesOf(const Object& array) const override;
    std::optional<Value> valueOf(const Object& object) override;
    std::optional<Instance> instanceOf(const Object& object) const override;
    void mendIncomplete(Object& call) override;

    /// PyTorch stores the tensors of some devices as arrays.
    TensorId addArray(const Object& array, const Placement& placement);

    /// NumPy has no bfloat16, so Paddle saves its bits as uint16.
    void takeUInt16AsBFloat16() { m_hasBFloat16Bits = true; }

private:
    Object& fieldsOf(const Object& records) const;

    Context& m_context;
    bool m_hasBFloat16Bits = false;
    mutable std::unordered_set<const Object*> m_fieldArrays;
};

} // namespace ckpt::python

#include "model/items/values/shown_tensor.h"

#include <algorithm>

namespace ckpt {

ShownTensor ShownTensor::of(const CheckpointHandle& checkpoint, TensorId id, bool transposed, const Conversion& undone)
{
    const Manifest& manifest = *checkpoint.manifest();
    const Tensor& tensor = manifest.tensor(id);
    Shape shape = undone.undo(tensor.shape());
    if (transposed)
        std::ranges::reverse(shape);
    return {&checkpoint.engine(),
            {{checkpoint.id(), id, transposed, undone}},
            tensor.decodedDType(),
            shape,
            manifest.conventions()};
}

ShownTensor ShownTensor::minus(const ShownTensor& other) const
{
    return {engine, {values.tensor, other.values.tensor}, DType::Float64, shape, conventions};
}

} // namespace ckpt

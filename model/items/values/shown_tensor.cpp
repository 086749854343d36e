#include "model/items/values/shown_tensor.h"

#include <algorithm>

namespace ckpt {

ShownTensor ShownTensor::of(const CheckpointHandle& checkpoint, TensorId id, bool transposed)
{
    const Manifest& manifest = *checkpoint.manifest();
    const Tensor& tensor = manifest.tensor(id);
    Shape shape = tensor.shape();
    if (transposed)
        std::ranges::reverse(shape);
    return {&checkpoint.engine(),
            {{checkpoint.id(), id, transposed}},
            tensor.decodedDType(),
            shape,
            manifest.conventions()};
}

ShownTensor ShownTensor::minus(const ShownTensor& other) const
{
    return {engine, {values.tensor, other.values.tensor}, DType::Float64, shape, conventions};
}

} // namespace ckpt

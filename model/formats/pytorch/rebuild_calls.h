#pragma once

#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// The call that makes a tensor, found below the ones that make a parameter or a subclass of it.
struct RebuildCall {
    enum class Form : std::uint8_t {
        None,
        Storage,          ///< A storage by itself.
        Strided,          ///< (storage, offset, size, stride, requires_grad, hooks[, metadata])
        StridedWithDType, ///< The same, with a dtype before the metadata.
        Quantized,        ///< (storage, offset, size, stride, quantizer, ...)
        Sparse,           ///< (layout, parts)
        Meta,             ///< (dtype, size, stride, requires_grad)
        Moved,            ///< (data on the CPU, dtype, device, requires_grad)
        Wrapper, ///< (class, dtype, size, stride, offset, layout, device, requires_grad); its attributes hold the
                 ///< values.
        Lazy,    ///< (requires_grad), for a parameter or a buffer that has no shape yet.
        Unfinished,
    };

    Form form = Form::None;
    const Object* call = nullptr;
    const Object* arguments = nullptr;
    Object* attributes = &Object::missing();

    static RebuildCall of(const Object& object);

    /// The form that a rebuild function itself stands for.
    static Form formOf(const Object& function);

    bool isStrided() const { return form == Form::Strided || form == Form::StridedWithDType; }
    Object& argument(std::size_t index) const { return arguments->item(index); }
};

/// Whether the object is a storage inside a plain pickle, which is a whole legacy file as bytes.
bool isEmbeddedStorage(const Object& object);

/// The call that makes a parameter of `tensor`.
Object& makeParameter(Graph& graph, Object& tensor, bool requiresGrad);

/// The call for a view of `storage`, whose offset and strides count elements.
Object& makeStridedTensor(Graph& graph, Object& storage, const TensorView& view, bool negated = false,
                          bool conjugated = false);

} // namespace ckpt::pytorch

#include "model/core/tensor.h"

#include "model/core/limits.h"
#include "model/io/checked.h"

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

template <typename AnyTensor>
auto viewsOf(AnyTensor& tensor)
{
    std::vector views = {&tensor.view};
    if (tensor.packing) {
        views.clear();
        for (auto& array : tensor.packing->arrays)
            views.push_back(&array.view);
    }
    if (tensor.quantization && tensor.quantization->perChannel) {
        views.push_back(&tensor.quantization->perChannel->scales);
        views.push_back(&tensor.quantization->perChannel->zeroPoints);
    }
    if (tensor.sparsity) {
        for (auto& index : tensor.sparsity->indices)
            views.push_back(&index);
    }
    if (tensor.mask)
        views.push_back(&*tensor.mask);
    return views;
}

template <typename AnyTensor>
auto viewsAndPiecesOf(AnyTensor& tensor)
{
    auto views = viewsOf(tensor);
    for (auto& piece : tensor.pieces)
        views.push_back(&piece.view);
    if (tensor.packing)
        views.push_back(&tensor.view);
    return views;
}

} // namespace

std::uint64_t elementCount(const Shape& shape)
{
    if (std::ranges::find(shape, 0U) != shape.end())
        return 0;
    std::uint64_t count = 1;
    for (const std::uint64_t length : shape)
        count = checkedMultiply(count, length);
    return count;
}

Strides columnMajorStrides(const Shape& shape)
{
    Strides strides(shape.size(), 1);
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
        strides[axis] = checkedMultiply(strides[axis - 1], std::max<std::uint64_t>(shape[axis - 1], 1));
    return strides;
}

Strides rowMajorStrides(const Shape& shape)
{
    Strides strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis-- > 1;)
        strides[axis - 1] = checkedMultiply(strides[axis], std::max<std::uint64_t>(shape[axis], 1));
    return strides;
}

std::string shapeText(const Shape& shape)
{
    std::string text;
    for (const std::uint64_t length : shape)
        text.append(text.empty() ? "" : "×").append(std::to_string(length));
    return text.empty() ? "scalar" : text;
}

TensorView TensorView::rowMajor(StorageId storage, DType dtype, Shape shape, std::uint64_t byteOffset)
{
    Strides strides = rowMajorStrides(shape);
    return {storage, byteOffset, dtype, std::move(shape), std::move(strides)};
}

TensorView TensorView::columnMajor(StorageId storage, DType dtype, Shape shape, std::uint64_t byteOffset)
{
    Strides strides = columnMajorStrides(shape);
    return {storage, byteOffset, dtype, std::move(shape), std::move(strides)};
}

ByteRange TensorView::span() const
{
    if (elementCount(shape) == 0)
        return {};
    std::uint64_t elements = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        elements = checkedAdd(elements, checkedMultiply(shape[axis] - 1, strides[axis]));
    const std::uint64_t size = checkedMultiply(elements, sizeOf(dtype));
    checkedAdd(byteOffset, size);
    return {byteOffset, size};
}

std::string_view nameOf(TensorStatus status)
{
    constexpr auto names = std::to_array<std::string_view>({"ok", "pointer-only", "corrupt", "unsupported"});
    return names.at(indexOf(status));
}

std::string keyOf(const Packing::Array& array, std::string_view weightKey)
{
    return std::string(weightKey.substr(0, weightKey.rfind('.') + 1)) + array.name;
}

std::string_view Tensor::dtypeName() const
{
    if (packing)
        return packing->encoding;
    return foreignDType.empty() ? nameOf(view.dtype) : foreignDType;
}

std::uint64_t Tensor::byteCount() const
{
    const auto sizeOfView = [](const TensorView& each) { return ckpt::elementCount(each.shape) * sizeOf(each.dtype); };
    if (!packing)
        return shapeIsKnown ? sizeOfView(view) : 0;
    std::uint64_t bytes = 0;
    for (const Packing::Array& array : packing->arrays)
        bytes += sizeOfView(array.view);
    return bytes;
}

std::vector<const TensorView*> Tensor::views() const
{
    return viewsOf(*this);
}

std::vector<const TensorView*> Tensor::viewsAndPieces() const
{
    return viewsAndPiecesOf(*this);
}

std::vector<TensorView*> Tensor::viewsAndPieces()
{
    return viewsAndPiecesOf(*this);
}

void requireNoOverflow(const Tensor& tensor)
{
    for (const TensorView* view : tensor.viewsAndPieces()) {
        limits::rank.enforce(view->shape.size());
        if (view->strides.size() != view->shape.size())
            throw Error(ErrorKind::Malformed, "A tensor's shape and strides differ in length.");
        checkedMultiply(elementCount(view->shape), sizeOf(view->dtype));
        view->span();
    }
    limits::rank.enforce(tensor.shape().size());
    checkedMultiply(tensor.elementCount(), std::max(sizeOf(tensor.dtype()), sizeof(float)));
}

} // namespace ckpt

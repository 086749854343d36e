#include "model/codecs/julia/buffers.h"

#include "model/codecs/julia/types.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

/// The one kind of number that makes up a tuple or a static array, if there is one.
DType laneTypeOf(const Object* type)
{
    if (bareNameOf(type) == "SArray")
        return dtypeOf(parameterOf(type, 1));
    const bool isUniform =
        isType(type, "Core.Tuple") && std::ranges::adjacent_find(type->items, std::not_equal_to()) == type->items.end();
    return isUniform ? dtypeOf(parameterOf(type, 0)) : DType::Unknown;
}

bool namesFloats(const Object* type)
{
    return std::ranges::any_of(type->items,
                               [](const Object* each) { return kindOf(dtypeOf(each)) == DTypeKind::Float; });
}

Ref unpackOne(Graph& graph, Ref type, ByteSpan bytes)
{
    if (bytes.empty())
        return isType(type, "Core.Tuple") ? nullptr : graph.singleton(type);
    const auto isReal = [](DType dtype) { return dtype != DType::Unknown && kindOf(dtype) != DTypeKind::Complex; };
    if ((isReal(dtypeOf(type)) && sizeOf(dtypeOf(type)) == bytes.size()) || isType(type, "Core.Char"))
        return graph.bits(type, bytes);
    if (!isType(type, "Core.Tuple"))
        return nullptr;
    Refs items;
    std::size_t offset = 0;
    for (Ref slot : type->items) {
        const std::size_t size = sizeOf(dtypeOf(slot));
        offset = (offset + size - 1) / size * size; // Aligned as in C.
        if (!isReal(dtypeOf(slot)) || offset + size > bytes.size())
            return nullptr;
        items.push_back(graph.bits(slot, bytes.subspan(offset, size)));
        offset += size;
    }
    return graph.intern({.kind = Kind::Tuple, .items = std::move(items)});
}

} // namespace

Ref bufferOf(Graph& graph, Ref type, Shape shape, Storage storage, const Finding* damage)
{
    const std::uint64_t count = elementCount(shape);
    const std::uint64_t size = storage.size;
    Elements elements = {.shape = std::move(shape), .dtype = dtypeOf(type), .storage = std::move(storage)};
    const bool isNumeric = elements.dtype != DType::Unknown;
    if (isNumeric && checkedMultiply(count, sizeOf(elements.dtype)) != size)
        throw Error(ErrorKind::Malformed, "An array's size does not match its data.");
    if (!isNumeric && count > 0) {
        graph.charge(type->items.size());
        const DType lane = laneTypeOf(type);
        elements.holdsFloats = namesFloats(type) && size > 0;
        if (lane != DType::Unknown && size % checkedMultiply(count, sizeOf(lane)) == 0) {
            elements.dtype = lane;
            elements.lanes = size / count / sizeOf(lane);
        }
    }

    Ref array =
        graph.add({.kind = Kind::Buffer, .type = type, .elements = graph.keep(std::move(elements)), .damage = damage});
    if (!isNumeric && count <= mostListed)
        array->items = elementsOf(graph, array).value_or(Refs());
    return array;
}

std::optional<Refs> elementsOf(Graph& graph, const Object* array)
{
    if (array->kind == Kind::Array) {
        graph.charge(array->items.size());
        return array->items;
    }
    if (array->kind != Kind::Buffer || !array->elements->storage.isWhole())
        return std::nullopt;
    const Storage& storage = array->elements->storage;
    const std::uint64_t count = elementCount(array->elements->shape);
    if (count == 0 || storage.size % count != 0 || storage.size / count > kibibyte ||
        (storage.size == 0 && count > limits::nodes.most))
        return count == 0 ? std::optional(Refs()) : std::nullopt;

    graph.charge(count);
    const Bytes bytes = storage.bytes->read({0, storage.size});
    const std::uint64_t size = storage.size / count;
    Refs items;
    while (items.size() < count) {
        items.push_back(unpackOne(graph, array->type, ByteSpan(bytes).subspan(items.size() * size, size)));
        if (!items.back())
            return std::nullopt;
    }
    return items;
}

} // namespace ckpt::julia

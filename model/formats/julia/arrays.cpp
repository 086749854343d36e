#include "model/formats/julia/arrays.h"

#include "model/codecs/julia/types.h"
#include "model/formats/julia/devices.h"
#include "model/formats/julia/views.h"
#include "model/io/checked.h"

namespace ckpt::julia {
namespace {

/// The bits of a BitArray, one to a byte.
class UnpackedBits final : public ByteSource {
public:
    UnpackedBits(SharedBytes chunks, std::uint64_t count) : m_chunks(std::move(chunks)), m_count(count) {}

    std::uint64_t size() const override { return m_count; }
    bool seeksCheaply() const override { return m_chunks->seeksCheaply(); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::uint64_t skipped = offset % 8;
        const Bytes packed = m_chunks->read({offset / 8, (skipped + out.size() + 7) / 8});
        for (std::size_t i = 0; i < out.size(); ++i)
            out[i] = (packed[(skipped + i) / 8] >> ((skipped + i) % 8)) & std::byte{1};
    }

    SharedBytes m_chunks;
    std::uint64_t m_count;
};

FoundArray lostArray(Ref lost)
{
    FoundArray found = {.identity = lost, .shapeIsKnown = false, .damage = lost->damage};
    if (isType(lost->type, "Core.Array") || isGpuArrayType(lost->type))
        found.elementType = parameterOf(lost->type, 0);
    found.elements.dtype = dtypeOf(found.elementType);
    return found;
}

std::optional<FoundArray> hostArray(Ref object)
{
    if (object->kind == Kind::Lost)
        return lostArray(object);
    if (object->kind != Kind::Buffer || !object->items.empty())
        return std::nullopt;
    const Elements& elements = *object->elements;
    const bool isCut = elements.storage.bytes && !elements.storage.isWhole();
    if (elements.dtype == DType::Unknown && !isCut && (!elements.holdsFloats || elementCount(elements.shape) == 0))
        return std::nullopt;
    return FoundArray{.identity = object, .elementType = object->type, .elements = elements, .damage = object->damage};
}

/// Values that a hook saved in place of the pointer: an Array, or a struct that holds only an Array.
std::optional<FoundArray> valuesSavedByHook(Ref wrapper, Placement placement)
{
    Ref written = wrapper->items.front();
    const bool isBoxed = written->kind == Kind::Struct && written->items.size() == 1;
    std::optional<FoundArray> found = hostArray(isBoxed ? written->items.front() : written);
    if (!found)
        return std::nullopt;
    found->gpuType = wrapper->type;
    found->elements.storage.placement = std::move(placement);
    if (!found->elementType) {
        found->elementType = parameterOf(wrapper->type, 0);
        found->elements.dtype = dtypeOf(found->elementType);
    }
    return found;
}

FoundArray gpuStruct(Ref array)
{
    const std::optional<Shape> dims = dimsOf(array);
    FoundArray found = {.identity = array,
                        .elementType = parameterOf(array->type, 0),
                        .shapeIsKnown = dims.has_value(),
                        .gpuType = array->type};
    Elements& elements = found.elements;
    elements.shape = dims.value_or(Shape());
    elements.dtype = dtypeOf(found.elementType);

    const Object* memory = memoryBehind(array);
    const DType stored = memory->kind == Kind::Buffer ? memory->elements->dtype : DType::Unknown;
    const bool isHostMemory = stored == DType::UInt8 || (stored != DType::Unknown && stored == elements.dtype);
    const std::uint64_t size = checkedMultiply(elementCount(elements.shape), sizeOf(elements.dtype));
    const std::string_view name = bareNameOf(array->type);
    if (isHostMemory && memory->elements->storage.size >= size) {
        // Knet.save copies the allocator's whole block, and a view has all of its parent's bytes.
        if (const std::optional<std::uint64_t> start = startOfView(array)) {
            found.byteOffset = *start;
            elements.storage = memory->elements->storage;
            elements.whyUnreadable = memory->elements->whyUnreadable;
        } else {
            elements.whyUnreadable =
                "This is a view into a larger array, and the file does not tell whether its offset "
                "counts elements or bytes.";
        }
        found.damage = memory->damage;
    } else if (memory->kind == Kind::Lost && (name == "KnetArray" || name == "JLArray")) {
        found.damage = memory->damage; // It may well have held its values.
    } else if (dims && size == 0) {
        elements.storage.bytes = inMemory({});
    } else {
        elements.storage.size = size;
        found.isPointerOnly = true;
    }
    elements.storage.placement = placementOf(array);
    return found;
}

std::optional<FoundArray> bitArray(Ref array)
{
    const Object* chunks = itemOf(array, 0);
    const std::int64_t count = integerIn(itemOf(array, 1)).value_or(-1);
    const bool isVector = integerIn(parameterOf(array->type, 0)) == 1; // Its `dims` are left unset.
    const Object* dims = itemOf(array, 2);
    if (!is(chunks, Kind::Buffer) || chunks->damage || count < 0 || (!isVector && !is(dims, Kind::Tuple)))
        return std::nullopt;
    const auto size = static_cast<std::uint64_t>(count);
    const std::optional<Shape> shape = isVector ? Shape{size} : shapeIn(dims->items);
    Storage storage = chunks->elements->storage;
    if (!shape || elementCount(*shape) != size || !storage.isWhole() || storage.size < (size + 7) / 8)
        return std::nullopt;
    storage.bytes = std::make_shared<UnpackedBits>(storage.bytes, size);
    storage.size = size;
    return FoundArray{.identity = array, .elements = {.shape = *shape, .dtype = DType::Bool, .storage = storage}};
}

std::optional<FoundArray> denseArray(Ref object)
{
    if (isGpuArray(object))
        return object->kind == Kind::Custom ? valuesSavedByHook(object, placementOf(object)) : gpuStruct(object);
    if (object->kind == Kind::Struct && bareNameOf(object->type) == "KnetJLD" && object->items.size() == 1)
        return valuesSavedByHook(object, {.kind = "cuda"});
    if (object->kind == Kind::Struct && isType(object->type, "Base.BitArray"))
        return bitArray(object);
    return hostArray(object);
}

} // namespace

std::optional<FoundArray> findArray(Ref object)
{
    const bool isComponentArray = itemOf(object, 0) && bareNameOf(object->type) == "ComponentArray";
    if (!isComponentArray && (object->kind != Kind::Custom || isGpuArray(object)))
        return denseArray(object);
    std::optional<FoundArray> found = denseArray(object->items.front());
    if (found) {
        found->isWrapped = true;
        found->axes = isComponentArray ? parameterOf(parameterOf(object->type, 3), 0) : nullptr;
    }
    return found;
}

} // namespace ckpt::julia

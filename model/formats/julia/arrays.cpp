#include "model/formats/julia/arrays.h"

#include "model/codecs/julia/types.h"
#include "model/io/checked.h"

#include <algorithm>
#include <array>

namespace ckpt::julia {
namespace {

struct Backend {
    std::string_view arrayName;
    std::string_view device;
};

constexpr auto backends = std::to_array<Backend>({
    {"CuArray", "cuda"},
    {"KnetArray", "cuda"},
    {"ROCArray", "rocm"},
    {"MtlArray", "mps"},
    {"oneArray", "xpu"},
    {"CLArray", "opencl"},
    {"AFArray", "arrayfire"},
});

/// A pointer's plumbing is a few small structs, so a search through it stops after this many.
constexpr std::size_t mostPlumbing = 48;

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

Ref itemOf(const Object* object, std::size_t position)
{
    return is(object, Kind::Struct) && position < object->items.size() ? object->items[position] : nullptr;
}

std::optional<std::int64_t> deviceNumberOf(const Object* record)
{
    const std::string_view name = bareNameOf(record->type);
    if (name == "KnetPtr")
        return integerIn(itemOf(record, 2));
    if (name != "CuDevice" && name != "HIPDevice")
        return std::nullopt;
    for (std::size_t i = 0; i < mostPlumbing; ++i) {
        if (const std::optional<std::int64_t> number = integerIn(itemOf(record, i)))
            return name == "HIPDevice" && *number > 0 ? *number - 1 : *number; // AMDGPU.jl counts from 1.
    }
    return std::nullopt;
}

Placement placementOf(const Object* array)
{
    const auto* backend = std::ranges::find(backends, bareNameOf(array->type), &Backend::arrayName);
    Placement placement = {.kind = std::string(backend == backends.end() ? "accelerator" : backend->device)};
    std::vector<const Object*> plumbing = {array};
    for (std::size_t next = 0; next < plumbing.size(); ++next) {
        if (const std::optional<std::int64_t> number = deviceNumberOf(plumbing[next])) {
            if (*number >= 0 && *number <= INT32_MAX)
                placement.index = static_cast<int>(*number);
            break;
        }
        for (std::size_t i = 0; i < mostPlumbing && plumbing.size() < mostPlumbing; ++i) {
            if (const Object* item = itemOf(plumbing[next], i); is(item, Kind::Struct))
                plumbing.push_back(item);
        }
    }
    return placement;
}

/// Every layout has one tuple among its fields, which finds the shape even in BSON, where fields have no names.
std::optional<Shape> dimsOf(const Object* array)
{
    const std::optional<std::int64_t> rank = integerIn(parameterOf(array->type, 1));
    for (std::size_t i = 0; i < mostPlumbing; ++i) {
        if (const Object* item = itemOf(array, i); is(item, Kind::Tuple) && !item->isPartial)
            return shapeIn(item->items);
    }
    return rank == 0 ? std::optional(Shape()) : std::nullopt;
}

/// Where the chain of first fields ends: at an address, or at values.
Ref memoryBehind(Ref array)
{
    for (std::size_t step = 0; step < mostPlumbing && itemOf(array, 0); ++step)
        array = array->items.front();
    return array;
}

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
std::optional<FoundArray> keptBehind(Ref wrapper, Placement placement)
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
    const bool isHostMemory = memory->kind == Kind::Buffer && memory->elements->dtype == DType::UInt8;
    const std::uint64_t size = checkedMultiply(elementCount(elements.shape), sizeOf(elements.dtype));
    const bool isAtStart = integerIn(array->field("offset")).value_or(0) == 0;
    if (isHostMemory && isAtStart && memory->elements->storage.size >= size) {
        // Knet.save copies the allocator's whole block, of which only the start is data.
        elements.storage = memory->elements->storage;
        elements.obstacle = memory->elements->obstacle;
        found.damage = memory->damage;
    } else if (memory->kind == Kind::Lost && bareNameOf(array->type) == "KnetArray") {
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
        return object->kind == Kind::Custom ? keptBehind(object, placementOf(object)) : gpuStruct(object);
    if (object->kind == Kind::Struct && bareNameOf(object->type) == "KnetJLD" && object->items.size() == 1)
        return keptBehind(object, {.kind = "cuda"});
    if (object->kind == Kind::Struct && isType(object->type, "Base.BitArray"))
        return bitArray(object);
    return hostArray(object);
}

} // namespace

bool isGpuArrayType(const Object* type)
{
    return std::ranges::find(backends, bareNameOf(type), &Backend::arrayName) != backends.end();
}

bool isGpuArray(const Object* object)
{
    if (object->kind != Kind::Struct && object->kind != Kind::Custom)
        return false;
    // The backends that we have no name for still keep their memory in a GPUArrays.DataRef.
    const Object* first = itemOf(object, 0);
    const bool holdsDataRef = is(first, Kind::Struct) && isType(first->type, "GPUArrays.DataRef");
    return isGpuArrayType(object->type) || (holdsDataRef && integerIn(parameterOf(object->type, 1)) && dimsOf(object));
}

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

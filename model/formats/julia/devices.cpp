#include "model/formats/julia/devices.h"

#include "model/codecs/julia/types.h"
#include "model/core/name_table.h"

#include <algorithm>

namespace ckpt::julia {
namespace {

constexpr std::string_view anyDevice = "accelerator";

constexpr auto devicesOfArrays = nameTable<std::string_view>({
    {"CuArray", "cuda"},
    {"KnetArray", "cuda"},
    {"ROCArray", "rocm"},
    {"MtlArray", "mps"},
    {"oneArray", "xpu"},
    {"CLArray", "opencl"},
    {"AFArray", "arrayfire"},
    {"JLArray", anyDevice},
});

constexpr auto devicesOfPackages = nameTable<std::string_view>({
    {"CUDA", "cuda"},
    {"CUDACore", "cuda"},
    {"CuArrays", "cuda"},
    {"CUDAdrv", "cuda"},
    {"cuDNN", "cuda"},
    {"cuRAND", "cuda"},
    {"CURAND", "cuda"},
    {"AMDGPU", "rocm"},
    {"Metal", "mps"},
    {"oneAPI", "xpu"},
    {"OpenCL", "opencl"},
    {"Reactant", "xla"},
    {"GPUArrays", anyDevice},
    {"JLArrays", anyDevice},
});

/// A GPU array wraps its pointer in a few small structs, so a search through its fields stops after this many.
constexpr std::size_t mostSearched = 48;

/// The object and what its structs and tuples hold, nearest first.
std::vector<const Object*> nestedPartsOf(const Object* object)
{
    std::vector parts = {object};
    for (std::size_t next = 0; next < parts.size(); ++next) {
        if (parts[next]->kind != Kind::Struct && parts[next]->kind != Kind::Tuple)
            continue;
        const Refs& items = parts[next]->items;
        const std::size_t count = std::min(items.size(), mostSearched - parts.size());
        parts.insert(parts.end(), items.begin(), items.begin() + static_cast<std::ptrdiff_t>(count));
    }
    return parts;
}

bool mentions(const Object* type, std::string_view word)
{
    return bareNameOf(type).find(word) != std::string_view::npos;
}

/// Reactant has renamed these with each of its runtimes: ConcreteRArray, ConcretePJRTArray, ConcreteIFRTNumber.
bool isReactantValue(const Object* type)
{
    const std::string_view name = bareNameOf(type);
    return (name.starts_with("Concrete") || name.starts_with("TracedR")) &&
           (name.ends_with("Array") || name.ends_with("Number")) && packageOf(type) == "Reactant";
}

bool looksLikeArray(const Object* object)
{
    const Object* type = object->type;
    if (object->kind != Kind::Struct || dtypeOf(parameterOf(type, 0)) == DType::Unknown)
        return false;
    const auto words = {"Array", "Tensor", "Matrix", "Vector"};
    // FFTW's plans have an element type, a shape and a pointer too.
    return std::ranges::any_of(words, [&](std::string_view word) { return mentions(type, word); }) ||
           (integerIn(parameterOf(type, 1)) && dimsOf(object) && !mentions(type, "Plan"));
}

/// JLD2 stores nothing for a `Ptr`, so of a handle that holds only one, an empty struct is left.
bool isPointer(const Object* part)
{
    const std::string_view name = bareNameOf(part->type);
    if (name.ends_with("Ptr"))
        return true;
    if (part->kind != Kind::Struct || !part->items.empty() || isNothing(part) || name.starts_with('#'))
        return false;
    return !part->isInterned || name.ends_with("Handle") || name.ends_with("Buffer");
}

/// An array of a package that we have no name for, in which a pointer stands where the values should.
bool holdsOnlyAPointer(const Object* object)
{
    if (!looksLikeArray(object))
        return false;
    const std::vector<const Object*> parts = nestedPartsOf(object);
    const auto mayHoldValues = [&](const Object* part) {
        const bool isInnerArray = part != object && (isGpuArrayType(part->type) || looksLikeArray(part));
        const bool isHooked = part->kind == Kind::Custom && !isPointer(part);
        return isInnerArray || isHooked || part->kind == Kind::Buffer || part->kind == Kind::Array ||
               part->kind == Kind::Lost || isDictionary(part);
    };
    return parts.size() < mostSearched && std::ranges::any_of(parts, isPointer) &&
           std::ranges::none_of(parts, mayHoldValues);
}

std::optional<std::int64_t> deviceNumberOf(const Object* record)
{
    const std::string_view name = bareNameOf(record->type);
    if (name == "KnetPtr")
        return integerIn(itemOf(record, 2));
    if (name != "CuDevice" && name != "HIPDevice")
        return std::nullopt;
    for (std::size_t i = 0; i < mostSearched; ++i) {
        if (const std::optional<std::int64_t> number = integerIn(itemOf(record, i)))
            return name == "HIPDevice" && *number > 0 ? *number - 1 : *number; // AMDGPU.jl counts from 1.
    }
    return std::nullopt;
}

std::string_view deviceOfType(const Object* type)
{
    return devicesOfArrays.meaningOf(bareNameOf(type))
        .value_or(devicesOfPackages.meaningOf(packageOf(type)).value_or(anyDevice));
}

/// GPUArrays.RNG serves every backend. It names the array type as its parameter, or holds such an array.
std::string_view deviceOf(const Object* object)
{
    if (!isType(object->type, "GPUArrays.RNG"))
        return deviceOfType(object->type);
    const Object* arrayType = parameterOf(object->type, 0);
    for (std::size_t step = 0; step < mostSearched && arrayType && arrayType->field("body"); ++step)
        arrayType = arrayType->field("body"); // CuArray is short for CuArray{T,N,M} where {T,N,M}.
    const Object* state = itemOf(object, 0);
    return deviceOfType(arrayType || !state ? arrayType : state->type);
}

} // namespace

Ref itemOf(const Object* object, std::size_t position)
{
    return is(object, Kind::Struct) && position < object->items.size() ? object->items[position] : nullptr;
}

bool isGpuArrayType(const Object* type)
{
    return devicesOfArrays.meaningOf(bareNameOf(type)) || isReactantValue(type);
}

bool isGpuNumberType(const Object* type)
{
    return isReactantValue(type) && bareNameOf(type).ends_with("Number");
}

bool isGpuArray(const Object* object)
{
    if (object->kind != Kind::Struct && object->kind != Kind::Custom)
        return false;
    // Most backends that we have no name for still keep their memory in a GPUArrays.DataRef.
    const Object* first = itemOf(object, 0);
    const bool holdsDataRef = is(first, Kind::Struct) && isType(first->type, "GPUArrays.DataRef");
    return isGpuArrayType(object->type) ||
           (holdsDataRef && integerIn(parameterOf(object->type, 1)) && dimsOf(object)) || holdsOnlyAPointer(object);
}

bool isOfGpuPackage(const Object* type)
{
    return devicesOfPackages.meaningOf(packageOf(type)).has_value();
}

bool isGpuGeneratorType(const Object* type)
{
    return bareNameOf(type).ends_with("RNG") && isOfGpuPackage(type);
}

bool isGpuGenerator(const Object* object)
{
    return (object->kind == Kind::Struct || object->kind == Kind::Custom) && isGpuGeneratorType(object->type);
}

Placement placementOf(const Object* object)
{
    Placement placement = {.kind = std::string(deviceOf(object))};
    for (const Object* part : nestedPartsOf(object)) {
        if (const std::optional<std::int64_t> number = deviceNumberOf(part)) {
            if (*number >= 0 && *number <= INT32_MAX)
                placement.index = static_cast<int>(*number);
            break;
        }
    }
    return placement;
}

/// The shape is the first field that is a tuple of integers. That finds it even in BSON, where fields have no names.
std::optional<Shape> dimsOf(const Object* array)
{
    const std::optional<std::int64_t> rank = integerIn(parameterOf(array->type, 1));
    if (rank == 0 || isGpuNumberType(array->type))
        return Shape();
    for (std::size_t i = 0; i < mostSearched; ++i) {
        const Object* item = itemOf(array, i);
        if (!is(item, Kind::Tuple) || item->isPartial || (rank && *rank != std::ssize(item->items)))
            continue;
        if (std::optional<Shape> shape = shapeIn(item->items))
            return shape;
    }
    return std::nullopt;
}

Ref memoryBehind(Ref array)
{
    for (std::size_t step = 0; step < mostSearched && itemOf(array, 0); ++step)
        array = array->items.front();
    return array;
}

} // namespace ckpt::julia

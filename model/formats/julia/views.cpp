#include "model/formats/julia/views.h"

#include "model/codecs/julia/types.h"
#include "model/formats/julia/devices.h"

namespace ckpt::julia {
namespace {

/// Where a view starts under each reading of its offset that keeps it inside the buffer.
struct ViewStarts {
    std::optional<std::uint64_t> byElements{};
    std::optional<std::uint64_t> byBytes{};
};

/// Null unless the array has JLArray's fields: data, offset and dims.
const Object* offsetOf(const Object* array)
{
    const Object* data = itemOf(array, 0);
    const bool hasLayout = data && isType(data->type, "GPUArrays.DataRef") && array->items.size() == 3;
    return hasLayout && integerIn(array->items[1]) ? array->items[1] : array->field("offset");
}

ViewStarts startsOf(Ref array)
{
    const std::int64_t number = integerIn(offsetOf(array)).value_or(0);
    if (number == 0)
        return {0, 0};
    const Object* memory = memoryBehind(array);
    const std::optional<Shape> dims = dimsOf(array);
    const DType dtype = dtypeOf(parameterOf(array->type, 0));
    if (number < 0 || memory->kind != Kind::Buffer || !dims || dtype == DType::Unknown)
        return {};

    const auto offset = static_cast<std::uint64_t>(number);
    const std::uint64_t width = sizeOf(dtype);
    const std::uint64_t capacity = memory->elements->storage.size / width;
    const auto startAfter = [&](std::uint64_t skipped) {
        const bool fits = skipped <= capacity && elementCount(*dims) <= capacity - skipped;
        return fits ? std::optional(skipped * width) : std::nullopt;
    };
    // DataRef gained its third field, `cached`, in 11.2.1.
    const bool mayCountBytes = array->items.front()->items.size() > 2 && offset % width == 0;
    return {startAfter(offset), mayCountBytes ? startAfter(offset / width) : std::nullopt};
}

} // namespace

void settleOffsetUnit(Graph& graph)
{
    Refs views;
    bool mayCountElements = true;
    bool mayCountBytes = true;
    for (Object& object : graph.objects()) {
        if (object.isInterned || !isGpuArray(&object) || memoryBehind(&object)->kind != Kind::Buffer)
            continue;
        const ViewStarts starts = startsOf(&object);
        mayCountElements = mayCountElements && starts.byElements;
        mayCountBytes = mayCountBytes && starts.byBytes;
        views.push_back(&object);
    }
    if (mayCountElements == mayCountBytes)
        return;
    for (Ref view : views)
        view->form = mayCountBytes ? Form::OffsetInBytes : Form::OffsetInElements;
}

std::optional<std::uint64_t> startOfView(Ref array)
{
    const auto [byElements, byBytes] = startsOf(array);
    if (array->form == Form::OffsetInElements || !byBytes)
        return byElements;
    return array->form == Form::OffsetInBytes || !byElements || byElements == byBytes ? byBytes : std::nullopt;
}

} // namespace ckpt::julia

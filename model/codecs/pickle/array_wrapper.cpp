#include "model/codecs/pickle/array_wrapper.h"

#include "model/codecs/numpy/element_type.h"
#include "model/codecs/pickle/require.h"
#include "model/core/limits.h"
#include "model/io/checked.h"

namespace ckpt::pickle {
namespace {

/// Places in the state of a dtype.
constexpr std::size_t itemSizeIndex = 5;
constexpr std::size_t flagsIndex = 7;

} // namespace

bool isJoblibClass(const Object& global, std::string_view name)
{
    return global.name() == name && global.module().ends_with("joblib.numpy_pickle");
}

std::optional<ArrayWrapper> ArrayWrapper::of(const Object& object)
{
    constexpr std::size_t mostAttributes = 16; // Each look-up searches them.
    const Object& callee = object.is(Kind::Unfinished) ? object.item(0) : object.callee();
    const Object& type = callee.name() == "_reconstructor" ? object.argument(0) : callee; // Before protocol 2.
    if (!isJoblibClass(type, "NumpyArrayWrapper"))
        return std::nullopt;
    return ArrayWrapper(object.state().entries().size() <= mostAttributes ? object.state() : Object::missing());
}

bool ArrayWrapper::holdsObjects() const
{
    constexpr std::int64_t hasReferences = 1;
    return (dtype().state().item(flagsIndex).integer().value_or(0) & hasReferences) != 0 ||
           dtype().callee().name() == "_convert_to_stringdtype_kwargs";
}

std::uint64_t ArrayWrapper::byteCount() const
{
    // The state gives a size only for text, records and other packages' types. It is -1 for the rest.
    const std::int64_t stated = dtype().state().item(itemSizeIndex).integer().value_or(-1);
    const std::optional<numpy::ElementType> named = numpy::ElementType::parse(dtype().argument(0).text());
    require((stated >= 0 || named) && shape().is(Kind::Tuple), "an array has no shape or no dtype");
    limits::rank.enforce(shape().items().size());

    std::uint64_t size = stated >= 0 ? static_cast<std::uint64_t>(stated) : named->size;
    for (const Object* length : shape().items()) {
        require(length->is(Kind::Integer), "an array's shape is not a list of numbers");
        size = checkedMultiply(size, checkedUnsigned(*length->integer()));
    }
    return size;
}

} // namespace ckpt::pickle

#include "model/formats/python/numpy_library.h"

#include "model/codecs/numpy/record_field.h"
#include "model/codecs/numpy/text_array.h"
#include "model/codecs/pickle/array_wrapper.h"
#include "model/io/checked.h"
#include "model/values/element.h"

#include <algorithm>
#include <numeric>

namespace ckpt::python {
namespace {

/// The objects that describe an array. Those that damage took do not exist.
struct ArrayParts {
    const Object& shape;
    const Object& dtype;
    Object& data;
    bool isFortran = false;
    const Object& axisOrder = Object::missing();
};

/// (version, shape, dtype, is Fortran, data), where the oldest files have no version.
ArrayParts partsInState(const Object& state)
{
    const std::size_t first = state.item(0).is(Kind::Tuple) ? 0 : 1;
    return {state.item(first), state.item(first + 1), state.item(first + 3), state.item(first + 2).integer() == 1};
}

/// A masked array's state goes on with the bytes of its mask, and the value that fills its gaps.
constexpr std::size_t maskIndex = 5;
constexpr std::size_t fillValueIndex = 6;

bool isMasked(const Object& array)
{
    return isFrom(array.callee(), "numpy", "_mareconstruct");
}

std::optional<ArrayParts> partsOf(const Object& object)
{
    const bool isCut = object.is(Kind::Unfinished);
    const Object& callee = isCut ? object.item(0) : object.callee();
    if (isFrom(callee, "numpy", "_reconstruct") || isFrom(callee, "numpy", "_mareconstruct"))
        return partsInState(object.state());
    if (isFrom(callee, "jax", "_reconstruct_array"))
        return partsInState(object.argument(2));
    if (isFrom(callee, "numpy", "_frombuffer"))
        return ArrayParts{object.argument(2), object.argument(1), object.argument(0), object.argument(3).text() == "F",
                          object.argument(4)};
    if (const std::optional<pickle::ArrayWrapper> wrapper = pickle::ArrayWrapper::of(object))
        return ArrayParts{wrapper->shape(), wrapper->dtype(), isCut ? Object::missing() : object.item(0),
                          wrapper->isFortran()};
    return std::nullopt;
}

/// numpy.dtype("f4", ...) with the state (version, byte order, ...). Types from ml_dtypes give a class for the text.
numpy::ElementType typeIn(const Object& dtype)
{
    const Object& code = dtype.argument(0);
    numpy::ElementType type = numpy::ElementType::parse(code.text()).value_or(numpy::ElementType());
    if (code.is(Kind::Global)) {
        type.dtype = dtypeNamed(code.name()).value_or(DType::Unknown);
        type.size = sizeOf(type.dtype);
    }
    type.byteOrder = dtype.state().item(1).text() == ">" ? std::endian::big : std::endian::little;
    return type;
}

/// Places in the state of a dtype.
constexpr std::size_t subarrayIndex = 2; ///< (dtype, shape), for a field that is itself an array.
constexpr std::size_t namesIndex = 3;
constexpr std::size_t fieldsIndex = 4; ///< From each name to (dtype, offset).
constexpr std::size_t unitIndex = 8;

/// Whether it is an array of records that is shown as its fields. Reading a field reads all the records, so there may
/// be only so many. The array of a field has an order of axes, so fields within it stay undecoded.
bool hasFields(const Object& array, const ArrayParts& parts)
{
    constexpr std::size_t mostFields = 256;
    const std::size_t count = parts.dtype.state().item(namesIndex).items().size();
    return count > 0 && count <= mostFields &&
           parts.dtype.state().item(fieldsIndex).entries().size() <= 2 * count && // A title is a second name.
           literalOf(parts.data).exists() && !isMasked(array) && !parts.axisOrder.isSequence();
}

/// From NumPy 2.3, an array that is contiguous in some other order is stored in that order, and then transposed.
void transpose(TensorView& view, const Shape& axes)
{
    Shape sorted = axes;
    std::ranges::sort(sorted);
    if (axes.size() != view.shape.size() || std::ranges::adjacent_find(sorted) != sorted.end() ||
        (!sorted.empty() && sorted.back() >= axes.size()))
        throw Error(ErrorKind::Malformed, "The order of an array's axes is not valid.");
    const TensorView stored = view;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        view.shape[axis] = stored.shape[axes[axis]];
        view.strides[axis] = stored.strides[axes[axis]];
    }
}

/// With no storage yet.
TensorView viewOf(const ArrayParts& parts, DType dtype)
{
    const auto inOrder = parts.isFortran ? TensorView::columnMajor : TensorView::rowMajor;
    TensorView view = inOrder({}, dtype, shapeIn(parts.shape), 0);
    if (parts.axisOrder.isSequence())
        transpose(view, shapeIn(parts.axisOrder));
    return view;
}

std::optional<Value> scalarIn(const numpy::ElementType& type, const ByteSource& bytes)
{
    if (bytes.size() != type.size)
        return std::nullopt;
    if (type.isText())
        return numpy::readTexts(type, {}, {}, bytes);
    if (type.dtype == DType::Unknown)
        return std::nullopt;
    Bytes element = bytes.read({0, type.size});
    if (type.byteOrder == std::endian::big)
        swapByteOrder(type.dtype, element);
    return elementValue(type.dtype, element);
}

/// Empty for a dtype that its name does not tell from others: one with fields, or a date with its unit.
std::optional<Value> dtypeValue(const Object& dtype)
{
    if (dtype.state().item(fieldsIndex).is(Kind::Dict) || dtype.state().item(unitIndex).exists())
        return std::nullopt;
    const numpy::ElementType type = typeIn(dtype);
    return Value::opaque("numpy." +
                         std::string(type.dtype == DType::Unknown ? dtype.argument(0).text() : nameOf(type.dtype)) +
                         (type.byteOrder == std::endian::big ? ", big-endian" : ""));
}

} // namespace

bool NumpyLibrary::isTensor(const Object& object) const
{
    const std::optional<ArrayParts> parts = partsOf(object);
    if (!parts)
        return object.is(Kind::NumberList);
    return !typeIn(parts->dtype).isText() && !parts->data.is(Kind::List) && !hasFields(object, *parts);
}

TensorId NumpyLibrary::addTensor(Object& array)
{
    const pickle::SharedNumberList list = array.numbers();
    if (!list)
        return addArray(array, Placement::cpu());
    const StorageId storage = m_context.builder.addStorage({.bytes = list,
                                                            .size = list->size(),
                                                            .extent = m_context.payloads.extentOf(*list),
                                                            .placement = Placement::cpu()});
    return m_context.builder.addTensor(
        {.view = TensorView::rowMajor(storage, list->layout().dtype, list->layout().shape)});
}

Object& NumpyLibrary::attributesOf(const Object& array) const
{
    const Object& state = array.state();
    if (!isMasked(array) || !literalOf(state.item(maskIndex)).exists())
        return Object::missing();
    Graph& graph = m_context.graph;
    // A record has a flag for each of its fields.
    Object& mask = typeIn(state.item(2)).kind == 'V'
                       ? state.item(maskIndex)
                       : graph.call("numpy", "_frombuffer",
                                    {&state.item(maskIndex), &graph.call("numpy", "dtype", {&graph.word("b1")}),
                                     &state.item(1), &graph.word(state.item(3).integer() == 1 ? "F" : "C")});
    Object& attributes = graph.collection(Kind::Dict);
    graph.insert(attributes, graph.word("mask"), mask);
    if (state.item(fillValueIndex).kind() > Kind::None)
        graph.insert(attributes, graph.word("fill_value"), state.item(fillValueIndex));
    return attributes;
}

TensorId NumpyLibrary::addArray(const Object& array, const Placement& placement)
{
    const std::optional<ArrayParts> parts = partsOf(array);
    if (!parts)
        throw Error(ErrorKind::Malformed, "The values are missing from the pickle.");
    const Shape shape = shapeIn(parts->shape);
    numpy::ElementType type = typeIn(parts->dtype);
    if (m_hasBFloat16Bits && type.dtype == DType::UInt16)
        type.dtype = DType::BFloat16;
    if (parts->data.is(Kind::OutOfBandBuffer))
        return m_context.builder.addLost(
            {.code = FindingCode::PointerOnly,
             .message = "The pickle was written with out-of-band buffers, so the values went to "
                        "its buffer_callback and are not in this file.",
             .remedy = "Load it together with those buffers, or pickle it again without them.",
             .snippet = "pickle.dump(state, file, protocol=5)  # no buffer_callback"},
            type.dtype, shape, placement);
    const Object& mask = isMasked(array) ? array.state().item(maskIndex) : Object::missing();
    if (m_context.damage && !literalOf(isMasked(array) ? mask : parts->data).exists())
        return m_context.builder.addLost(*m_context.damage, type.dtype, shape, placement);

    const Payload& payload = m_context.payloads.of(parts->data);
    Tensor tensor = {.view = viewOf(*parts, type.dtype)};
    if (type.dtype == DType::Unknown) {
        tensor.foreignDType = parts->dtype.argument(0).text();
        std::ranges::fill(tensor.view.strides, 0);
    } else if (payload.bytes->size() != checkedMultiply(elementCount(shape), type.size)) {
        throw Error(ErrorKind::Malformed, "An array's bytes do not match its shape.");
    }
    Storage storage = payload.storageAt({0, payload.bytes->size()}, placement);
    storage.byteOrder = type.byteOrder;
    tensor.view.storage = m_context.builder.addStorage(std::move(storage));
    if (isMasked(array) && type.dtype != DType::Unknown) {
        const Payload& flags = m_context.payloads.of(mask);
        if (flags.bytes->size() != elementCount(shape))
            throw Error(ErrorKind::Malformed, "An array's mask does not match its shape.");
        tensor.mask = viewOf(*parts, DType::Bool);
        tensor.mask->storage = m_context.builder.addStorage(flags.storageAt({0, flags.bytes->size()}, placement));
    }
    return m_context.builder.addTensor(std::move(tensor));
}

void NumpyLibrary::fill(Graph::Objects names, const TensorReader& values, const Placement& /*placement*/)
{
    const bool isBits = m_hasBFloat16Bits && values.dtype() == DType::BFloat16;
    const std::string code = numpy::typeStringOf(isBits ? DType::UInt16 : values.dtype());
    if (code.empty())
        throw Error(ErrorKind::Refused, "A NumPy array cannot hold " + std::string(nameOf(values.dtype())) + ".");
    Graph& graph = m_context.graph;
    Object& none = graph.none();
    Object& unset = graph.integer(-1);
    Object& dtype =
        graph.call("numpy", "dtype", {&graph.text(code.substr(1)), &graph.boolean(false), &graph.boolean(true)});
    graph.addState(dtype, graph.tuple({&graph.integer(3), &graph.text(code.substr(0, 1)), &none, &none, &none, &unset,
                                       &unset, &graph.integer(0)}));

    // NumPy 2 still loads this name, and NumPy 1 does not know the new one.
    Object& array =
        graph.call("numpy.core.multiarray", "_reconstruct",
                   {&graph.global("numpy", "ndarray"), &graph.tuple({&graph.integer(0)}), &graph.word("b")});
    graph.addState(array, graph.tuple({&graph.integer(1), &graph.tupleOf(values.shape()), &dtype, &graph.boolean(false),
                                       &makeBytes(graph, m_context.protocol, values.asBytes())}));
    for (Object* name : names) {
        if (isMasked(*name))
            m_context.notes.insert("A masked array that is filled becomes a plain one, with no mask.");
        name->become(array);
    }
}

std::optional<Value> NumpyLibrary::valueOf(const Object& object)
{
    if (isFrom(object.callee(), "numpy", "dtype"))
        return dtypeValue(object);
    // Any number of arrays can share one literal, and padding leaves nothing in the value to be charged for.
    const auto bytesOf = [&](const Object& data) -> const ByteSource& {
        const ByteSource& bytes = *m_context.payloads.of(data).bytes;
        m_context.graph.charge(bytes.size() / (bytes.size() <= numpy::mostTextBytes ? 64 : 4096));
        return bytes;
    };
    if (isFrom(object.callee(), "numpy", "scalar") && literalOf(object.argument(1)).exists())
        return scalarIn(typeIn(object.argument(0)), bytesOf(object.argument(1)));
    const std::optional<ArrayParts> parts = partsOf(object);
    if (!parts || !literalOf(parts->data).exists() || isMasked(object) || hasFields(object, *parts))
        return std::nullopt;
    const TensorView view = viewOf(*parts, DType::Unknown);
    const ByteSource& bytes = bytesOf(parts->data);
    if (std::optional<Value> texts = numpy::readTexts(typeIn(parts->dtype), view.shape, view.strides, bytes))
        return texts;
    return describeLarge(shapeText(view.shape) + (parts->isFortran ? " texts in Fortran order" : " texts"), bytes,
                         m_context.builder.stopToken());
}

std::optional<Instance> NumpyLibrary::instanceOf(const Object& object) const
{
    const std::optional<ArrayParts> parts = partsOf(object);
    if (!parts || isMasked(object)) // Shown as any object is, it has its mask.
        return std::nullopt;
    if (hasFields(object, *parts))
        return Instance{.typeName = "numpy.ndarray", .state = &fieldsOf(object)};
    return Instance{.typeName = "numpy.ndarray", .items = parts->data.items()};
}

void NumpyLibrary::mendIncomplete(Object& call)
{
    const std::optional<ArrayParts> parts = partsOf(call);
    if (!parts || isTensor(call) || literalOf(parts->data).exists())
        return;
    Graph& graph = m_context.graph;
    if (!parts->data.is(Kind::List)) {
        call.become(graph.collection(Kind::Unfinished));
        return;
    }
    // NumPy crashes on a list of objects that is shorter than the shape says.
    for (const std::uint64_t count = elementCount(shapeIn(parts->shape)); parts->data.items().size() < count;)
        graph.append(parts->data, graph.none());
}

/// A dictionary with an array for each field.
Object& NumpyLibrary::fieldsOf(const Object& records) const
{
    const ArrayParts parts = *partsOf(records);
    const Shape shape = shapeIn(parts.shape);
    const std::uint64_t recordSize = typeIn(parts.dtype).size;
    const SharedBytes& bytes = m_context.payloads.of(parts.data).bytes;
    if (bytes->size() != checkedMultiply(elementCount(shape), recordSize))
        throw Error(ErrorKind::Malformed, "An array's bytes do not match its shape.");

    Graph& graph = m_context.graph;
    Object& arrays = graph.collection(Kind::Dict);
    for (Object* name : parts.dtype.state().item(namesIndex).items()) {
        const Object& field = parts.dtype.state().item(fieldsIndex).get(name->text());
        const ByteRange place = {countIn(field.item(1)), typeIn(field.item(0)).size};
        if (checkedAdd(place.offset, place.size) > recordSize)
            throw Error(ErrorKind::Malformed, "A field of an array lies outside its records.");
        const Object& subarray = field.item(0).state().item(subarrayIndex);
        const Shape inner = subarray.is(Kind::Tuple) ? shapeIn(subarray.item(1)) : Shape();

        // The axes as they are stored, and then where each belongs. A field's own axes are always row-major.
        Shape stored = parts.isFortran ? Shape(shape.rbegin(), shape.rend()) : shape;
        stored.insert(stored.end(), inner.begin(), inner.end());
        Shape axes(stored.size());
        std::iota(axes.begin(), axes.end(), 0);
        std::ranges::reverse(std::span(axes).first(parts.isFortran ? shape.size() : 0));

        const SharedBytes values = place.size == 0 ? inMemory({}) : numpy::fieldOfRecords(bytes, recordSize, place);
        Object& array = graph.call("numpy", "_frombuffer",
                                   {&graph.literal(Kind::ByteString, values),
                                    subarray.is(Kind::Tuple) ? &subarray.item(0) : &field.item(0),
                                    &graph.tupleOf(stored), &graph.word("K"), &graph.tupleOf(axes)});
        m_fieldArrays.insert(&array);
        graph.insert(arrays, *name, array);
    }
    return arrays;
}

} // namespace ckpt::python

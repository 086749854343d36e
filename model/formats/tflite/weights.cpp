#include "model/formats/tflite/weights.h"

#include "model/encodings/codes.h"
#include "model/encodings/scaling.h"
#include "model/formats/tflite/fields.h"
#include "model/formats/tflite/sparse.h"
#include "model/io/checked.h"

#include <array>

namespace ckpt::tflite {

struct ElementType {
    DType dtype = DType::Unknown;
    std::string_view ownName{}; ///< Of a type that has no dtype.
    unsigned bits = 0;          ///< Of one that shares a byte, in which the lowest bits come first.

    std::string name() const { return std::string(ownName.empty() ? nameOf(dtype) : ownName); }
};

namespace {

using encodings::Floats;

/// By the number that a tensor's table gives.
constexpr auto elementTypes = std::to_array<ElementType>({
    {DType::Float32},
    {DType::Float16},
    {DType::Int32},
    {DType::UInt8},
    {DType::Int64},
    {DType::Unknown, "string"},
    {DType::Bool},
    {DType::Int16},
    {DType::Complex64},
    {DType::Int8},
    {DType::Float64},
    {DType::Complex128},
    {DType::UInt64},
    {DType::Unknown, "resource"},
    {DType::Unknown, "variant"},
    {DType::UInt32},
    {DType::UInt16},
    {DType::UInt8, "int4", 4},
    {DType::BFloat16},
    {DType::UInt8, "int2", 2},
    {DType::UInt8, "uint4", 4},
    {DType::Float8E4M3Fn},
    {DType::Float8E5M2},
});

enum class Details : std::uint8_t { None, Custom, Blockwise };

ElementType typeOf(const Table& tensor)
{
    const auto number = tensor.number<std::uint8_t>(TensorField::Type);
    return number < elementTypes.size() ? elementTypes[number] : ElementType{DType::Unknown, "newer type"};
}

Shape shapeOf(const Table& tensor)
{
    const std::vector<std::int32_t> lengths = tensor.integers(TensorField::Shape);
    limits::rank.enforce(lengths.size());
    Shape shape(lengths.size());
    std::ranges::transform(lengths, shape.begin(), checkedUnsigned);
    return shape;
}

/// The `count` numbers, again and again.
Floats repeated(Floats numbers, std::uint64_t count)
{
    return [numbers = std::move(numbers), count](std::uint64_t first, std::span<float> out) {
        const std::size_t period = std::min<std::uint64_t>(count, out.size());
        encodings::forEachRow(
            count, first, out.first(period),
            [&](std::uint64_t /*row*/, std::uint64_t column, std::span<float> part) { numbers(column, part); });
        for (std::size_t i = period; i < out.size(); ++i)
            out[i] = out[i - period];
    };
}

Floats scaledInRuns(Floats codes, const Shape& shape, std::uint64_t runLength, encodings::Affine affine)
{
    const encodings::Tiling runs = {.columns = std::max<std::uint64_t>(elementCount(shape), 1),
                                    .tileColumns = std::max<std::uint64_t>(runLength, 1)};
    return encodings::scaledByTile(std::move(codes), runs, std::move(affine));
}

DType indexTypeOf(std::uint8_t kind)
{
    constexpr std::array types = {DType::Int32, DType::UInt16, DType::UInt8};
    if (kind < 1 || kind > types.size())
        throw Error(ErrorKind::Malformed, "The indices of a sparse tensor have no valid type.");
    return types[kind - 1];
}

} // namespace

bool holdsStrings(const Table& tensor)
{
    return typeOf(tensor).ownName == "string";
}

ByteRange Weights::valuesOf(const Table& tensor) const
{
    const auto buffer = tensor.number<std::uint32_t>(TensorField::Buffer);
    if (buffer == 0)
        return {};
    if (buffer >= m_buffers.size())
        throw Error(ErrorKind::Malformed, "A tensor names a buffer that the model does not have.");
    if (!m_buffers[buffer])
        throw Error(ErrorKind::Truncated, "A tensor's buffer is lost.");
    return *m_buffers[buffer];
}

TensorView Weights::viewOf(ByteRange range, DType dtype, Shape shape)
{
    const auto [storage, isNew] = m_storages.try_emplace({range.offset, range.size});
    if (isNew)
        storage->second = m_builder.addStorage(Storage::at(m_file, range));
    return TensorView::rowMajor(storage->second, dtype, std::move(shape));
}

TensorId Weights::addBytes(ByteRange range)
{
    return m_builder.addTensor({.view = viewOf(range, DType::UInt8, {range.size})});
}

TensorId Weights::addUnsupported(ByteRange range, Shape shape, std::string typeName, const std::string& why)
{
    TensorView view = viewOf(range, DType::Unknown, std::move(shape));
    std::ranges::fill(view.strides, 0);
    const TensorId id = m_builder.addTensor({.view = std::move(view), .foreignDType = std::move(typeName)});
    if (!why.empty() && m_file->contains(range))
        m_builder.report({FindingCode::UnsupportedTensor, why}, id);
    return id;
}

TensorId Weights::add(const Table& tensor, std::span<const std::uint64_t> siblings)
{
    const ElementType type = typeOf(tensor);
    const Shape shape = shapeOf(tensor);
    if (tensor.number<std::uint32_t>(TensorField::ExternalBuffer) != 0)
        return m_builder.addLost({FindingCode::UnsupportedTensor, "The values lie in another file, which is not read."},
                                 type.bits == 0 ? type.dtype : DType::Unknown, shape);
    const ByteRange range = valuesOf(tensor);
    if (type.dtype == DType::Unknown)
        return addUnsupported(range, shape, type.name(), {});

    // A float can carry the range that it would be quantized to, which is no scale to apply.
    const bool mayBeScaled = isInteger(type.dtype) || sizeOf(type.dtype) == 1;
    const std::optional<Table> quantization = mayBeScaled ? tensor.table(TensorField::Quantization) : std::nullopt;
    const std::optional<Table> sparsity = tensor.table(TensorField::Sparsity);
    const auto details = quantization ? quantization->number<Details>(QuantizationField::DetailsKind) : Details::None;
    const bool isScaled =
        details != Details::None || (quantization && quantization->vector(QuantizationField::Scales, 4).size > 0);
    if (!isScaled && !sparsity && type.bits == 0)
        return m_builder.addTensor({.view = viewOf(range, type.dtype, shape)});

    const std::uint64_t bits = type.bits == 0 ? 8 * sizeOf(type.dtype) : type.bits;
    const std::uint64_t count = sparsity ? checkedMultiply(range.size, 8) / bits : elementCount(shape);
    const std::uint64_t size = checkedAdd(checkedMultiply(count, bits), 7) / 8;
    const TensorView codes =
        viewOf(range, type.dtype, sparsity || type.bits > 0 ? Shape{size / sizeOf(type.dtype)} : shape);
    Decoding decoding = {shape, codesIn(codes, type), {.encoding = type.name(), .arrays = {{"", codes}}}};
    try {
        if (!isScaled && sizeOf(type.dtype) >= 4 && type.dtype != DType::Float32)
            throw Error(ErrorKind::Unsupported, "A sparse tensor whose values float32 cannot hold is not decoded.");
        if (sparsity)
            spread(*sparsity, count, decoding);
        if (const std::optional<Table> blocks =
                details == Details::Blockwise ? quantization->table(QuantizationField::Details) : std::nullopt)
            scaleBlocks(*blocks, siblings, decoding);
        else if (details != Details::None)
            throw Error(ErrorKind::Unsupported,
                        "The weight has a custom or multi-axis quantization, which is not decoded.");
        else if (isScaled)
            scale(*quantization, decoding);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Unsupported)
            throw;
        return addUnsupported(range, shape, "encoded " + type.name(), error.what());
    }
    return addDecoded(std::move(decoding),
                      quantization ? quantization->number<std::int32_t>(QuantizationField::Axis) : 0);
}

Floats Weights::codesIn(const TensorView& view, const ElementType& type) const
{
    if (type.bits == 0)
        return encodings::floatsOf(TensorReader(m_builder.draft(), view));
    const SharedBytes bytes = m_builder.draft().storage(view.storage).bytes;
    const float half = type.ownName.starts_with('u') ? 16 : static_cast<float>(1U << (type.bits - 1));
    const auto withSign = [half](float code) { return code < half ? code : code - 2 * half; };
    if (type.bits == 2)
        return encodings::changed(encodings::bitRows(bytes, {2, 4 * bytes->size(), bytes->size()}), withSign);
    encodings::Levels levels;
    std::ranges::generate(levels, [&, code = 0.0F]() mutable { return withSign(code++); });
    return encodings::nibbles(bytes, {levels});
}

Floats Weights::addArray(ByteRange range, DType dtype, Decoding& decoding)
{
    const std::uint64_t count = range.size / sizeOf(dtype);
    const TensorView view = viewOf(range, dtype, {count});
    decoding.packing.arrays.push_back({"", view});
    return count == 0 ? Floats() : repeated(encodings::floatsOf(TensorReader(m_builder.draft(), view)), count);
}

void Weights::spread(const Table& sparsity, std::uint64_t valueCount, Decoding& decoding)
{
    std::vector<Table> tables;
    std::vector<std::int32_t> sizes;
    for (const std::uint64_t position : sparsity.tables(SparsityField::Levels))
        sizes.push_back(tables.emplace_back(m_flat.tableAt(position)).number<std::int32_t>(LevelField::DenseSize));
    std::vector<SparseLevel> levels = levelsOf(decoding.shape, sparsity.integers(SparsityField::Order),
                                               sparsity.integers(SparsityField::BlockedAxes), sizes);
    const auto indicesIn = [&](const Table& level, LevelField kind, LevelField field) {
        const DType dtype = indexTypeOf(level.number<std::uint8_t>(kind));
        const std::optional<Table> holder = level.table(field);
        addArray(holder ? holder->vector(IndexVectorField::Values, sizeOf(dtype)) : ByteRange(), dtype, decoding);
        return TensorReader(m_builder.draft(), decoding.packing.arrays.back().view);
    };
    for (std::size_t i = 0; i < levels.size(); ++i) {
        if (tables[i].number<std::uint8_t>(LevelField::IsCompressed) == 0)
            continue;
        levels[i].starts = indicesIn(tables[i], LevelField::StartsKind, LevelField::Starts);
        levels[i].indices = indicesIn(tables[i], LevelField::IndicesKind, LevelField::Indices);
    }
    decoding.floats = densified(std::move(decoding.floats), valueCount, std::move(levels));
    decoding.packing.encoding.insert(0, "sparse-");
}

void Weights::scale(const Table& quantization, Decoding& decoding)
{
    const ByteRange scales = quantization.vector(QuantizationField::Scales, sizeof(float));
    const ByteRange zeros = quantization.vector(QuantizationField::ZeroPoints, sizeof(std::int64_t));
    const std::uint64_t count = scales.size / sizeof(float);
    const std::uint64_t zeroCount = zeros.size / sizeof(std::int64_t);
    const Shape& shape = decoding.shape;

    // Early converters gave a bias the axis of its filter.
    const std::size_t axis = shape.size() == 1 ? 0 : quantization.number<std::uint32_t>(QuantizationField::Axis);
    if ((count > 1 && (axis >= shape.size() || shape[axis] != count)) || (zeroCount > 1 && zeroCount != count))
        throw Error(ErrorKind::Malformed, "The quantization scales do not match the tensor's channels.");
    const std::uint64_t runLength = count == 1 ? elementCount(shape) : rowMajorStrides(shape)[axis];
    decoding.floats =
        scaledInRuns(std::move(decoding.floats), shape, runLength,
                     {addArray(scales, DType::Float32, decoding), addArray(zeros, DType::Int64, decoding)});
    decoding.packing.encoding.insert(0, "scaled-");
}

/// The scales and any zero points are tensors of their own, with one number for each block of a row.
void Weights::scaleBlocks(const Table& blocks, std::span<const std::uint64_t> siblings, Decoding& decoding)
{
    const auto length = blocks.number<std::uint32_t>(BlockwiseField::BlockSize);
    Shape expected = decoding.shape;
    const bool fitsRows = length > 0 && !expected.empty() && expected.back() % length == 0;
    if (fitsRows)
        expected.back() /= length;
    const auto numbersIn = [&](BlockwiseField field) {
        const auto index = blocks.number<std::uint32_t>(field);
        if (index >= siblings.size())
            throw Error(ErrorKind::Malformed, "A weight's scales are a tensor that the model does not have.");
        const Table tensor = m_flat.tableAt(siblings[index]);
        const ElementType type = typeOf(tensor);
        const ByteRange range = valuesOf(tensor);
        const Shape shape = shapeOf(tensor);
        const bool isReal = type.bits == 0 && type.dtype != DType::Unknown && kindOf(type.dtype) != DTypeKind::Complex;
        if (!fitsRows || !isReal || (shape != expected && shape != Shape{elementCount(expected)}) || range.size == 0 ||
            range.size != checkedMultiply(elementCount(expected), sizeOf(type.dtype)))
            throw Error(ErrorKind::Unsupported, "The weight's blocks do not run along its rows, and are not decoded.");
        return addArray(range, type.dtype, decoding);
    };
    const bool hasZeros = blocks.number<std::int32_t>(BlockwiseField::ZeroPoints) >= 0;
    decoding.floats =
        scaledInRuns(std::move(decoding.floats), decoding.shape, length,
                     {numbersIn(BlockwiseField::Scales), hasZeros ? numbersIn(BlockwiseField::ZeroPoints) : Floats()});
    decoding.packing.encoding.insert(0, "blockwise-");
}

bool Weights::haveEqualBytes(const Packing::Array& a, const Packing::Array& b)
{
    if (a.view == b.view)
        return true;
    const Storage& first = m_builder.draft().storage(a.view.storage);
    const Storage& second = m_builder.draft().storage(b.view.storage);
    if (a.view.dtype != b.view.dtype || first.size != second.size || !first.isWhole() || !second.isWhole())
        return false;
    m_compared.spend(first.size);
    return first.bytes->read({0, first.size}) == second.bytes->read({0, second.size});
}

/// Subgraphs share a weight's codes, and each has a copy of its scales.
TensorId Weights::addDecoded(Decoding decoding, std::int32_t axis)
{
    const Packing& packing = decoding.packing;
    const std::tuple key = {packing.codes().storage, decoding.shape, packing.encoding, axis};
    const auto isSame = [&](const Packing::Array& a, const Packing::Array& b) { return haveEqualBytes(a, b); };
    if (const auto known = m_decoded.find(key);
        known != m_decoded.end() &&
        std::ranges::equal(m_builder.draft().tensor(known->second).packing->arrays, packing.arrays, isSame))
        return known->second;

    SharedBytes weights = encodings::bytesOf(std::move(decoding.floats), elementCount(decoding.shape));
    const std::uint64_t size = weights->size();
    const StorageId storage = m_builder.addStorage({std::move(weights), size});
    return m_decoded[key] = m_builder.addTensor({.view = TensorView::rowMajor(storage, DType::Float32, decoding.shape),
                                                 .packing = std::move(decoding.packing)});
}

} // namespace ckpt::tflite

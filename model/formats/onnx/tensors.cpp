#include "model/formats/onnx/tensors.h"

#include "model/encodings/codes.h"
#include "model/io/checked.h"

namespace ckpt::onnx {
namespace {

void requireSound(bool holds, const char* complaint)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, complaint);
}

protobuf::WireType wireTypeOf(DataField field)
{
    if (field == FloatData)
        return protobuf::WireType::Fixed32;
    return field == DoubleData ? protobuf::WireType::Fixed64 : protobuf::WireType::Varint;
}

/// `codes` is a stream of bits with the first element lowest, or has one element to a byte.
encodings::Floats decodedCodes(const ElementType& type, SharedBytes codes, std::uint64_t count, bool isOneToAByte)
{
    std::array<float, 256> levels{};
    for (unsigned code = 0; code < levels.size(); ++code)
        levels[code] = type.decode(code % (1U << type.bits), type.bits);
    if (isOneToAByte)
        return encodings::lookedUp(std::move(codes), levels);
    if (type.bits == 4) {
        encodings::Nibbles meaning;
        std::copy_n(levels.begin(), meaning.levels.size(), meaning.levels.begin());
        return encodings::nibbles(std::move(codes), meaning);
    }
    return encodings::changed(encodings::bitRows(std::move(codes), {type.bits, count}),
                              [levels](float code) { return levels[static_cast<std::size_t>(code)]; });
}

/// The coordinates of row-major positions, one entry after the other.
class Unravelled final : public ByteSource {
public:
    Unravelled(TensorReader positions, const Shape& shape)
        : m_positions(std::move(positions)), m_strides(rowMajorStrides(shape))
    {
    }

    std::uint64_t size() const override { return checkedMultiply(m_positions.elementCount(), entrySize()); }

private:
    std::uint64_t entrySize() const { return m_strides.size() * sizeof(std::uint64_t); }

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        const std::uint64_t first = offset / entrySize();
        std::vector<std::uint64_t> positions((offset + out.size() - 1) / entrySize() + 1 - first);
        m_positions.read(first, std::as_writable_bytes(std::span(positions)));
        std::vector<std::uint64_t> coordinates;
        coordinates.reserve(positions.size() * m_strides.size());
        for (std::uint64_t rest : positions) {
            for (const std::uint64_t stride : m_strides) {
                coordinates.push_back(rest / stride);
                rest %= stride;
            }
        }
        std::ranges::copy(std::as_bytes(std::span(coordinates)).subspan(offset % entrySize(), out.size()), out.begin());
    }

    TensorReader m_positions;
    Strides m_strides;
};

/// The type follows the shape in a record, so damage that spares the type has spared the shape.
TensorId addLostRecord(CheckpointBuilder& builder, Finding cause, const TensorRecord& record, const Shape& shape)
{
    std::optional<Shape> known;
    ignoreDamage([&] {
        requireNoOverflow({.view = TensorView::rowMajor({}, DType::Complex128, shape)});
        known = record.type == 0 ? std::nullopt : std::optional(shape);
    });
    return builder.addLost(std::move(cause), ElementType::numbered(record.type).dtype, known);
}

} // namespace

StorageId TensorMaker::addExternal(const TensorRecord::External& external, std::uint64_t size)
{
    requireSound(!external.location.empty(), "The values are said to be in another file, and none is named.");
    requireSound(external.length == 0 || external.length == size,
                 "The length of the external data does not match the shape.");
    const std::tuple key(external.location, external.offset, size);
    if (const auto known = m_externals.find(key); known != m_externals.end() && size > 0)
        return known->second;
    return m_externals[key] =
               m_sideFiles.add(external.location, m_sideFiles.storageAt(external.location, {external.offset, size}));
}

StorageId TensorMaker::addStorage(const TensorRecord& record, DataField field, std::size_t itemSize,
                                  std::uint64_t count)
{
    const std::uint64_t size = checkedMultiply(count, itemSize);
    if (record.isExternal)
        return addExternal(record.external, size);
    if (!record.data.contains(RawData))
        return m_builder.addStorage(
            storageOf(m_reader.source(), record.itemsOf(field), {wireTypeOf(field), itemSize, count}));
    const ByteRange raw = record.itemsOf(RawData).lastPayload;
    requireSound(raw.size == size, "The number of bytes does not match the shape.");
    return m_builder.addStorage(Storage::at(m_reader.source(), raw));
}

Tensor TensorMaker::describeNarrow(const TensorRecord& record, const ElementType& type)
{
    // An item of int32_data is a byte of packed codes, unless those would cross bytes.
    const bool isOneToAByte = 8 % type.bits != 0 && !record.isExternal && !record.data.contains(RawData);
    const std::uint64_t count = elementCount(record.shape);
    const std::uint64_t size = checkedMultiply(count, sizeof(float));
    const std::uint64_t packedSize = isOneToAByte ? count : checkedAdd(checkedMultiply(count, type.bits), 7) / 8;
    const StorageId codes = addStorage(record, type.field, 1, packedSize);
    SharedBytes values = m_builder.draft().storage(codes).bytes;
    if (values)
        values = encodings::bytesOf(decodedCodes(type, values, count, isOneToAByte), count);
    return {.view = TensorView::rowMajor(m_builder.addStorage({std::move(values), size}), type.dtype, record.shape),
            .packing = Packing{.encoding = std::string(type.encoding),
                               .arrays = {{"", TensorView::rowMajor(codes, DType::UInt8, {packedSize})}}}};
}

Tensor TensorMaker::describe(const TensorRecord& record)
{
    requireSound(record.type != 0, "The tensor has no element type.");
    const ElementType type = ElementType::numbered(record.type);
    if (type.dtype == DType::Unknown || record.isSegment) {
        const StorageId whole = m_builder.addStorage(Storage::at(m_reader.source(), record.range));
        return {.view = {whole, 0, DType::Unknown, record.shape, Strides(record.shape.size())},
                .foreignDType = record.isSegment ? "ONNX segment" : "ONNX type " + std::to_string(record.type)};
    }
    if (type.decode)
        return describeNarrow(record, type);
    const std::size_t itemSize = sizeOf(infoOf(type.dtype).component);
    const std::uint64_t items = checkedMultiply(elementCount(record.shape), sizeOf(type.dtype) / itemSize);
    return {.view = TensorView::rowMajor(addStorage(record, type.field, itemSize, items), type.dtype, record.shape)};
}

TensorId TensorMaker::addDense(const TensorRecord& record)
{
    // Raw values come after all that says how to read them, so they stand whatever follows.
    std::optional<Finding> damage = record.data.contains(RawData) ? std::nullopt : record.damage;
    TensorId id{};
    if (!damage)
        damage = m_reader.damageIn([&] { id = m_builder.addTensor(describe(record)); });
    return damage ? addLostRecord(m_builder, std::move(*damage), record, record.shape) : id;
}

/// Axes × entries. The file has entries × axes, or a row-major position for each entry.
TensorView TensorMaker::coordinatesOf(const TensorRecord& indices, const Shape& shape)
{
    TensorView stored = describe(indices).view;
    requireSound(stored.dtype == DType::Int64 && !shape.empty() && !stored.shape.empty() &&
                     (stored.shape.size() == 1 || stored.shape == Shape{stored.shape.front(), shape.size()}),
                 "The indices of a sparse tensor do not fit its shape.");
    if (stored.shape.size() == 1 && m_builder.draft().storage(stored.storage).isWhole()) {
        const auto coordinates = std::make_shared<Unravelled>(TensorReader(m_builder.draft(), stored), shape);
        stored.storage = m_builder.addStorage({coordinates, coordinates->size()});
    } else if (stored.shape.size() == 1) {
        return stored;
    }
    return TensorView::columnMajor(stored.storage, stored.dtype, {shape.size(), stored.shape.front()});
}

TensorId TensorMaker::addSparse(const TensorRecord& values, const TensorRecord& indices, const Shape& shape)
{
    std::optional<Finding> damage = values.damage ? values.damage : indices.damage;
    TensorId id{};
    const auto add = [&] {
        Tensor tensor = describe(values);
        requireSound(values.shape.size() == 1, "The values of a sparse tensor are not a list.");
        tensor.packing = {};
        tensor.sparsity = Sparsity{.shape = shape};
        tensor.sparsity->indices = {values.shape.front() > 0
                                        ? coordinatesOf(indices, shape)
                                        : TensorView::rowMajor(tensor.view.storage, DType::Int64, {shape.size(), 0})};
        id = m_builder.addTensor(std::move(tensor));
    };
    if (!damage)
        damage = m_reader.damageIn(add);
    return damage ? addLostRecord(m_builder, std::move(*damage), values, shape) : id;
}

} // namespace ckpt::onnx

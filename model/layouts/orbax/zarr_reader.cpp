#include "model/layouts/orbax/zarr_reader.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/compression/decompressed.h"
#include "model/core/text.h"
#include "model/io/checked.h"
#include "model/values/element.h"

#include <algorithm>

namespace ckpt::layouts::orbax {
namespace {

/// Visits the boxes that cover `whole`, in row-major order, with each one's position in their grid.
void forEachBox(const Shape& whole, const Shape& box, const std::function<void(const Shape&)>& visit)
{
    Shape position(whole.size());
    for (bool hasMore = elementCount(whole) > 0; hasMore;) {
        visit(position);
        hasMore = false;
        for (std::size_t axis = whole.size(); !hasMore && axis-- > 0;) {
            hasMore = position[axis] < (whole[axis] - 1) / box[axis];
            position[axis] = hasMore ? position[axis] + 1 : 0;
        }
    }
}

Shape cornerOf(const Shape& position, const Shape& box, Shape origin)
{
    for (std::size_t axis = 0; axis < origin.size(); ++axis)
        origin[axis] = checkedAdd(origin[axis], position[axis] * box[axis]);
    return origin;
}

/// What a chunk has of the array, without its padding.
Shape shapeWithin(const ZarrDescription& array, const Shape& offset)
{
    Shape shape = array.chunkShape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        shape[axis] = std::min(shape[axis], array.shape[axis] - std::min(array.shape[axis], offset[axis]));
    return shape;
}

/// An offset and a size for each chunk of a key, in row-major order.
Bytes readIndex(const ZarrDescription& array, const ByteSource& value, const std::string& name)
{
    const std::uint64_t tableSize =
        checkedMultiply(elementCount(array.keyShape) / elementCount(array.chunkShape), sizeof(ByteRange));
    const std::uint64_t size = tableSize + (array.index->hasChecksum ? sizeof(std::uint32_t) : 0);
    if (size > value.size())
        throw Loss(FindingCode::Truncated, name + " was cut short, and has lost its index.");
    limits::headerBytes.enforce(size);
    Bytes index = value.read({array.index->isAtStart ? 0 : value.size() - size, size});
    if (array.index->hasChecksum && crc32cOf(ByteSpan(index).first(tableSize)) != load<std::uint32_t>(index, tableSize))
        throw Loss(FindingCode::ChecksumMismatch,
                   name + " was cut short or changed: its index fails its CRC-32C checksum.");
    return index;
}

} // namespace

ZarrDescription ZarrReader::describe(const std::string& name)
{
    const std::string oldKey = keyIn(name, ".zarray");
    const bool isOld = m_store.has(oldKey);
    const std::string key = isOld ? oldKey : keyIn(name, "zarr.json");
    const std::optional<Blob> text = m_store.find(key);
    if (!text) {
        throw Loss({FindingCode::MissingShard, "These arrays are missing, or their .zarray or zarr.json is.",
                    "Copy the folder again, with its hidden files: a * in a shell does not match .zarray."});
    }
    try {
        const Json json = parseJson(*text->bytes);
        return isOld ? ZarrDescription::ofVersion2(json) : ZarrDescription::ofVersion3(json);
    } catch (const Error& error) {
        throw Loss(causeOf(error, m_store.nameOf(key)));
    }
}

Storage ZarrReader::storageOf(const ZarrDescription& array, const std::string& key, const std::optional<Blob>& blob)
{
    if (!blob) {
        if (m_storesZeros || !array.fillsWithZeros)
            throw m_store.lackOf(key);
        m_absentChunks.spend(1);
        return {};
    }
    const std::uint64_t size = elementCount(array.chunkShape) * sizeOf(array.dtype);
    const std::uint64_t stored = blob->bytes->size();
    if (stored < (array.compression ? size / limits::expansion.most + 1 : size))
        throw Loss(FindingCode::Truncated,
                   m_store.nameOf(key) + " was cut short: it has " + counted(stored, "byte") + ".");
    if (!array.compression && stored > size)
        throw Loss(FindingCode::Malformed, m_store.nameOf(key) + " is longer than a chunk of its array.");
    return {.bytes = array.compression ? decompressed(*array.compression, blob->bytes, size) : blob->bytes,
            .size = size,
            .extent = blob->extent,
            .byteOrder = array.byteOrder};
}

void ZarrReader::addChunksOfKey(const ZarrDescription& array, const std::string& key, const Shape& origin,
                                std::vector<Chunk>& chunks)
{
    const std::optional<Blob> value = m_store.find(key);
    const Bytes index = value && array.index ? readIndex(array, *value->bytes, m_store.nameOf(key)) : Bytes();
    Cursor places(index);
    forEachBox(array.keyShape, array.chunkShape, [&](const Shape& position) {
        throwIfCancelled(m_builder.stopToken());
        m_chunks.spend(1);
        std::optional<Blob> blob = value;
        if (!index.empty()) {
            const ByteRange range = {places.read<std::uint64_t>(), places.read<std::uint64_t>()};
            const bool isAbsent = range == ByteRange{UINT64_MAX, UINT64_MAX};
            if (!isAbsent && !value->bytes->contains(range))
                throw Loss(FindingCode::BadOffsets, m_store.nameOf(key) + ": Its index places a chunk outside it.");
            blob = isAbsent ? std::nullopt : std::optional(value->part(range));
        }
        Shape offset = cornerOf(position, array.chunkShape, origin);
        if (elementCount(shapeWithin(array, offset)) > 0)
            chunks.push_back({std::move(offset), storageOf(array, key, blob)});
    });
}

std::vector<ZarrReader::Chunk> ZarrReader::locateChunks(const std::string& name, const ZarrDescription& array)
{
    if (!array.obstacle.empty())
        throw Loss(FindingCode::UnsupportedTensor, "Arrays with " + printable(array.obstacle) + " are not decoded.");
    std::vector<Chunk> chunks;
    forEachBox(array.shape, array.keyShape, [&](const Shape& position) {
        addChunksOfKey(array, keyIn(name, array.keyAt(position)),
                       cornerOf(position, array.keyShape, Shape(position.size())), chunks);
    });
    return chunks;
}

TensorId ZarrReader::join(const ZarrDescription& array, std::vector<Chunk> chunks, const Placement& placement)
{
    const auto zerosOf = [&](const Shape& shape) {
        const std::uint64_t size = sizeOf(array.dtype);
        const StorageId zero =
            m_builder.addStorage({.bytes = inMemory(Bytes(size)), .size = size, .placement = placement});
        return TensorView{.storage = zero, .dtype = array.dtype, .shape = shape, .strides = Strides(shape.size())};
    };
    if (std::ranges::none_of(chunks, [](const Chunk& chunk) { return chunk.storage.bytes != nullptr; }))
        return m_builder.addTensor({.view = zerosOf(array.shape)});

    const Strides strides =
        array.isColumnMajor ? columnMajorStrides(array.chunkShape) : rowMajorStrides(array.chunkShape);
    SplitTensor split = {.dtype = array.dtype, .shape = array.shape, .rankCount = 0};
    split.pieces.reserve(chunks.size());
    Budget implied(limits::impliedElements);
    for (Chunk& chunk : chunks) {
        const Shape shape = shapeWithin(array, chunk.offset);
        const bool isStored = chunk.storage.bytes != nullptr;
        implied.spend(isStored ? 0 : elementCount(shape));
        chunk.storage.placement = placement;
        split.pieces.push_back(
            {std::move(chunk.offset),
             isStored ? TensorView{m_builder.addStorage(std::move(chunk.storage)), 0, array.dtype, shape, strides}
                      : zerosOf(shape)});
    }
    return chunks.size() == 1 ? m_builder.addTensor({.view = split.pieces.front().view})
                              : addJoined(m_builder, std::move(split));
}

TensorId ZarrReader::addArray(const std::string& name, const Placement& placement)
{
    std::optional<ZarrDescription> array;
    Finding cause;
    try {
        array = describe(name);
        return join(*array, locateChunks(name, *array), placement);
    } catch (const Error& error) {
        cause = causeOf(error, m_store.nameOf(name));
    }
    return array ? m_builder.addLost(std::move(cause), array->dtype, array->shape, placement)
                 : m_builder.addLost(std::move(cause), DType::Unknown, {}, placement);
}

std::optional<Value> ZarrReader::readScalar(const std::string& name)
{
    std::optional<Value> value;
    ignoreDamage([&] {
        const ZarrDescription array = describe(name);
        if (!array.shape.empty())
            return;
        const Storage storage = locateChunks(name, array).front().storage;
        Bytes bytes = storage.bytes ? storage.bytes->read({0, storage.size}) : Bytes(sizeOf(array.dtype));
        if (array.byteOrder == std::endian::big)
            swapByteOrder(array.dtype, bytes);
        value = elementValue(array.dtype, bytes);
    });
    return value;
}

} // namespace ckpt::layouts::orbax

#include "model/layouts/orbax/zarr_description.h"

#include "model/codecs/numpy/element_type.h"
#include "model/core/limits.h"
#include "model/core/name_table.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::layouts::orbax {
namespace {

constexpr auto compressions =
    nameTable<Compression>({{"zstd", Compression::Zstd}, {"gzip", Compression::Gzip}, {"zlib", Compression::Zlib}});

void requireSense(bool holds)
{
    if (!holds)
        throw Error(ErrorKind::Malformed, "It does not describe an array.");
}

Shape shapeIn(const Json& json)
{
    requireSense(json.is_array() && std::ranges::all_of(json, &Json::is_number_unsigned));
    limits::rank.enforce(json.size());
    return json.get<Shape>();
}

std::string nameIn(const Json& json)
{
    return textIn(json.is_object() ? memberOf(json, "name") : json);
}

const Json& settingOf(const Json& json, const std::string& key)
{
    return memberOf(memberOf(json, "configuration"), key);
}

/// A complex number is a list of its parts.
bool isZero(const Json& fill)
{
    if (fill.is_array())
        return std::ranges::all_of(fill, isZero);
    return fill == false || (fill.is_number() && fill == 0);
}

void setDType(ZarrDescription& array, const std::string& name)
{
    const std::optional<numpy::ElementType> type = numpy::ElementType::parse(name);
    array.dtype = type ? type->dtype : dtypeNamed(name).value_or(DType::Unknown);
    array.byteOrder = type ? type->byteOrder : std::endian::little;
    if (array.dtype == DType::Unknown)
        array.obstacle = name.empty() ? "a type with fields" : "the type " + name;
}

void addCompression(ZarrDescription& array, const std::string& name)
{
    const bool isSecond = array.compression.has_value();
    array.compression = compressions.meaningOf(name);
    if (isSecond || !array.compression)
        array.obstacle = "the codec " + name;
}

void readCodecs(ZarrDescription& array, const Json& codecs)
{
    requireSense(codecs.is_array());
    for (const Json& codec : codecs) {
        if (nameIn(codec) == "bytes")
            array.byteOrder = settingOf(codec, "endian") == "big" ? std::endian::big : std::endian::little;
        else
            addCompression(array, nameIn(codec));
    }
}

void readIndexedCodec(ZarrDescription& array, const Json& codec)
{
    array.chunkShape = shapeIn(settingOf(codec, "chunk_shape"));
    array.index = {.isAtStart = settingOf(codec, "index_location") == "start"};
    readCodecs(array, settingOf(codec, "codecs"));
    for (const Json& step : settingOf(codec, "index_codecs")) {
        if (nameIn(step) == "crc32c")
            array.index->hasChecksum = true;
        else if (nameIn(step) != "bytes" || settingOf(step, "endian") == "big")
            array.obstacle = "an index with the codec " + nameIn(step);
    }
}

void requireGrid(const ZarrDescription& array)
{
    requireSense(array.keyShape.size() == array.shape.size() && array.chunkShape.size() == array.shape.size());
    requireSense(array.separator == "." || array.separator == "/");
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis)
        requireSense(array.keyShape[axis] > 0 && array.chunkShape[axis] > 0 &&
                     array.keyShape[axis] % array.chunkShape[axis] == 0);
    requireNoOverflow({.view = TensorView::rowMajor({}, array.dtype, array.shape)});
    requireNoOverflow({.view = TensorView::rowMajor({}, array.dtype, array.keyShape)});
}

} // namespace

ZarrDescription ZarrDescription::ofVersion2(const Json& json)
{
    ZarrDescription array = {.shape = shapeIn(memberOf(json, "shape")),
                             .keyShape = shapeIn(memberOf(json, "chunks")),
                             .isColumnMajor = memberOf(json, "order") == "F",
                             .fillsWithZeros = isZero(memberOf(json, "fill_value"))};
    requireSense(json.contains("dtype") && json.contains("compressor") &&
                 (array.isColumnMajor || memberOf(json, "order") == "C"));
    array.chunkShape = array.keyShape;
    setDType(array, textIn(memberOf(json, "dtype")));
    if (const Json& compressor = memberOf(json, "compressor"); !compressor.is_null())
        addCompression(array, textIn(memberOf(compressor, "id")));
    if (!memberOf(json, "filters").empty())
        array.obstacle = "filters";
    if (const Json& separator = memberOf(json, "dimension_separator"); !separator.is_null())
        array.separator = textIn(separator);
    requireGrid(array);
    return array;
}

ZarrDescription ZarrDescription::ofVersion3(const Json& json)
{
    const Json& encoding = memberOf(json, "chunk_key_encoding");
    const bool hasOldKeys = nameIn(encoding) == "v2";
    ZarrDescription array = {.shape = shapeIn(memberOf(json, "shape")),
                             .keyShape = shapeIn(settingOf(memberOf(json, "chunk_grid"), "chunk_shape")),
                             .fillsWithZeros = isZero(memberOf(json, "fill_value")),
                             .keyStart = hasOldKeys ? "" : "c",
                             .separator = hasOldKeys ? "." : "/"};
    requireSense(json.contains("data_type"));
    array.chunkShape = array.keyShape;
    setDType(array, nameIn(memberOf(json, "data_type")));
    const Json& codecs = memberOf(json, "codecs");
    if (codecs.is_array() && codecs.size() == 1 && nameIn(codecs.front()) == "sharding_indexed")
        readIndexedCodec(array, codecs.front());
    else
        readCodecs(array, codecs);
    if (const Json& separator = settingOf(encoding, "separator"); !separator.is_null())
        array.separator = textIn(separator);
    requireGrid(array);
    return array;
}

std::string ZarrDescription::keyAt(const Shape& position) const
{
    std::string key = keyStart;
    for (const std::uint64_t number : position)
        key.append(key.empty() ? "" : separator).append(std::to_string(number));
    return key.empty() ? "0" : key;
}

} // namespace ckpt::layouts::orbax

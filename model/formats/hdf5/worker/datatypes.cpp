#include "model/formats/hdf5/worker/datatypes.h"

#include "model/core/limits.h"
#include "model/core/words.h"
#include "model/io/checked.h"
#include "model/values/element.h"

#include <algorithm>
#include <array>

namespace ckpt::hdf5 {
namespace {

struct FloatLayout {
    DType dtype;
    std::size_t exponentBits;
    std::size_t mantissaBits;

    std::size_t signBit() const { return exponentBits + mantissaBits; }
    std::size_t bias() const { return (std::size_t{1} << (exponentBits - 1)) - 1; }
};

constexpr auto floatLayouts = std::to_array<FloatLayout>(
    {{DType::Float16, 5, 10}, {DType::BFloat16, 8, 7}, {DType::Float32, 8, 23}, {DType::Float64, 11, 52}});

std::string memberName(hid_t type, unsigned index)
{
    char* const name = H5Tget_member_name(type, index);
    if (!name)
        throwLibraryError();
    std::string copy = name;
    H5free_memory(name);
    return copy;
}

bool fillsItsBytes(hid_t type)
{
    return H5Tget_precision(type) == 8 * H5Tget_size(type) && H5Tget_offset(type) == 0 &&
           H5Tget_order(type) != H5T_ORDER_VAX;
}

DType integerDType(hid_t type, DTypeKind kind)
{
    for (const DTypeInfo& info : knownDTypes()) {
        if (info.kind == kind && info.size == H5Tget_size(type) && fillsItsBytes(type))
            return info.dtype;
    }
    return DType::Unknown;
}

DType floatDType(hid_t type)
{
    std::array<std::size_t, 5> found = {}; // Sign; exponent and its size; mantissa and its size.
    check(H5Tget_fields(type, found.data(), &found[1], &found[2], &found[3], &found[4]));
    for (const FloatLayout& layout : floatLayouts) {
        const std::array<std::size_t, 5> wanted = {layout.signBit(), layout.mantissaBits, layout.exponentBits, 0,
                                                   layout.mantissaBits};
        if (found == wanted && H5Tget_ebias(type) == layout.bias() && H5Tget_size(type) == sizeOf(layout.dtype) &&
            fillsItsBytes(type))
            return layout.dtype;
    }
    return DType::Unknown;
}

DType dtypeOf(hid_t type);

/// HDF5 1 has no complex type, so each language spells a record of two parts in its own way.
DType complexDType(hid_t type)
{
    if (H5Tget_nmembers(type) != 2 ||
        !isAmong(memberName(type, 0) + " " + memberName(type, 1), {"r i", "re im", "re_ im_", "real imag"}))
        return DType::Unknown;
    const Id real(H5Tget_member_type(type, 0));
    const Id imaginary(H5Tget_member_type(type, 1));
    if (H5Tequal(real, imaginary) <= 0 || H5Tget_member_offset(type, 0) != 0 ||
        H5Tget_member_offset(type, 1) != H5Tget_size(real))
        return DType::Unknown;
    const DType part = dtypeOf(real);
    for (const DTypeInfo& info : knownDTypes()) {
        if (info.kind == DTypeKind::Complex && info.component == part && info.size == H5Tget_size(type))
            return info.dtype;
    }
    return DType::Unknown;
}

DType dtypeOf(hid_t type)
{
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        return integerDType(type, H5Tget_sign(type) == H5T_SGN_2 ? DTypeKind::Signed : DTypeKind::Unsigned);
    case H5T_BITFIELD: return H5Tget_size(type) == 1 ? DType::Bool : integerDType(type, DTypeKind::Unsigned);
    case H5T_FLOAT: return floatDType(type);
    case H5T_COMPOUND: return complexDType(type);
    case H5T_ENUM:
        if (H5Tget_size(type) == 1 && H5Tget_nmembers(type) == 2 && memberName(type, 0) == "FALSE")
            return DType::Bool;
        return dtypeOf(Id(H5Tget_super(type)));
    default: return DType::Unknown;
    }
}

std::string classNameOf(hid_t type)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"int", "float", "time", "string", "bitfield", "opaque", "compound", "reference", "enum", "vlen", "array"});
    const auto typeClass = static_cast<std::size_t>(check(H5Tget_class(type)));
    const std::string name(typeClass < names.size() ? names.at(typeClass) : "unknown");
    return typeClass <= H5T_FLOAT ? name + std::to_string(H5Tget_precision(type)) : name;
}

/// Turns elements in memory into data, within one budget for all that they nest.
class ElementDecoder {
public:
    Datum decodeArray(hid_t type, const std::byte* elements, std::uint64_t count)
    {
        Datum array = {.kind = Datum::Kind::Array};
        const std::size_t size = H5Tget_size(type);
        for (std::uint64_t i = 0; i < count; ++i)
            array.items.push_back(decodeOne(type, elements + i * size));
        return array;
    }

    Datum decodeOne(hid_t type, const std::byte* element)
    {
        const NestingGuard guard(m_depth);
        requireFew(++m_count);
        noteProgress();
        const ByteSpan bytes(element, H5Tget_size(type));
        if (const DType dtype = dtypeOf(type); dtype != DType::Unknown && kindOf(dtype) != DTypeKind::Complex)
            return {.value = elementValue(dtype, bytes)};

        switch (H5Tget_class(type)) {
        case H5T_STRING: return {.value = Value::ofText(textOf(type, bytes))};
        case H5T_COMPOUND: return decodeRecord(type, element);
        case H5T_ARRAY: {
            const Id item(H5Tget_super(type));
            return decodeArray(item, element, bytes.size() / std::max<std::size_t>(H5Tget_size(item), 1));
        }
        case H5T_VLEN: {
            const auto list = load<hvl_t>(bytes);
            return decodeArray(Id(H5Tget_super(type)), static_cast<const std::byte*>(list.p), list.len);
        }
        default: break;
        }
        if (H5Tequal(type, H5T_STD_REF_OBJ) > 0)
            return {.kind = Datum::Kind::Reference, .target = load<hobj_ref_t>(bytes)};
        return {.kind = Datum::Kind::Opaque, .value = Value::ofText(std::string(asText(bytes)))};
    }

    static void requireFew(std::uint64_t count, std::uint64_t most = mostDecodedElements)
    {
        if (count > most)
            throw Error(ErrorKind::Unsupported, "There are too many elements to show as plain values.");
    }

private:
    static std::string textOf(hid_t type, ByteSpan bytes)
    {
        if (H5Tis_variable_str(type) <= 0)
            return std::string(asText(bytes).substr(0, asText(bytes).find('\0')));
        const auto* const text = std::bit_cast<const char*>(load<std::uintptr_t>(bytes));
        return text ? text : "";
    }

    Datum decodeRecord(hid_t type, const std::byte* element)
    {
        Datum record = {.kind = Datum::Kind::Record};
        const auto count = static_cast<unsigned>(check(H5Tget_nmembers(type)));
        for (unsigned i = 0; i < count; ++i) {
            record.items.push_back(decodeOne(Id(H5Tget_member_type(type, i)), element + H5Tget_member_offset(type, i)));
            record.items.back().name = memberName(type, i);
        }
        return record;
    }

    std::size_t m_depth = 0;
    std::uint64_t m_count = 0;
};

Id floatTypeOf(DType dtype)
{
    const FloatLayout& layout = *std::ranges::find(floatLayouts, dtype, &FloatLayout::dtype);
    Id type(H5Tcopy(H5T_IEEE_F64LE));
    check(H5Tset_fields(type, layout.signBit(), layout.mantissaBits, layout.exponentBits, 0, layout.mantissaBits));
    check(H5Tset_precision(type, 8 * sizeOf(dtype)));
    check(H5Tset_size(type, sizeOf(dtype)));
    check(H5Tset_ebias(type, layout.bias()));
    return type;
}

} // namespace

void describeType(hid_t type, Dataset& dataset)
{
    dataset.dtype = dtypeOf(type);
    dataset.typeClass = classNameOf(type);
    dataset.elementSize = H5Tget_size(type);
    dataset.isBigEndian = dataset.dtype != DType::Unknown && H5Tget_order(type) == H5T_ORDER_BE;
    H5O_info_t info = {};
    if (H5Tcommitted(type) > 0 && H5Oget_info2(type, &info, H5O_INFO_BASIC) >= 0)
        dataset.typeAddress = info.addr;
}

Id typeOf(DType dtype)
{
    if (kindOf(dtype) == DTypeKind::Float)
        return floatTypeOf(dtype);
    if (kindOf(dtype) == DTypeKind::Complex) {
        const Id part = typeOf(infoOf(dtype).component);
        Id pair(H5Tcreate(H5T_COMPOUND, sizeOf(dtype)));
        check(H5Tinsert(pair, "r", 0, part));
        check(H5Tinsert(pair, "i", sizeOf(dtype) / 2, part));
        return pair;
    }
    if (dtype == DType::Bool) {
        constexpr std::int8_t no = 0;
        constexpr std::int8_t yes = 1;
        Id truth(H5Tenum_create(H5T_STD_I8LE));
        check(H5Tenum_insert(truth, "FALSE", &no));
        check(H5Tenum_insert(truth, "TRUE", &yes));
        return truth;
    }
    Id integer(H5Tcopy(kindOf(dtype) == DTypeKind::Signed ? H5T_STD_I64LE : H5T_STD_U64LE));
    check(H5Tset_size(integer, sizeOf(dtype)));
    return integer;
}

Datum decode(hid_t type, hid_t space, const ReadElements& read)
{
    const H5S_class_t spaceClass = check(H5Sget_simple_extent_type(space));
    const std::uint64_t count = spaceClass == H5S_NULL ? 0 : elementCount(shapeOf(space));
    if (count == 0)
        return {.kind = Datum::Kind::Array};
    ElementDecoder::requireFew(count);

    const Id memoryType(H5Tget_native_type(type, H5T_DIR_ASCEND));
    const std::uint64_t size = checkedMultiply(count, H5Tget_size(memoryType));
    ElementDecoder::requireFew(size, mostDecodedBytes);
    Bytes elements(size);
    check(read(memoryType, elements.data()));
    ElementDecoder decoder;
    Datum datum = spaceClass == H5S_SCALAR ? decoder.decodeOne(memoryType, elements.data())
                                           : decoder.decodeArray(memoryType, elements.data(), count);
    datum.shape = shapeOf(space);
    H5Dvlen_reclaim(memoryType, space, H5P_DEFAULT, elements.data());
    return datum;
}

} // namespace ckpt::hdf5

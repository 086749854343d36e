#pragma once

#include "model/core/dtype.h"
#include "model/core/name_table.h"

namespace ckpt::safetensors {

inline constexpr auto dtypeCodes = nameTable<DType>({
    {"BOOL", DType::Bool},
    {"I8", DType::Int8},
    {"I16", DType::Int16},
    {"I32", DType::Int32},
    {"I64", DType::Int64},
    {"U8", DType::UInt8},
    {"U16", DType::UInt16},
    {"U32", DType::UInt32},
    {"U64", DType::UInt64},
    {"F8_E4M3", DType::Float8E4M3Fn},
    {"F8_E4M3FNUZ", DType::Float8E4M3Fnuz},
    {"F8_E5M2", DType::Float8E5M2},
    {"F8_E5M2FNUZ", DType::Float8E5M2Fnuz},
    {"F8_E8M0", DType::Float8E8M0Fnu},
    {"F16", DType::Float16},
    {"BF16", DType::BFloat16},
    {"F32", DType::Float32},
    {"F64", DType::Float64},
    {"C64", DType::Complex64},
});

/// The bits of an element, for the types that are packed and not decoded here.
inline constexpr auto packedDTypeCodes = nameTable<std::uint64_t>({{"F4", 4}, {"F6_E2M3", 6}, {"F6_E3M2", 6}});

} // namespace ckpt::safetensors

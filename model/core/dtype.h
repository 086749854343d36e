#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ckpt {

enum class DType : std::uint8_t {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float8E4M3Fn,
    Float8E4M3Fnuz,
    Float8E5M2,
    Float8E5M2Fnuz,
    Float8E8M0Fnu,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Complex32,
    Complex64,
    Complex128,
    QInt8,
    QUInt8,
    QInt32,
    Unknown, ///< One that we do not decode, or that damage took. Its elements count as single bytes.
};

/// The last value, so that a message from another process with a larger one is refused.
constexpr DType lastOf(DType /*tag*/)
{
    return DType::Unknown;
}

enum class DTypeKind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex, Quantized, Unknown };

struct DTypeInfo {
    DType dtype;
    std::string_view name;      ///< PyTorch's: "float32".
    std::string_view shortName; ///< For a narrow column: "f32".
    DTypeKind kind;
    std::size_t size;
    DType component; ///< What it is made of: the parts of a complex number, the integer of a quantized one, or itself.
};

const DTypeInfo& infoOf(DType dtype);

/// Every dtype but `Unknown`.
std::span<const DTypeInfo> knownDTypes();

std::optional<DType> dtypeNamed(std::string_view name);

inline std::size_t sizeOf(DType dtype)
{
    return infoOf(dtype).size;
}

inline std::string_view nameOf(DType dtype)
{
    return infoOf(dtype).name;
}

inline DTypeKind kindOf(DType dtype)
{
    return infoOf(dtype).kind;
}

/// Booleans included.
bool isInteger(DType dtype);

} // namespace ckpt

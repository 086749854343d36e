#pragma once

#include "model/codecs/protobuf/repeated.h"

#include <map>

namespace ckpt::onnx {

/// The numbers of a TensorProto's fields that can hold its values.
enum DataField : std::uint8_t {
    FloatData = 4,
    Int32Data = 5,
    StringData = 6,
    Int64Data = 7,
    RawData = 9,
    DoubleData = 10,
    UInt64Data = 11,
};

/// One of `TensorProto.DataType`.
struct ElementType {
    DType dtype = DType::Unknown; ///< Float32 for one that is narrower than a byte.
    DataField field = RawData;    ///< Which holds the values if they are not raw.

    // For one that is narrower than a byte.
    std::string_view encoding{};
    unsigned bits = 0;
    float (*decode)(unsigned code, unsigned bits) = nullptr;

    static ElementType numbered(std::uint64_t number);
};

/// A TensorProto, with the places of its values.
struct TensorRecord {
    struct External {
        std::string location{};
        std::uint64_t offset = 0;
        std::uint64_t length = 0; ///< 0 if it is not stated.
    };

    ByteRange range{};
    std::string name{};
    Shape shape{};
    std::uint64_t type = 0;
    std::map<std::uint32_t, protobuf::Repeated> data{};
    External external{};
    bool isExternal = false;
    bool isSegment = false;
    std::optional<Finding> damage{}; ///< The rest is then what came before it.

    static TensorRecord parse(const protobuf::Field& field);

    bool holdsText() const { return ElementType::numbered(type).field == StringData; }
    protobuf::Repeated itemsOf(DataField field) const;
};

} // namespace ckpt::onnx

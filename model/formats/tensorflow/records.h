#pragma once

#include "model/codecs/protobuf/repeated.h"

#include <map>

/// The messages that checkpoints and graphs have in common.
namespace ckpt::tensorflow {

/// The numbers of a TensorProto's fields that can hold its values.
enum ValueField : std::uint8_t {
    Content = 4,
    Floats = 5,
    Doubles = 6,
    Ints = 7,
    Strings = 8,
    Complex64s = 9,
    Int64s = 10,
    Bools = 11,
    Complex128s = 12,
    Halves = 13,
    Handles = 14,
    Variants = 15,
    UInt32s = 16,
    UInt64s = 17,
    Float8s = 18,
};

/// One of `DataType`.
struct ElementType {
    DType dtype = DType::Unknown;
    ValueField field = Content; ///< Which holds the values if they are not raw.
    std::string name{};         ///< Where there is no dtype.

    static ElementType numbered(std::uint64_t number);

    /// Text, or the state of an object such as an iterator. These are shown as plain values.
    bool isNumeric() const { return field != Strings && field != Handles && field != Variants; }

    protobuf::Elements elements(std::uint64_t count) const;

    /// A tensor that fills `storage`.
    Tensor tensorOn(StorageId storage, const Shape& shape, std::uint64_t byteOffset = 0) const;
};

/// Of a TensorShapeProto.
Shape shapeOf(const protobuf::Message& shape);

/// A TensorSliceProto: a box within a tensor.
struct Slice {
    static constexpr std::int64_t wholeAxis = -1;

    Shape start{};
    std::vector<std::int64_t> lengths{};

    static Slice parse(const protobuf::Message& slice);
    Shape shapeWithin(const Shape& whole) const;
};

/// A TensorProto, with the places of its values.
struct TensorRecord {
    std::optional<ElementType> type{};
    std::optional<Shape> shape{};
    std::map<std::uint32_t, protobuf::Repeated> values{};
    std::optional<Finding> damage{}; ///< The rest is then what came before it.

    static TensorRecord parse(const protobuf::Field& field);
    protobuf::Repeated itemsOf(ValueField field) const;
};

} // namespace ckpt::tensorflow

#pragma once

#include "model/codecs/protobuf/message.h"
#include "model/core/storage.h"
#include "model/core/value.h"

#include <functional>

namespace ckpt::protobuf {

/// Where the items of a repeated field lie. Numbers may have a tag each, or be packed in any number of runs.
struct Repeated {
    std::uint32_t number = 0;
    ByteRange span{}; ///< From the first tag to the last item. Other fields may lie between.
    ByteRange lastPayload{};
    std::uint64_t tags = 0;
    std::uint64_t payloadBytes = 0;

    void add(const Field& field);
};

/// The array that a repeated field of numbers should hold.
struct Elements {
    WireType type = WireType::Varint; ///< Of one item.
    std::size_t size = 1;             ///< Of each in the array, up to 16. A varint keeps its low bytes.
    std::uint64_t count = 0;
    bool lastRepeats = false; ///< Whether the last item stands for any that are left out, as in TensorFlow.

    /// Whether the field is the array itself, so that it needs no decoding.
    bool lieVerbatimIn(const Repeated& field) const;
};

/// The array, which is decoded when it is read. Only then do varints show that there are too many or too few.
Storage storageOf(const SharedBytes& source, const Repeated& field, const Elements& elements);

/// This reads any packed items, so it is for a short field.
std::uint64_t varintCountOf(Reader& reader, const Repeated& field);

/// The integers of a short field, appended to `counts`. None may be negative.
void appendCounts(const Field& field, Shape& counts);

/// An array of text as one flat list, or as its one text if it has no axes. One that is too large to show is described.
Value textsOf(Reader& reader, const Repeated& field, const Shape& shape);

/// The same for texts that come from `read`, which is called only if they are shown.
Value textsOf(const Shape& shape, std::uint64_t bytes, const std::function<std::vector<Value>()>& read);

} // namespace ckpt::protobuf

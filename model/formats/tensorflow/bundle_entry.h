#pragma once

#include "model/formats/tensorflow/records.h"

namespace ckpt::tensorflow {

/// A BundleEntryProto. One that has slices has no bytes, and each slice is an entry of its own.
struct BundleEntry {
    ElementType type{};
    Shape shape{};
    std::uint64_t shard = 0;
    ByteRange range{};
    std::uint32_t checksum = 0;
    std::vector<Slice> slices{};

    static BundleEntry parse(const protobuf::Message& message, Budget& pieces);
};

/// These sort before all names.
inline bool isKeyOfSlice(std::string_view key)
{
    return key.starts_with('\0');
}

std::string keyOfSlice(std::string_view name, const Slice& slice);

/// Where the letters of an entry of text begin in its bytes. Throws unless they fit it and pass its checksum.
std::uint64_t checkTexts(const BundleEntry& entry, const ByteSource& bytes, const std::stop_token& stop);

/// For an entry that has passed that.
Value textsOf(const BundleEntry& entry, const ByteSource& bytes, std::uint64_t lettersStart);

} // namespace ckpt::tensorflow

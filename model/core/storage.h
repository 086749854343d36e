#pragma once

#include "model/core/crc_kind.h"
#include "model/core/tensor.h"
#include "model/io/byte_source.h"

namespace ckpt {

/// A run of saved bytes with an identity. Tied tensors, and views of one buffer, share a storage.
struct Storage {
    /// Decompressed. Null where the file has no values; shorter than `size` where it was cut.
    SharedBytes bytes{};
    std::uint64_t size = 0; ///< In bytes, as the file declares it.
    std::optional<Extent> extent{};
    std::endian byteOrder = std::endian::little;
    Placement placement{};
    std::optional<std::uint32_t> crc32{}; ///< Of all of `bytes`. The scan checks it, so that opening stays quick.
    CrcKind crcKind = CrcKind::Zip;

    /// The common case: values that lie as they are in the checkpoint's first file.
    static Storage at(const SharedBytes& file, ByteRange range, Placement placement = {});

    bool isWhole() const { return bytes && bytes->size() >= size; }
};

} // namespace ckpt

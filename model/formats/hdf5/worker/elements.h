#pragma once

#include "model/formats/hdf5/worker/library.h"

#include <list>

namespace ckpt::hdf5 {

Datum decodeDataset(hid_t file, Address address);

/// Reads ranges of datasets' bytes. It keeps the last few open, because each holds the chunks that the next range
/// needs.
class RangeReader {
public:
    Bytes read(hid_t file, Address address, ByteRange range);

private:
    struct OpenDataset {
        Address address;
        Id id;
        Id type;
        Shape shape;
        std::uint64_t cacheSize;
    };

    const OpenDataset& open(hid_t file, Address address);
    static void readRange(const OpenDataset& dataset, std::uint64_t first, std::span<std::byte> out);

    std::list<OpenDataset> m_recent;
};

} // namespace ckpt::hdf5

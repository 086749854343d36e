#pragma once

#include "model/formats/hdf5/worker/chunks.h"

#include <list>

namespace ckpt::hdf5 {

Datum decodeDataset(hid_t file, Address address);

/// A dataset that is open for reading ranges of its elements.
///
/// Row-major order crosses every chunk of a slab once for each row, and a slab can be larger than any cache. So reading
/// in order goes through a band of as many rows as there is room for, which decompresses each chunk once.
class OpenDataset {
public:
    OpenDataset(hid_t file, Address address, ChunkGrid grid);

    Address address() const { return m_address; }

    /// The most memory that its cache and its band can take.
    std::uint64_t footprint() const;

    Bytes read(ByteRange range);

private:
    void readElements(std::uint64_t first, std::span<std::byte> out);
    void loadBand(std::uint64_t first);
    void readBox(const Box& box, const Box& whole, std::byte* out) const;

    Address m_address;
    ChunkGrid m_grid;
    Id m_id;
    Id m_type;
    Bytes m_band;
    std::uint64_t m_bandFirst = 0;
    std::uint64_t m_bandEnd = 0;
    std::optional<std::uint64_t> m_lastEnd; ///< The element after the last that was read.
};

/// Keeps the last few datasets open, because each holds what its next range needs.
class RecentDatasets {
public:
    OpenDataset& open(hid_t file, Address address);

private:
    std::list<OpenDataset> m_recent;
};

} // namespace ckpt::hdf5

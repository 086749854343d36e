#include "model/formats/hdf5/worker/elements.h"

#include "model/formats/hdf5/worker/stored.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

constexpr std::uint64_t largestCache = 96 * mebibyte;
constexpr std::uint64_t largestBand = 320 * mebibyte;
constexpr std::uint64_t mostMemory = 640 * mebibyte;
constexpr std::size_t mostOpenDatasets = 64;
constexpr std::size_t cacheSlots = 10'007; // The library asks for a prime.

std::uint64_t cacheSizeFor(const ChunkGrid& grid)
{
    return std::max(grid.chunkSize(), std::min(grid.slabSize(), largestCache));
}

/// A slab of one chunk is served as well by the cache.
std::uint64_t bandSizeFor(const ChunkGrid& grid)
{
    return grid.slabSize() > grid.chunkSize() ? std::min(grid.slabSize(), largestBand) : 0;
}

Id openWithCache(hid_t file, Address address, std::uint64_t cacheSize)
{
    const Id access(H5Pcreate(H5P_DATASET_ACCESS));
    // Plain least-recently-used. Told to spare chunks that were read in part, the library overruns the cache's size.
    check(H5Pset_chunk_cache(access, cacheSlots, cacheSize, 0.0));
    const hobj_ref_t reference = address; // The one way to open by address that takes access properties.
    return Id(H5Rdereference2(file, access, H5R_OBJECT, &reference));
}

void select(hid_t space, const Shape& start, const Shape& size)
{
    const std::vector<hsize_t> starts(start.begin(), start.end());
    const std::vector<hsize_t> counts(size.begin(), size.end());
    if (!size.empty())
        check(H5Sselect_hyperslab(space, H5S_SELECT_SET, starts.data(), nullptr, counts.data(), nullptr));
}

Id openOwnValues(hid_t file, Address address)
{
    Id dataset(H5Oopen_by_addr(file, address));
    const Id creation(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        throw Error(ErrorKind::Unsupported, "The values are in another file.");
    return dataset;
}

} // namespace

Datum decodeDataset(hid_t file, Address address)
{
    const Id dataset = openOwnValues(file, address);
    const Id type(H5Dget_type(dataset));
    const Id space(H5Dget_space(dataset));
    const auto read = [&](hid_t as, void* out) { return H5Dread(dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, out); };
    Datum datum = decode(type, space, read);
    datum.stored = store({}, type, space, read);
    return datum;
}

OpenDataset::OpenDataset(hid_t file, Address address, ChunkGrid grid)
    : m_address(address),
      m_grid(std::move(grid)),
      m_id(openWithCache(file, address, cacheSizeFor(m_grid))),
      m_type(H5Dget_type(m_id))
{
}

std::uint64_t OpenDataset::footprint() const
{
    // The library inflates into a buffer that it doubles until the chunk fits, and caches all of that buffer.
    return 2 * cacheSizeFor(m_grid) + bandSizeFor(m_grid);
}

/// `out` is the memory of `whole`, of which `box` is a part.
void OpenDataset::readBox(const Box& box, const Box& whole, std::byte* out) const
{
    if (const auto parts = m_grid.split(box)) {
        readBox(parts->first, whole, out);
        readBox(parts->second, whole, out);
        return;
    }
    Shape inWhole = box.start;
    std::ranges::transform(box.start, whole.start, inWhole.begin(), std::minus());
    const Id from(H5Dget_space(m_id));
    const Id to = spaceOf(whole.size);
    select(from, box.start, box.size);
    select(to, inWhole, box.size);
    check(H5Dread(m_id, m_type, to, from, H5P_DEFAULT, out));
    noteProgress();
}

void OpenDataset::loadBand(std::uint64_t first)
{
    const Box box = m_grid.bandAround(first, bandSizeFor(m_grid) / m_grid.elementSize());
    m_bandEnd = m_bandFirst = m_grid.positionOf(box.start); // Empty, should the read fail.
    m_band.reserve(bandSizeFor(m_grid));
    m_band.resize(elementCount(box.size) * m_grid.elementSize());
    readBox(box, box, m_band.data());
    m_bandEnd += elementCount(box.size);
}

void OpenDataset::readElements(std::uint64_t first, std::span<std::byte> out)
{
    const std::uint64_t size = m_grid.elementSize();
    const auto isInBand = [&] { return first >= m_bandFirst && first < m_bandEnd; };
    const bool wantsBand = first == m_lastEnd && bandSizeFor(m_grid) >= size;
    while (!out.empty()) {
        if (wantsBand && !isInBand())
            loadBand(first);
        std::uint64_t count = out.size() / size;
        if (isInBand()) {
            count = std::min(count, m_bandEnd - first);
            std::memcpy(out.data(), &m_band[(first - m_bandFirst) * size], count * size);
        } else {
            const Box box = m_grid.runAt(first, count);
            readBox(box, box, out.data());
            count = elementCount(box.size);
        }
        first += count;
        out = out.subspan(count * size);
    }
    m_lastEnd = first;
}

Bytes OpenDataset::read(ByteRange range)
{
    const std::uint64_t size = m_grid.elementSize();
    const std::uint64_t lead = range.offset % size;
    Bytes bytes((lead + range.size + size - 1) / size * size);
    readElements(range.offset / size, bytes);
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(lead));
    bytes.resize(range.size);
    return bytes;
}

OpenDataset& RecentDatasets::open(hid_t file, Address address)
{
    if (const auto known = std::ranges::find(m_recent, address, &OpenDataset::address); known != m_recent.end()) {
        m_recent.splice(m_recent.begin(), m_recent, known);
        return m_recent.front();
    }

    // The first open handle fixes the size of the cache, so this one is closed before the dataset is opened to read.
    ChunkGrid grid(openOwnValues(file, address));
    OpenDataset& opened = m_recent.emplace_front(file, address, std::move(grid));

    std::uint64_t total = 0;
    std::size_t count = 0;
    m_recent.remove_if([&](const OpenDataset& each) {
        total += each.footprint();
        ++count;
        return count > 1 && (count > mostOpenDatasets || total > mostMemory);
    });
    return opened;
}

} // namespace ckpt::hdf5

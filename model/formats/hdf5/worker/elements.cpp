#include "model/formats/hdf5/worker/elements.h"

#include "model/formats/hdf5/worker/datatypes.h"
#include "model/formats/hdf5/worker/objects.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

constexpr std::uint64_t cacheBudget = 384 * mebibyte;
constexpr std::size_t mostOpenDatasets = 64;
constexpr std::size_t cacheSlots = 10'007; // The library asks for a prime.

/// Reading in row-major order comes back to every chunk of a slab until the slab is done.
std::uint64_t cacheSizeFor(const Shape& shape, const Shape& chunk, std::uint64_t elementSize)
{
    if (chunk.empty() || chunk.size() != shape.size() || elementCount(chunk) == 0)
        return 0;
    const std::uint64_t chunkSize = checkedMultiply(elementCount(chunk), elementSize);
    std::uint64_t slabSize = chunkSize;
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
        slabSize = checkedMultiply(slabSize, shape[axis] / chunk[axis] + (shape[axis] % chunk[axis] == 0 ? 0 : 1));
    return std::max(chunkSize, std::min(slabSize, cacheBudget));
}

void requireOwnStorage(hid_t creation)
{
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        throw Error(ErrorKind::Unsupported, "The values are in another file.");
}

} // namespace

Datum decodeDataset(hid_t file, Address address)
{
    const Id dataset(H5Oopen_by_addr(file, address));
    requireOwnStorage(Id(H5Dget_create_plist(dataset)));
    return decode(Id(H5Dget_type(dataset)), Id(H5Dget_space(dataset)),
                  [&](hid_t type, void* out) { return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out); });
}

const RangeReader::OpenDataset& RangeReader::open(hid_t file, Address address)
{
    if (const auto known = std::ranges::find(m_recent, address, &OpenDataset::address); known != m_recent.end()) {
        m_recent.splice(m_recent.begin(), m_recent, known);
        return m_recent.front();
    }

    Shape shape;
    std::uint64_t cacheSize = 0;
    { // The cache is sized by whoever opens the dataset first, so this look must be over before the real opening.
        const Id dataset(H5Oopen_by_addr(file, address));
        const Id creation(H5Dget_create_plist(dataset));
        requireOwnStorage(creation);
        shape = shapeOf(Id(H5Dget_space(dataset)));
        cacheSize = cacheSizeFor(shape, chunkShapeOf(creation), H5Tget_size(Id(H5Dget_type(dataset))));
    }

    std::uint64_t total = cacheSize;
    std::size_t count = 0;
    m_recent.remove_if([&](const OpenDataset& each) {
        total += each.cacheSize;
        return ++count >= mostOpenDatasets || total > cacheBudget;
    });

    const Id access(H5Pcreate(H5P_DATASET_ACCESS));
    check(H5Pset_chunk_cache(access, cacheSlots, cacheSize, 1.0));
    const hobj_ref_t reference = address; // The one way to open by address that takes access properties.
    Id dataset(H5Rdereference2(file, access, H5R_OBJECT, &reference));
    Id type(H5Dget_type(dataset));
    return m_recent.emplace_front(OpenDataset{address, std::move(dataset), std::move(type), shape, cacheSize});
}

/// The library reads boxes, so each step takes the largest box that starts at the next element.
void RangeReader::readRange(const OpenDataset& dataset, std::uint64_t first, std::span<std::byte> out)
{
    const std::size_t elementSize = H5Tget_size(dataset.type);
    const Shape& shape = dataset.shape;
    const Strides strides = rowMajorStrides(shape);
    const Id space(H5Dget_space(dataset.id));
    while (!out.empty()) {
        const std::uint64_t left = out.size() / elementSize;
        std::vector<hsize_t> start;
        Shape box(shape.size(), 1);
        bool isSized = false;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            start.push_back(first / strides[axis] % shape[axis]);
            if (isSized) {
                box[axis] = shape[axis];
            } else if (first % strides[axis] == 0 && left >= strides[axis]) {
                box[axis] = std::min<std::uint64_t>(left / strides[axis], shape[axis] - start[axis]);
                isSized = true;
            }
        }
        const std::vector<hsize_t> counts(box.begin(), box.end());
        if (!shape.empty())
            check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr));
        check(H5Dread(dataset.id, dataset.type, spaceOf(box), space, H5P_DEFAULT, out.data()));
        first += elementCount(box);
        out = out.subspan(elementCount(box) * elementSize);
    }
}

Bytes RangeReader::read(hid_t file, Address address, ByteRange range)
{
    const OpenDataset& dataset = open(file, address);
    const std::size_t elementSize = H5Tget_size(dataset.type);
    const std::uint64_t lead = range.offset % elementSize;
    Bytes bytes((lead + range.size + elementSize - 1) / elementSize * elementSize);
    readRange(dataset, range.offset / elementSize, bytes);
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(lead));
    bytes.resize(range.size);
    return bytes;
}

} // namespace ckpt::hdf5

#include "model/formats/hdf5/worker/driver.h"

#if H5_VERSION_GE(1, 14, 0)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <map>
#include <utility>

namespace ckpt::hdf5 {
namespace {

/// Headers are small and lie close together, so fetching a page at a time saves most round trips.
constexpr std::uint64_t pageSize = 16 * kibibyte;
constexpr std::size_t mostFetchedPages = 4096;

struct VirtualFile {
    Fetch fetch; ///< Null for a file that is being written.
    std::map<std::uint64_t, Bytes> pages;
    std::uint64_t size = 0;
    std::uint64_t allocated = 0;
    H5FD_t handle{};
    bool wasOpened = false;
    bool ranPastTheCut = false;

    Bytes& pageAt(std::uint64_t offset)
    {
        const std::uint64_t start = offset - offset % pageSize;
        if (const auto page = pages.find(start); page != pages.end())
            return page->second;
        if (fetch && pages.size() >= mostFetchedPages)
            pages.clear();
        return pages[start] = fetch ? fetch({start, pageSize}) : Bytes(pageSize);
    }

    bool read(std::uint64_t offset, std::span<std::byte> out)
    {
        if (fetch && out.size() > pageSize) {
            const Bytes bytes = fetch({offset, out.size()});
            std::ranges::copy(bytes, out.begin());
            return bytes.size() == out.size();
        }
        while (!out.empty()) {
            const Bytes& page = pageAt(offset);
            const std::size_t start = offset % pageSize;
            if (start >= page.size())
                return false;
            const std::size_t count = std::min(out.size(), page.size() - start);
            std::memcpy(out.data(), &page[start], count);
            out = out.subspan(count);
            offset += count;
        }
        return true;
    }

    void write(std::uint64_t offset, ByteSpan bytes)
    {
        while (!bytes.empty()) {
            const std::size_t count = std::min(bytes.size(), pageSize - offset % pageSize);
            std::memcpy(&pageAt(offset)[offset % pageSize], bytes.data(), count);
            bytes = bytes.subspan(count);
            offset += count;
        }
    }
};

VirtualFile theFile;

H5FD_t* openHandle(const char* /*name*/, unsigned flags, hid_t /*access*/, haddr_t /*mostBytes*/)
{
    // Before it creates a file, the library tries to open one of that name.
    if (theFile.wasOpened || (!theFile.fetch && (flags & H5F_ACC_CREAT) == 0))
        return nullptr;
    theFile.wasOpened = true;
    return &theFile.handle;
}

herr_t readBytes(H5FD_t* /*handle*/, H5FD_mem_t /*use*/, hid_t /*transfer*/, haddr_t offset, std::size_t size,
                 void* out)
{
    if (theFile.read(offset, {static_cast<std::byte*>(out), size}))
        return 0;
    theFile.ranPastTheCut = true;
    return -1;
}

herr_t writeBytes(H5FD_t* /*handle*/, H5FD_mem_t /*use*/, hid_t /*transfer*/, haddr_t offset, std::size_t size,
                  const void* bytes)
{
    theFile.write(offset, {static_cast<const std::byte*>(bytes), size});
    return 0;
}

Id accessThroughDriver()
{
    H5FD_class_t driver = {};
#if H5_VERSION_GE(1, 14, 0)
    driver.version = H5FD_CLASS_VERSION;
    driver.value = H5_VFD_RESERVED;
#endif
    driver.name = "checkpoint-browser";
    driver.maxaddr = INT64_MAX;
    driver.fc_degree = H5F_CLOSE_WEAK;
    driver.open = openHandle;
    driver.close = [](H5FD_t*) -> herr_t { return 0; };
    driver.query = [](const H5FD_t*, unsigned long* features) -> herr_t {
        *features = H5FD_FEAT_AGGREGATE_METADATA;
        return 0;
    };
    driver.get_eof = [](const H5FD_t*, H5FD_mem_t) -> haddr_t { return theFile.size; };
    driver.get_eoa = [](const H5FD_t*, H5FD_mem_t) -> haddr_t { return theFile.allocated; };
    driver.set_eoa = [](H5FD_t*, H5FD_mem_t, haddr_t end) -> herr_t {
        theFile.allocated = end;
        return 0;
    };
    driver.read = readBytes;
    driver.write = writeBytes;

    Id access(H5Pcreate(H5P_FILE_ACCESS));
    check(H5Pset_driver(access, check(H5FDregister(&driver)), nullptr));
    return access;
}

} // namespace

Id openFetchedFile(std::uint64_t size, Fetch fetch)
{
    theFile.size = size;
    theFile.fetch = std::move(fetch);
    theFile.wasOpened = false; // An attempt that failed may be made again.

    // A header is read once. The library would take that for a cache too small, and grow it to 400 MB.
    const Id access = accessThroughDriver();
    H5AC_cache_config_t cache = {};
    cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
    check(H5Pget_mdc_config(access, &cache));
    cache.incr_mode = H5C_incr__off;
    check(H5Pset_mdc_config(access, &cache));
    return Id(H5Fopen("checkpoint", H5F_ACC_RDONLY, access));
}

bool ranPastTheCut()
{
    return std::exchange(theFile.ranPastTheCut, false);
}

Id createSparseFile()
{
    // The format of HDF5 1.8 has checksums and large attributes, and every reader in use knows it.
    const Id access = accessThroughDriver();
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    check(H5Pset_meta_block_size(access, pageSize));
    const Id creation(H5Pcreate(H5P_FILE_CREATE));
    check(H5Pset_obj_track_times(creation, false));
    return Id(H5Fcreate("checkpoint", H5F_ACC_TRUNC, creation, access));
}

Skeleton takeSparseFile()
{
    Skeleton skeleton = {.size = theFile.allocated};
    for (const auto& [offset, page] : std::exchange(theFile.pages, {}))
        skeleton.pieces.push_back({offset, std::string(asText(page))});
    return skeleton;
}

} // namespace ckpt::hdf5

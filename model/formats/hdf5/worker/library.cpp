#include "model/formats/hdf5/worker/library.h"

#include "model/core/text.h"
#include "model/formats/hdf5/worker/driver.h"
#include "model/io/worker_process.h"

#include <chrono>

namespace ckpt::hdf5 {
namespace {

std::function<void()> progressCallback;
std::chrono::steady_clock::time_point lastProgress; // NOLINT(bugprone-throwing-static-initialization): it is zero.

} // namespace

void noteProgress()
{
    using namespace std::chrono_literals;
    if (const auto now = std::chrono::steady_clock::now(); now - lastProgress > 250ms) {
        lastProgress = now;
        progressCallback();
    }
}

void startLibrary(std::function<void()> onProgress)
{
    progressCallback = std::move(onProgress);
    H5dont_atexit(); // After a damaged file, its own clean-up can loop.
    check(H5open());
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    check(H5PLset_loading_state(0));
}

void throwLibraryError()
{
    // The library words a failed allocation in dozens of ways, some of them the same as for damage.
    const bool lackedMemory = ranOutOfMemory();
    if (ranPastTheCut())
        throw Error(ErrorKind::Truncated, "This part of the file was cut off.");

    std::vector<std::string> causes; // The innermost first.
    const auto collect = [](unsigned /*depth*/, const H5E_error2_t* entry, void* list) -> herr_t {
        if (entry->desc)
            static_cast<std::vector<std::string>*>(list)->emplace_back(entry->desc);
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, collect, &causes);
    H5Eclear2(H5E_DEFAULT);
    if (lackedMemory)
        throw Error(ErrorKind::Unsupported,
                    "The HDF5 library ran out of memory, so this part of the file was not read.");

    const std::string cause = causes.empty() ? "no reason given" : printable(causes.front());
    if (cause.find("Fletcher32") != std::string::npos || cause == "incorrect data check")
        throw Error(ErrorKind::BadChecksum,
                    "The values fail their checksum: some bytes changed after they were saved.");
    if (cause.find("checksum") != std::string::npos)
        throw Error(ErrorKind::BadChecksum, "An HDF5 header fails its checksum.");
    if (cause.starts_with("bad version number for"))
        throw Error(ErrorKind::Malformed, std::string(unknownVersion));
    throw Error(ErrorKind::Malformed, "The HDF5 library found damage: " + cause + ".");
}

Shape shapeOf(hid_t space)
{
    std::vector<hsize_t> lengths(check(H5Sget_simple_extent_ndims(space)));
    check(H5Sget_simple_extent_dims(space, lengths.data(), nullptr));
    return {lengths.begin(), lengths.end()};
}

Id spaceOf(const Shape& shape)
{
    const std::vector<hsize_t> lengths(shape.begin(), shape.end());
    return Id(shape.empty() ? H5Screate(H5S_SCALAR)
                            : H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
}

} // namespace ckpt::hdf5

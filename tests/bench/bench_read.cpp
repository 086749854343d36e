// The baseline that scanning is measured against: pread of whole files in 256 KiB blocks, on as many threads.

#include "model/analysis/statistics/parallel.h"
#include "model/io/error.h"
#include "model/io/file.h"

#include <algorithm>
#include <array>
#include <cstdio>

using namespace ckpt;

namespace {

void readAll(const File& file)
{
    constexpr std::uint64_t blockSize = 256 * kibibyte;
    constexpr std::uint64_t shareSize = 4 * mebibyte;
    parallelFor((file.size() + shareSize - 1) / shareSize, {}, [&](std::size_t share) {
        alignas(64) thread_local std::array<std::byte, blockSize> block;
        const std::uint64_t end = std::min((share + 1) * shareSize, file.size());
        for (std::uint64_t offset = share * shareSize; offset < end; offset += blockSize)
            file.read(offset, std::span(block).first(std::min(blockSize, end - offset)));
    });
}

} // namespace

int main(int argc, char** argv)
{
    try {
        for (const char* path : std::span(argv, argc).subspan(1))
            readAll(File(path));
    } catch (const Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
    return 0;
}

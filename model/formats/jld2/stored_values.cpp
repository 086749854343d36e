#include "model/formats/jld2/stored_values.h"

#include "model/codecs/compression/decompressed.h"
#include "model/io/cursor.h"

namespace ckpt::jld2 {
namespace {

/// The numbers that The HDF Group has registered.
enum class Filter : std::uint16_t { Deflate = 1, Shuffle = 2, Bzip2 = 307, Blosc = 32001, Lz4 = 32004, Zstd = 32015 };

/// In the order in which reading undoes them.
std::vector<Filter> filtersIn(std::string_view message)
{
    std::vector<Filter> filters;
    if (message.empty())
        return filters;
    Cursor cursor(asBytes(message));
    const bool isPadded = cursor.read<std::uint8_t>() == 1;
    const auto count = cursor.read<std::uint8_t>();
    cursor.skip(isPadded ? 6 : 0);
    while (filters.size() < count) {
        const auto id = cursor.read<std::uint16_t>();
        const std::uint64_t nameSize = isPadded || id > UINT8_MAX ? cursor.read<std::uint16_t>() : 0;
        cursor.skip(2);
        const std::uint64_t settings = cursor.read<std::uint16_t>();
        cursor.skip(nameSize + 4 * (isPadded ? settings + settings % 2 : settings));
        filters.insert(filters.begin(), static_cast<Filter>(id));
    }
    return filters;
}

std::string whyUndecodable(Filter filter)
{
    std::string name = "filter " + std::to_string(indexOf(filter));
    switch (filter) {
    case Filter::Bzip2: name = "bzip2 (" + name + ")"; break;
    case Filter::Blosc: name = "Blosc (" + name + ")"; break;
    case Filter::Lz4: name = "LZ4 (" + name + ")"; break;
    default: break;
    }
    return "The values are compressed with " + name + ", which is not decoded here.";
}

} // namespace

void locateValues(const SharedBytes& file, const DataLayout& layout, std::uint64_t size, std::size_t elementSize,
                  julia::Elements& elements)
{
    Storage& storage = elements.storage;
    if (size == 0) {
        storage.bytes = inMemory({});
        return;
    }
    if (!layout.isOneRun) {
        elements.whyUnreadable = "The values are stored in several chunks, or were never written.";
        return;
    }
    const std::vector<Filter> filters = filtersIn(layout.filters);
    if (filters.empty() && layout.range.size != size)
        throw Error(ErrorKind::Malformed, "An array's size does not match its data.");
    storage = Storage::at(file, layout.range);
    storage.size = size;
    if (!filters.empty() && !file->contains(layout.range)) {
        storage.bytes = inMemory({});
        return;
    }

    bool isDecompressed = false;
    for (const Filter filter : filters) {
        if (filter == Filter::Shuffle) {
            storage.bytes = unshuffled(storage.bytes, elementSize);
        } else if ((filter == Filter::Deflate || filter == Filter::Zstd) && !isDecompressed) {
            const Compression compression = filter == Filter::Zstd ? Compression::Zstd : Compression::Zlib;
            storage.bytes = decompressed(compression, storage.bytes, size);
            isDecompressed = true;
        } else {
            storage.bytes = nullptr;
            elements.whyUnreadable = whyUndecodable(filter);
            return;
        }
    }
}

} // namespace ckpt::jld2

#include "model/core/storage.h"

#include "model/io/checked.h"

namespace ckpt {

Storage Storage::at(const SharedBytes& file, ByteRange range, Placement placement)
{
    checkedAdd(range.offset, range.size);
    return {.bytes = slice(file, range),
            .size = range.size,
            .extent = Extent{.range = range},
            .placement = std::move(placement)};
}

} // namespace ckpt

#include "model/core/checkpoint.h"

#include <algorithm>

namespace ckpt {

bool Checkpoint::changedOnDisk() const
{
    return std::ranges::any_of(m_openFiles, &File::changedOnDisk);
}

void Checkpoint::throwIfChanged() const
{
    for (const SharedFile& file : m_openFiles)
        file->throwIfChanged();
}

Storage Checkpoint::storage(StorageId id) const
{
    const StorageInfo& info = storageInfo(id);
    return {m_storedBytes[indexOf(id)], info.size, info.extent, info.byteOrder, info.placement, info.crc32};
}

} // namespace ckpt

#include "model/core/checkpoint.h"

namespace ckpt {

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

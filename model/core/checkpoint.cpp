#include "model/core/checkpoint.h"

#include "model/io/error.h"

namespace ckpt {

void Checkpoint::throwIfChanged() const
{
    if (host().empty() && composition() && isMissing(composition()->folder))
        throw Error(ErrorKind::ChangedOnDisk,
                    "The folder " + composition()->folder + " was renamed or deleted while it was open.");
    for (const SharedFile& file : m_openFiles)
        file->throwIfChanged();
}

Storage Checkpoint::storage(StorageId id) const
{
    const StorageInfo& info = storageInfo(id);
    return {
        m_storedBytes[indexOf(id)], info.size, info.extent, info.byteOrder, placementOf(id), info.crc32, info.crcKind};
}

} // namespace ckpt

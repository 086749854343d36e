#pragma once

#include "model/core/manifest.h"
#include "model/core/storage.h"
#include "model/io/file.h"

namespace ckpt {

/// A manifest with its files open, so that the values can be read. It is immutable, and safe to share between threads.
class Checkpoint : public Manifest {
public:
    /// In the order of `files()`.
    std::span<const SharedFile> openFiles() const { return m_openFiles; }
    const File& file(FileId id) const { return *m_openFiles[indexOf(id)]; }
    void throwIfChanged() const;

    Storage storage(StorageId id) const;

private:
    friend class CheckpointBuilder;

    std::vector<SharedFile> m_openFiles;
    std::vector<SharedBytes> m_storedBytes;
};

using SharedCheckpoint = std::shared_ptr<const Checkpoint>;

} // namespace ckpt

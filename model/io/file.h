#pragma once

#include "model/io/byte_source.h"
#include "model/io/handle.h"
#include "model/io/paths.h"

namespace ckpt {

/// A regular file, open for reading and never locked.
///
/// Trainers overwrite open files, and reading a mapped file would then crash, so it is never mapped. A checkpoint can
/// have more files than a process may hold open, so the handles live in a bounded cache. Windows keeps none between
/// reads.
class File final : public ByteSource {
public:
    /// Throws `ErrorKind::System`, also for a folder, a pipe or a device.
    explicit File(std::string path);
    /// A range that lies inside `whole`, as if it were all of the file: a member of an archive.
    File(const File& whole, ByteRange part);
    ~File() override;

    const std::string& path() const { return m_path; }
    const FileStamp& stamp() const { return m_stamp; }

    /// The size when the file was opened.
    std::uint64_t size() const override { return m_range.size; }
    std::optional<PlaceInFile> placeInFile() const override { return PlaceInFile{handle(), m_range.offset}; }

    /// Whether the path was rewritten, replaced or deleted since then.
    bool changedOnDisk() const;
    void throwIfChanged() const;

    /// Whether a part of the file was set aside and never written. False where the file system does not say.
    bool hasHoles() const;

private:
    /// Opens the file again if the cache has closed it. Throws if that finds another file, or a changed one.
    SharedHandle handle() const;

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override;
    [[noreturn]] void throwChanged() const;

    std::string m_path;
    FileStamp m_stamp;
    ByteRange m_range{};
};

using SharedFile = std::shared_ptr<const File>;

} // namespace ckpt

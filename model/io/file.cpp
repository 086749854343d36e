#include "model/io/file.h"

#include "model/io/error.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace ckpt {
namespace {

void requireRegularFile(const std::string& path, EntryKind kind)
{
    const auto refuse = [&](const char* what) { throw Error(ErrorKind::System, path + " is " + what + "."); };
    switch (kind) {
    case EntryKind::File: break;
    case EntryKind::Folder: refuse("a folder, not a file"); break;
    case EntryKind::Pipe: refuse("a pipe; a checkpoint is read out of order, so save it to a file first"); break;
    case EntryKind::Device: refuse("a device, not a file"); break;
    case EntryKind::Socket: refuse("a socket, not a file"); break;
    }
}

} // namespace

File::File(std::string path) : m_path(std::move(path))
{
    // Merely opening a device or a pipe can have effects, so look first.
    if (const std::optional<FileStamp> stamp = stampOf(m_path))
        requireRegularFile(m_path, stamp->kind);

    m_descriptor = Descriptor(::open(m_path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!m_descriptor)
        throwSystemError("Cannot open " + m_path);
    m_stamp = stampOf(descriptor());
    requireRegularFile(m_path, m_stamp.kind);
}

bool File::changedOnDisk() const
{
    return stampOf(m_path) != m_stamp;
}

void File::throwIfChanged() const
{
    if (changedOnDisk())
        throwChanged();
}

void File::throwChanged() const
{
    throw Error(ErrorKind::ChangedOnDisk, m_path + " changed on disk while it was open.");
}

void File::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    while (!out.empty()) {
        const ssize_t count = ::pread(descriptor(), out.data(), out.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR)
            continue;
        if (count == 0 || (count < 0 && errno == ESTALE))
            throwChanged(); // These bytes were there when the file was opened.
        if (count < 0)
            throwSystemError("Cannot read " + m_path);
        offset += count;
        out = out.subspan(count);
    }
}

} // namespace ckpt

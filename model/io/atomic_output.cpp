#include "model/io/atomic_output.h"

#include "model/io/error.h"
#include "model/io/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace ckpt {
namespace {

constexpr std::uint64_t bufferSize = 64 * kibibyte;
constexpr std::uint64_t writeBackStep = 8 * mebibyte;

Permissions permissionsFor(const std::string& target, std::span<const std::string> inputs)
{
    Permissions permissions(folderOf(target));
    for (const std::string& input : inputs)
        permissions.restrictTo(input);
    permissions.restrictTo(target);
    std::error_code notAFolder;
    for (const auto& entry : std::filesystem::directory_iterator(target, notAFolder))
        permissions.restrictTo(entry.path());
    return permissions;
}

/// A file with no name vanishes even if we are killed. NFS cannot make one, and reaching it again takes /proc.
Descriptor createNameless(const std::string& folder, mode_t mode)
{
    if (!stampOf("/proc/self/fd"))
        return {};
    return Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
}

[[noreturn]] void throwExists(const std::string& target)
{
    throw Error(ErrorKind::Refused, target + " already exists.");
}

void renameWithoutReplacing(const std::string& from, const std::string& to)
{
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0)
        return;
    // NFS does not know the flag. Looking first is the best that it allows.
    if (errno == EEXIST || stampOf(to))
        throwExists(to);
    if (::rename(from.c_str(), to.c_str()) != 0)
        throwSystemError("Cannot create " + to);
}

/// A folder that has files cannot be renamed over. The two swap places, or on NFS the old one steps aside first.
void replaceFolder(const DraftFolder& from, const std::string& to)
{
    if (::renameat2(AT_FDCWD, from.draftPath().c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0)
        return;
    if (::rename(to.c_str(), from.replacedPath().c_str()) != 0)
        throwSystemError("Cannot replace " + to);
    try {
        renameWithoutReplacing(from.draftPath(), to);
    } catch (const Error&) {
        std::error_code ignored;
        std::filesystem::rename(from.replacedPath(), to, ignored);
        throw;
    }
}

void syncFolder(const std::string& folder)
{
    // Not every file system can sync a folder, and the contents are safe either way.
    if (const Descriptor descriptor{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)})
        ::fsync(descriptor.number());
}

} // namespace

FileSink::FileSink(Descriptor descriptor, std::string name)
    : m_descriptor(std::move(descriptor)), m_name(std::move(name))
{
}

void FileSink::write(ByteSpan bytes)
{
    if (m_buffer.size() + bytes.size() > bufferSize)
        flush();
    if (bytes.size() > bufferSize)
        append(bytes);
    else
        m_buffer.insert(m_buffer.end(), bytes.begin(), bytes.end());
}

void FileSink::overwrite(std::uint64_t offset, ByteSpan bytes)
{
    assert(offset + bytes.size() <= size());
    flush();
    writeAt(offset, bytes);
}

void FileSink::flush()
{
    append(m_buffer);
    m_buffer.clear();
}

void FileSink::sync()
{
    flush();
    if (::fsync(descriptor()) != 0)
        throwSystemError("Cannot write " + m_name);
}

void FileSink::append(ByteSpan bytes)
{
    writeAt(m_written, bytes);
    m_written += bytes.size();
    if (m_written - m_sentToDisk >= writeBackStep) {
        // Only a hint: the disk works while we do, and the final fsync reports any failure.
        ::sync_file_range(descriptor(), static_cast<off_t>(m_sentToDisk), 0, SYNC_FILE_RANGE_WRITE);
        m_sentToDisk = m_written;
    }
}

void FileSink::writeAt(std::uint64_t offset, ByteSpan bytes)
{
    while (!bytes.empty()) {
        const ssize_t count = ::pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            throwSystemError("Cannot write " + m_name);
        offset += count;
        bytes = bytes.subspan(count);
    }
}

AtomicOutput::AtomicOutput(std::string target, Kind kind, std::span<const std::string> inputs)
    : m_target(std::move(target)), m_kind(kind), m_permissions(permissionsFor(m_target, inputs))
{
    DraftFolder::removeAbandoned(folderOf(m_target), inputs);
    if (kind == Kind::File)
        return;
    m_draftPath = draftFolder().draftPath();
    if (::mkdir(m_draftPath.c_str(), m_permissions.folderMode()) != 0)
        throwSystemError("Cannot create " + m_target);
}

const DraftFolder& AtomicOutput::draftFolder()
{
    return m_draftFolder ? *m_draftFolder : m_draftFolder.emplace(m_target);
}

FileSink& AtomicOutput::addFile(const std::string& name)
{
    const bool alone = m_kind == Kind::File;
    assert(alone ? !m_file : !name.empty());
    if (m_file)
        m_file->sync();

    const mode_t mode = m_permissions.fileMode();
    Descriptor descriptor = alone ? createNameless(folderOf(m_target), mode) : Descriptor();
    if (descriptor) {
        m_draftPath = "/proc/self/fd/" + std::to_string(descriptor.number());
    } else {
        m_draftPath = draftFolder().draftPath();
        const std::string path = alone ? m_draftPath : joinPath(m_draftPath, name);
        descriptor = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    }
    const std::string finalPath = alone ? m_target : joinPath(m_target, name);
    if (!descriptor)
        throwSystemError("Cannot create " + finalPath);
    return m_file.emplace(std::move(descriptor), finalPath);
}

void AtomicOutput::commit(IfExists ifExists)
{
    if (m_file)
        m_file->sync();
    const std::string draft = draftFolder().draftPath();
    if (m_kind == Kind::Folder)
        syncFolder(draft);
    if (m_draftPath != draft &&
        ::linkat(AT_FDCWD, m_draftPath.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0)
        throwSystemError("Cannot create " + m_target);

    if (ifExists == IfExists::Refuse || !stampOf(m_target))
        renameWithoutReplacing(draft, m_target);
    else if (m_kind == Kind::Folder)
        replaceFolder(draftFolder(), m_target);
    else if (::rename(draft.c_str(), m_target.c_str()) != 0)
        throwSystemError("Cannot replace " + m_target);
    m_draftFolder.reset();
    syncFolder(folderOf(m_target));
}

} // namespace ckpt

#include "model/io/atomic_output.h"

#include "model/io/error.h"
#include "model/io/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>

namespace ckpt {
namespace {

constexpr std::uint64_t bufferSize = 64 * kibibyte;
constexpr std::uint64_t writeBackStep = 8 * mebibyte;
constexpr mode_t fileMode = 0666; // Both less the user's umask.
constexpr mode_t folderMode = 0777;

std::string hiddenNameBeside(const std::string& target)
{
    constexpr std::size_t longestStem = 200; // The result must still fit a file name's 255 bytes.
    const std::string stem = fileNameOf(target).substr(0, longestStem);
    return joinPath(folderOf(target), "." + stem + "." + std::to_string(std::random_device()()) + ".partial");
}

/// A file with no name vanishes even if we are killed. NFS cannot make one, and reaching it again takes /proc.
Descriptor createNameless(const std::string& folder)
{
    if (!stampOf("/proc/self/fd"))
        return {};
    return Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, fileMode));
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

/// A folder that has files cannot be renamed over, so the old one steps aside first.
void replaceFolder(const std::string& from, const std::string& to)
{
    const std::string old = hiddenNameBeside(to);
    if (::rename(to.c_str(), old.c_str()) != 0)
        throwSystemError("Cannot replace " + to);
    std::error_code ignored;
    try {
        renameWithoutReplacing(from, to);
    } catch (const Error&) {
        std::filesystem::rename(old, to, ignored);
        throw;
    }
    std::filesystem::remove_all(old, ignored);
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

AtomicOutput::AtomicOutput(std::string target, Kind kind)
    : m_target(std::move(target)), m_kind(kind), m_hiddenPath(hiddenNameBeside(m_target)), m_draftPath(m_hiddenPath)
{
    if (kind == Kind::Folder && ::mkdir(m_hiddenPath.c_str(), folderMode) != 0)
        throwSystemError("Cannot create " + m_target);
}

AtomicOutput::~AtomicOutput()
{
    std::error_code ignored;
    std::filesystem::remove_all(m_hiddenPath, ignored);
}

FileSink& AtomicOutput::addFile(const std::string& name)
{
    const bool alone = m_kind == Kind::File;
    assert(alone ? m_files.empty() : !name.empty());
    const std::string finalPath = alone ? m_target : joinPath(m_target, name);

    Descriptor descriptor = alone ? createNameless(folderOf(m_target)) : Descriptor();
    if (descriptor) {
        m_draftPath = "/proc/self/fd/" + std::to_string(descriptor.number());
    } else {
        const std::string path = alone ? m_hiddenPath : joinPath(m_hiddenPath, name);
        descriptor = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, fileMode));
    }
    if (!descriptor)
        throwSystemError("Cannot create " + finalPath);
    return *m_files.emplace_back(std::make_unique<FileSink>(std::move(descriptor), finalPath));
}

void AtomicOutput::commit(IfExists ifExists)
{
    for (const auto& file : m_files)
        file->sync();
    if (m_kind == Kind::Folder)
        syncFolder(m_hiddenPath);
    if (m_draftPath != m_hiddenPath &&
        ::linkat(AT_FDCWD, m_draftPath.c_str(), AT_FDCWD, m_hiddenPath.c_str(), AT_SYMLINK_FOLLOW) != 0)
        throwSystemError("Cannot create " + m_target);

    if (ifExists == IfExists::Refuse || !stampOf(m_target))
        renameWithoutReplacing(m_hiddenPath, m_target);
    else if (m_kind == Kind::Folder)
        replaceFolder(m_hiddenPath, m_target);
    else if (::rename(m_hiddenPath.c_str(), m_target.c_str()) != 0)
        throwSystemError("Cannot replace " + m_target);
    syncFolder(folderOf(m_target));
}

} // namespace ckpt

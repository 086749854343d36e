#include "model/io/atomic_output.h"

#include "model/io/error.h"

namespace ckpt {
namespace {

constexpr std::uint64_t bufferSize = 64 * kibibyte;
constexpr std::uint64_t writeBackStep = 8 * mebibyte;

native::Permissions permissionsFor(const std::string& target, std::span<const std::string> inputs)
{
    std::vector<std::string> references(inputs.begin(), inputs.end());
    references.push_back(target);
    try {
        if (stampOf(target).value_or(FileStamp()).kind == EntryKind::Folder) {
            for (const FolderEntry& entry : entriesBelow(target))
                references.push_back(joinPath(target, entry.name));
        }
    } catch (const Error&) {
        return native::Permissions::OwnerOnly; // It keeps even us out.
    }
    return native::permissionsLike(references, folderOf(target));
}

void moveToNewName(const std::string& from, const std::string& to)
{
    if (native::renameWithoutReplacing(from, to))
        return;
    // Either the name is taken, or the file system lacks that call. Check first, although that is not atomic.
    if (stampOf(to) || isLink(to))
        throw Error(ErrorKind::Refused, to + " already exists.");
    if (!native::rename(from, to))
        throwSystemError("Cannot create " + to);
}

/// A folder that has files cannot be renamed over. The two swap places, or on NFS the old one is moved away first.
void replaceFolder(const DraftFolder& from, const std::string& to)
{
    if (native::exchange(from.draftPath(), to))
        return;
    if (!native::rename(to, from.replacedPath()))
        throwSystemError("Cannot replace " + to);
    try {
        moveToNewName(from.draftPath(), to);
    } catch (const Error&) {
        native::rename(from.replacedPath(), to);
        throw;
    }
}

} // namespace

FileSink::FileSink(SharedHandle file, std::string name) : m_file(std::move(file)), m_name(std::move(name)) {}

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

bool FileSink::clone(const ByteSource& source, ByteRange range)
{
    const std::optional<PlaceInFile> place = source.placeInFile();
    if (!place || range.size < 2 * sharedBlockSize || (place->offset + range.offset - size()) % sharedBlockSize != 0)
        return false;
    const std::uint64_t head = (sharedBlockSize - size() % sharedBlockSize) % sharedBlockSize;
    const ByteRange blocks = {range.offset + head, (range.size - head) / sharedBlockSize * sharedBlockSize};
    if (!native::cloneRange(*place->file, {place->offset + blocks.offset, blocks.size}, *m_file, size() + head))
        return false;
    write(source.read({range.offset, head}));
    flush();
    m_written += blocks.size;
    write(source.read({blocks.end(), range.end() - blocks.end()}));
    return true;
}

void FileSink::flush()
{
    append(m_buffer);
    m_buffer.clear();
}

void FileSink::sync()
{
    flush();
    if (!native::syncFile(*m_file))
        throwSystemError("Cannot write " + m_name);
}

void FileSink::append(ByteSpan bytes)
{
    writeAt(m_written, bytes);
    m_written += bytes.size();
    if (m_written - m_sentToDisk >= writeBackStep) {
        native::startWriteBack(*m_file, m_sentToDisk); // The disk works while we do, so the final sync is short.
        m_sentToDisk = m_written;
    }
}

void FileSink::writeAt(std::uint64_t offset, ByteSpan bytes)
{
    while (!bytes.empty()) {
        const std::optional<std::size_t> count = native::writeAt(*m_file, offset, bytes);
        if (!count)
            throwSystemError("Cannot write " + m_name);
        offset += *count;
        bytes = bytes.subspan(*count);
    }
}

AtomicOutput::AtomicOutput(const std::string& target, Kind kind, std::span<const std::string> inputs)
    : AtomicOutput(target, kind, inputs, permissionsFor(target, inputs))
{
}

AtomicOutput AtomicOutput::makePrivate(std::string target, Kind kind)
{
    return {std::move(target), kind, {}, native::Permissions::OwnerOnly};
}

AtomicOutput::AtomicOutput(std::string target, Kind kind, std::span<const std::string> inputs,
                           native::Permissions permissions)
    : m_target(std::move(target)), m_kind(kind), m_permissions(permissions)
{
    DraftFolder::removeAbandoned(folderOf(m_target), inputs);
    if (kind == Kind::File)
        return;
    m_draftPath = draftFolder().draftPath();
    if (!native::createFolder(m_draftPath, m_permissions))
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
    if (!alone && !staysInFolder(name))
        throw Error(ErrorKind::Refused, "Cannot create " + m_target + ": one of its files would lie outside it.");
    if (m_file)
        m_file->sync();

    if (auto unnamed = alone ? native::createUnnamedFile(folderOf(m_target), m_permissions) : std::nullopt) {
        m_draftPath = unnamed->path;
        return m_file.emplace(std::move(unnamed->handle), m_target);
    }
    m_draftPath = draftFolder().draftPath();
    const std::string finalPath = alone ? m_target : joinPath(m_target, name);
    for (std::size_t slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
        const std::string subfolder = joinPath(m_draftPath, name.substr(0, slash));
        if (isMissing(subfolder) && !native::createFolder(*m_subfolders.insert(subfolder).first, m_permissions))
            throwSystemError("Cannot create " + finalPath);
    }
    SharedHandle file = native::createFile(alone ? m_draftPath : joinPath(m_draftPath, name), m_permissions);
    if (!file)
        throwSystemError("Cannot create " + finalPath);
    return m_file.emplace(std::move(file), finalPath);
}

void AtomicOutput::commit(IfExists ifExists)
{
    if (m_file)
        m_file->sync();
    const std::string draft = draftFolder().draftPath();
    for (const std::string& subfolder : m_subfolders)
        native::syncFolder(subfolder);
    if (m_kind == Kind::Folder)
        native::syncFolder(draft);
    if (m_draftPath != draft && !native::nameFile(m_draftPath, draft))
        throwSystemError("Cannot create " + m_target);
    if (m_draftPath == draft)
        m_file.reset(); // Windows renames no folder while a file in it is open.

    if (ifExists == IfExists::Refuse || !stampOf(m_target))
        moveToNewName(draft, m_target);
    else if (m_kind == Kind::Folder)
        replaceFolder(draftFolder(), m_target);
    else if (!native::rename(draft, m_target))
        throwSystemError("Cannot replace " + m_target);
    m_draftFolder.reset();
    native::syncFolder(folderOf(m_target));
}

} // namespace ckpt

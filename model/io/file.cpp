#include "model/io/file.h"

#include "model/io/error.h"
#include "model/io/native.h"
#include "model/io/read_latency.h"

#include <algorithm>
#include <mutex>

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

std::pair<SharedHandle, FileStamp> openWithStamp(const std::string& path)
{
    SharedHandle handle = native::openForReading(path);
    const std::optional<FileStamp> stamp = handle ? native::stampOf(*handle) : std::nullopt;
    if (!stamp)
        throwSystemError("Cannot open " + path);
    return {std::move(handle), *stamp};
}

/// Keeps the most recently used handles. One that is pushed out closes when its last read ends.
class HandleCache {
public:
    static HandleCache& instance()
    {
        static auto* const cache = new HandleCache; // Never destroyed: a job may still read while the program ends.
        return *cache;
    }

    SharedHandle find(const File* file)
    {
        const std::scoped_lock lock(m_mutex);
        const auto entry = std::ranges::find(m_entries, file, &Entry::first);
        if (entry == m_entries.end())
            return nullptr;
        std::rotate(m_entries.begin(), entry, entry + 1);
        return m_entries.front().second;
    }

    void add(const File* file, SharedHandle handle)
    {
        const std::scoped_lock lock(m_mutex);
        m_entries.emplace(m_entries.begin(), file, std::move(handle));
        m_entries.resize(std::min(m_entries.size(), native::idleFileLimit()));
    }

    void remove(const File* file)
    {
        const std::scoped_lock lock(m_mutex);
        std::erase_if(m_entries, [&](const Entry& entry) { return entry.first == file; });
    }

private:
    using Entry = std::pair<const File*, SharedHandle>;

    std::mutex m_mutex;
    std::vector<Entry> m_entries; ///< The most recently used first.
};

} // namespace

File::File(std::string path) : m_path(std::move(path))
{
    // Opening a device or a pipe can have side effects, so the kind is checked before the path is opened.
    if (const std::optional<FileStamp> stamp = stampOf(m_path))
        requireRegularFile(m_path, stamp->kind);

    auto [opened, openedStamp] = openWithStamp(m_path);
    m_stamp = openedStamp;
    m_range.size = m_stamp.size;
    requireRegularFile(m_path, m_stamp.kind);
    HandleCache::instance().add(this, std::move(opened));
}

File::File(const File& whole, ByteRange part)
    : m_path(whole.m_path), m_stamp(whole.m_stamp), m_range{whole.m_range.offset + part.offset, part.size}
{
    whole.require(part);
}

File::~File()
{
    HandleCache::instance().remove(this);
}

SharedHandle File::handle() const
{
    if (SharedHandle cached = HandleCache::instance().find(this))
        return cached;
    throwIfChanged();
    auto [reopened, reopenedStamp] = openWithStamp(m_path);
    if (reopenedStamp != m_stamp)
        throwChanged();
    HandleCache::instance().add(this, reopened);
    return reopened;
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

bool File::hasHoles() const
{
    return native::firstHole(*handle()).value_or(size()) < size();
}

void File::throwChanged() const
{
    throw Error(ErrorKind::ChangedOnDisk,
                m_path + (isMissing(m_path) ? " was renamed or deleted" : " changed on disk") + " while it was open.");
}

void File::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    const SharedHandle open = handle();
    while (!out.empty()) {
        const auto start = std::chrono::steady_clock::now();
        const std::optional<std::size_t> count = native::readAt(*open, m_range.offset + offset, out);
        if (!count)
            throwSystemError("Cannot read " + m_path);
        if (count == 0U)
            throwChanged(); // These bytes were there when the file was opened.
        noteRead(*count, std::chrono::steady_clock::now() - start);
        offset += *count;
        out = out.subspan(*count);
    }
}

} // namespace ckpt

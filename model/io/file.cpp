#include "model/io/file.h"

#include "model/io/error.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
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

using SharedDescriptor = std::shared_ptr<const Descriptor>;

SharedDescriptor openForReading(const std::string& path)
{
    Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!descriptor)
        throwSystemError("Cannot open " + path);
    return std::make_shared<const Descriptor>(std::move(descriptor));
}

/// Keeps the most recently used descriptors. One that is pushed out closes when its last read ends.
class DescriptorCache {
public:
    static DescriptorCache& instance()
    {
        static auto* const cache = new DescriptorCache; // Never destroyed: a job may still read while the program ends.
        return *cache;
    }

    SharedDescriptor find(const File* file)
    {
        const std::scoped_lock lock(m_mutex);
        const auto entry = std::ranges::find(m_entries, file, &Entry::first);
        if (entry == m_entries.end())
            return nullptr;
        std::rotate(m_entries.begin(), entry, entry + 1);
        return m_entries.front().second;
    }

    void add(const File* file, SharedDescriptor descriptor)
    {
        const std::scoped_lock lock(m_mutex);
        m_entries.emplace(m_entries.begin(), file, std::move(descriptor));
        m_entries.resize(std::min(m_entries.size(), capacity()));
    }

    void remove(const File* file)
    {
        const std::scoped_lock lock(m_mutex);
        std::erase_if(m_entries, [&](const Entry& entry) { return entry.first == file; });
    }

private:
    using Entry = std::pair<const File*, SharedDescriptor>;

    /// Leaves most of the process's allowance to outputs, workers and the window.
    static std::size_t capacity()
    {
        rlimit limit{};
        ::getrlimit(RLIMIT_NOFILE, &limit);
        return std::clamp<rlim_t>(limit.rlim_cur / 4, 1, 256);
    }

    std::mutex m_mutex;
    std::vector<Entry> m_entries; ///< The most recently used first.
};

} // namespace

File::File(std::string path) : m_path(std::move(path))
{
    // Merely opening a device or a pipe can have effects, so look first.
    if (const std::optional<FileStamp> stamp = stampOf(m_path))
        requireRegularFile(m_path, stamp->kind);

    SharedDescriptor opened = openForReading(m_path);
    m_stamp = stampOf(opened->number());
    requireRegularFile(m_path, m_stamp.kind);
    DescriptorCache::instance().add(this, std::move(opened));
}

File::~File()
{
    DescriptorCache::instance().remove(this);
}

SharedDescriptor File::descriptor() const
{
    if (SharedDescriptor cached = DescriptorCache::instance().find(this))
        return cached;
    throwIfChanged();
    SharedDescriptor reopened = openForReading(m_path);
    if (stampOf(reopened->number()) != m_stamp)
        throwChanged();
    DescriptorCache::instance().add(this, reopened);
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

void File::throwChanged() const
{
    throw Error(ErrorKind::ChangedOnDisk, m_path + " changed on disk while it was open.");
}

void File::readInside(std::uint64_t offset, std::span<std::byte> out) const
{
    const SharedDescriptor open = descriptor();
    while (!out.empty()) {
        const ssize_t count = ::pread(open->number(), out.data(), out.size(), static_cast<off_t>(offset));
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

#include "model/io/permissions.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace ckpt {
namespace {

constexpr mode_t readByAll = 0444;

gid_t groupOfNewFilesIn(const std::string& folder)
{
    struct stat status = {};
    return ::stat(folder.c_str(), &status) == 0 && (status.st_mode & S_ISGID) != 0 ? status.st_gid : ::getegid();
}

bool hasAccessList(const std::string& path)
{
    return ::getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

} // namespace

Permissions::Permissions(const std::string& folder) : m_group(groupOfNewFilesIn(folder)) {}

void Permissions::restrictTo(const std::string& path)
{
    struct stat status = {};
    if (::stat(path.c_str(), &status) != 0)
        return;
    mode_t mode = status.st_mode;

    // The group's bits then speak of other people than ours would, so ours get only what everybody had.
    if (status.st_gid != m_group || hasAccessList(path)) {
        const mode_t everybody = mode & (mode >> 3) & S_IRWXO;
        mode = everybody << 3 | everybody;
    }
    m_mode &= mode | S_IRWXU;
}

mode_t Permissions::fileMode() const
{
    return m_mode;
}

mode_t Permissions::folderMode() const
{
    return m_mode | (m_mode & readByAll) >> 2; // Whoever may read may enter.
}

} // namespace ckpt

#include "model/io/native.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace ckpt::native {
namespace {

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

Permissions permissionsLike(std::span<const std::string> references, const std::string& folder)
{
    const gid_t group = groupOfNewFilesIn(folder);
    mode_t allowed = 0066; // The user's umask still applies.
    for (const std::string& path : references) {
        struct stat status = {};
        if (::stat(path.c_str(), &status) != 0)
            continue;
        allowed &= status.st_mode;

        // Its group bits then apply to other people than the new file's would. So the new file's group and others get
        // only what both had.
        if (status.st_gid != group || hasAccessList(path)) {
            const mode_t everybody = status.st_mode & (status.st_mode >> 3) & S_IRWXO;
            allowed &= everybody << 3 | everybody;
        }
    }
    return Permissions{allowed};
}

} // namespace ckpt::native

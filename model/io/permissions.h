#pragma once

#include <sys/types.h>

#include <string>

namespace ckpt {

/// The mode for what is created in one folder, so that it admits nobody whom certain other files keep out.
/// The user's umask still applies.
class Permissions {
public:
    explicit Permissions(const std::string& folder);

    /// Follows symbolic links. A path that leads nowhere restricts nothing.
    void restrictTo(const std::string& path);

    mode_t fileMode() const;
    mode_t folderMode() const;

private:
    gid_t m_group; ///< The one that new files get.
    mode_t m_mode = 0666;
};

} // namespace ckpt

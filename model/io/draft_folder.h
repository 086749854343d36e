#pragma once

#include "model/io/handle.h"

#include <span>
#include <string>

namespace ckpt {

/// A hidden folder for an output that is not finished. It lies beside the target, since a rename cannot cross
/// file systems.
///
/// Its owner holds a lock, which the system keeps for a paused process and releases for a dead one. So a later output
/// can tell what was abandoned.
class DraftFolder {
public:
    explicit DraftFolder(const std::string& target);
    DraftFolder(const DraftFolder&) = delete;
    DraftFolder& operator=(const DraftFolder&) = delete;
    ~DraftFolder();

    /// Where the new file or folder goes.
    std::string draftPath() const;

    /// Where the target may wait while the draft takes its place. It is deleted only once the draft has left.
    std::string replacedPath() const;

    /// Deletes what this user's dead processes left in `folder`, unless one of the `inputs` lies in it.
    static void removeAbandoned(const std::string& folder, std::span<const std::string> inputs);

private:
    std::string m_path;
    SharedHandle m_lock;
};

} // namespace ckpt

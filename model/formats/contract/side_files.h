#pragma once

#include "model/formats/contract/format.h"

namespace ckpt {

/// Why the file that a checkpoint calls `name`, at `path`, is not to be opened. `subject` is its name in messages.
std::optional<Finding> obstacleToOpening(const std::string& name, const std::string& path, const std::string& subject);

/// The files of bare values that lie beside an input, which says where in them each tensor is.
class SideFiles {
public:
    /// Where a symbolic link may lead. The input's folder is also the one that its own link leads to, as in a cache.
    enum class Links : std::uint8_t { Anywhere, IntoInputsFolder };

    SideFiles(const Input& input, CheckpointBuilder& builder, Links links)
        : m_inputPath(input.path), m_builder(builder), m_links(links)
    {
    }

    /// It has no bytes if the file cannot be used, and too few if that was cut.
    Storage storageAt(const std::string& name, ByteRange range);

    /// `storage` is one of those.
    StorageId add(const std::string& name, Storage storage);

    /// What is wrong with a file, given all that has been asked of it.
    std::optional<Finding> faultOf(const std::string& name) const;

    /// Reports that of each file, with the tensors that it costs.
    void reportFaults();

private:
    struct Opened {
        SharedBytes bytes{};
        FileId id{};
        std::optional<Finding> failure{};
        std::uint64_t neededSize = 0;
    };

    Opened open(const std::string& name);

    std::string m_inputPath;
    CheckpointBuilder& m_builder;
    Links m_links;
    std::map<std::string, Opened> m_files;
    std::map<StorageId, std::string> m_filesOfLostStorages;
};

/// `copyIfUnchanged`, for a source that has no side files.
std::optional<WritePlan> copyIfAlone(const Checkpoint& source, const Edits& edits, const std::stop_token& stop);

} // namespace ckpt

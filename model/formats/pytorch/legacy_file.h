#pragma once

#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// The container before PyTorch 1.6: five pickles, and then each storage after its element count.
/// A plain pickle holds one of these for every storage.
class LegacyFile {
public:
    static bool recognises(std::string_view head);

    /// Reads the pickles into `graph`. Damage before the checkpoint's own pickle throws.
    LegacyFile(Graph& graph, const python::Payload& file, const std::stop_token& stop, std::uint64_t offset = 0);

    pickle::Pickle objects;
    StorageTable storages;
    std::optional<Finding> damage;
    std::uint64_t end = 0; ///< The offset after its last storage.

    static SharedBytes assemble(const SavedObjects& saved);

    /// Rewrites the persistent ids that only this container's loader understands, so that the objects fit in a zip.
    static void convertForZip(Graph& graph);

private:
    using StorageRefs = std::map<std::string, StorageRef>;

    void locateStorages(const StorageRefs& refs, const python::Payload& file, const pickle::Pickle& keys);
    void measureCut(const StorageRefs& refs, std::uint64_t fileSize);
};

} // namespace ckpt::pytorch

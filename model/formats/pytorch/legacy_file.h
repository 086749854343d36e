#pragma once

#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// The container before PyTorch 1.6: five pickles, and then each storage after its element count.
/// A plain pickle holds one of these for every storage.
class LegacyFile {
public:
    static bool recognises(std::string_view head);

    /// Reads the pickles into `graph`. Damage before the checkpoint's own pickle throws.
    LegacyFile(Graph& graph, const python::Payload& file, const std::stop_token& stop);

    pickle::Pickle objects;
    StorageTable storages;
    std::optional<Finding> damage;

    static SharedBytes assemble(const SavedObjects& saved);

private:
    void locateStorages(Graph& graph, const python::Payload& file, const pickle::Pickle& keys);
};

} // namespace ckpt::pytorch

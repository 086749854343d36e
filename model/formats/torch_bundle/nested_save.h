#pragma once

#include "model/formats/pytorch/zip_layout.h"
#include "model/formats/torch_bundle/members.h"

namespace ckpt::pytorch {

/// A member that is a whole file of `torch.save`, read in place.
class NestedSave {
public:
    /// Reads its pickle into `graph`, and its storages into `table` under keys that start with its name.
    NestedSave(std::string name, Members& members, Graph& graph, StorageTable& table, const std::stop_token& stop);

    const pickle::Pickle& objects() const { return m_objects; }
    std::endian byteOrder() const { return m_byteOrder; }

    /// Whether it has the container from before PyTorch 1.6.
    bool isLegacy() const { return m_isLegacy; }

    /// A zip archive of its objects as they now are.
    Members::Content content(const StorageTable& table) const;

private:
    StorageTable read(const SharedBytes& bytes, Graph& graph, CheckpointBuilder& findings);

    std::string m_name;
    pickle::Pickle m_objects;
    ZipLayout m_layout = ZipLayout::usual();
    std::endian m_byteOrder = std::endian::little;
    bool m_isLegacy = false;
};

} // namespace ckpt::pytorch

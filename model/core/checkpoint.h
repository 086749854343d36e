#pragma once

#include "model/core/finding.h"
#include "model/core/node.h"
#include "model/core/value.h"
#include "model/io/file.h"

namespace ckpt {

enum class Language : std::uint8_t { Python, Julia };

/// What the layers above the formats may know about one.
struct FormatInfo {
    std::string_view id = "unknown";          ///< For JSON: "pytorch-zip".
    std::string_view name = "Unknown format"; ///< For people: "PyTorch".
    Language language = Language::Python;
    bool checksumsValues = false;

    /// The number of the first element of an array or tuple.
    std::uint64_t firstIndex() const { return language == Language::Julia ? 1 : 0; }
};

/// A fact about the file, such as the version of its writer.
struct Property {
    std::string name;
    std::string value;
};

/// An immutable snapshot of what a checkpoint holds, and of what is wrong with it. It is safe to share between threads.
class Checkpoint {
public:
    /// What was opened: a file, an index of shards, or a folder.
    const std::string& path() const { return m_path; }
    const FormatInfo& format() const { return m_format; }
    std::span<const Property> properties() const { return m_properties; }

    std::span<const SharedFile> files() const { return m_files; }
    const File& file(FileId id) const { return *m_files[indexOf(id)]; }
    bool changedOnDisk() const;
    void throwIfChanged() const;

    IdRange<StorageId> storageIds() const { return IdRange<StorageId>(m_storages.size()); }
    const Storage& storage(StorageId id) const { return m_storages[indexOf(id)]; }

    IdRange<TensorId> tensorIds() const { return IdRange<TensorId>(m_tensors.size()); }
    const Tensor& tensor(TensorId id) const { return m_tensors[indexOf(id)]; }
    const Placement& placementOf(TensorId id) const { return storage(tensor(id).view.storage).placement; }

    /// A parent's id is lower than its children's.
    IdRange<NodeId> nodeIds() const { return IdRange<NodeId>(m_nodes.size()); }
    const Node& node(NodeId id) const { return m_nodes[indexOf(id)]; }
    std::span<const NodeId> children(NodeId id) const;

    /// `top` and everything below it, each node before its children.
    std::vector<NodeId> subtree(NodeId top = rootNode) const;

    /// Each of these is for nodes of one kind.
    TensorId tensorAt(NodeId id) const;
    const Value& valueAt(NodeId id) const;
    NodeId targetOf(NodeId reference) const;

    /// "model/layers/1/weight". The root's is empty.
    std::string pathOf(NodeId id) const;
    std::string pathOf(TensorId id) const { return pathOf(tensor(id).mainName); }

    /// The path below `top` with a dot for every slash. Nested and flat formats agree on this spelling.
    std::string flatNameOf(NodeId id, NodeId top = rootNode) const;

    /// Every recorded device, on a tensor or not, sorted. The CPU and `meta` are not devices.
    std::span<const Placement> devices() const { return m_devices; }

    /// What reading the structure showed. Reading the values shows more; see model/analysis/scan/diagnosis.h.
    std::span<const Finding> findings() const { return m_findings; }

private:
    friend class CheckpointBuilder;

    std::string pathBelow(NodeId id, NodeId top) const;

    std::string m_path;
    FormatInfo m_format;
    std::vector<Property> m_properties;
    std::vector<SharedFile> m_files;
    std::vector<Storage> m_storages;
    std::vector<Tensor> m_tensors;
    std::vector<Value> m_values;
    std::vector<Node> m_nodes;
    std::vector<std::vector<NodeId>> m_children;
    std::vector<Placement> m_devices;
    std::vector<Finding> m_findings;
};

using SharedCheckpoint = std::shared_ptr<const Checkpoint>;

} // namespace ckpt

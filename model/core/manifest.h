#pragma once

#include "model/core/composition.h"
#include "model/core/crc_kind.h"
#include "model/core/finding.h"
#include "model/core/format_info.h"
#include "model/core/node.h"
#include "model/core/value.h"

#include <bit>
#include <deque>

namespace ckpt {

/// A fact about the file, such as the version of its writer.
struct Property {
    std::string name;
    std::string value;
};

/// One of a checkpoint's files, as it was when it was opened.
struct FileInfo {
    std::string path;
    std::uint64_t size = 0;
};

/// What is known of a storage without its bytes.
struct StorageInfo {
    std::uint64_t size = 0; ///< In bytes, as the file declares it.
    std::optional<Extent> extent{};
    std::optional<std::uint32_t> crc32{};
    std::endian byteOrder = std::endian::little;
    std::uint32_t placement = 0; ///< Which one. `Manifest::placementOf` has it.
    bool hasBytes = false;
    CrcKind crcKind = CrcKind::Zip;
};

/// What a checkpoint holds, and what is wrong with its structure: the tree, the tensors and where their values lie.
///
/// It gives no way to read those values, so it is all that a front end gets. It is immutable, and safe to share between
/// threads.
class Manifest {
public:
    /// What was opened: a file, an index of shards, or a folder.
    const std::string& path() const { return m_path; }

    /// Where it lies, if that is another machine. Every path here then starts with this and a colon.
    const std::string& host() const { return m_host; }

    const FormatInfo& format() const { return m_format; }
    const Conventions& conventions() const { return m_format.conventions; }
    std::span<const Property> properties() const { return m_properties; }

    std::span<const FileInfo> files() const { return m_files; }
    const FileInfo& fileInfo(FileId id) const { return m_files[indexOf(id)]; }

    /// Empty for a checkpoint that is one file.
    const std::optional<Composition>& composition() const { return m_composition; }

    bool isSplit() const { return m_composition && m_composition->isSplit; }

    /// The group whose names are the keys that a folder's framework loads. For a file it is the root.
    NodeId weightsNode() const { return m_composition ? m_composition->weights : rootNode; }

    /// What messages call one of the files: its path within the checkpoint's folder.
    std::string shortNameOf(const std::string& filePath) const;

    /// Whether only resuming a run needs the entry, as the layout of its folder says. Never so in one file.
    bool isTrainingState(NodeId id) const;
    bool concernsOnlyTrainingState(const Finding& finding) const;

    IdRange<StorageId> storageIds() const { return IdRange<StorageId>(m_storages.size()); }
    const StorageInfo& storageInfo(StorageId id) const { return m_storages[indexOf(id)]; }

    IdRange<TensorId> tensorIds() const { return IdRange<TensorId>(m_tensors.size()); }
    const Tensor& tensor(TensorId id) const { return m_tensors[indexOf(id)]; }
    const StorageInfo& storageOf(TensorId id) const { return storageInfo(tensor(id).view.storage); }
    /// The storage that lies in a file. For a split tensor it is that of the first piece, and for a packed one its
    /// codes'.
    const StorageInfo& firstStorageOf(TensorId id) const;
    const Placement& placementOf(StorageId id) const { return m_placements[storageInfo(id).placement]; }
    const Placement& placementOf(TensorId id) const { return placementOf(tensor(id).view.storage); }

    /// The packed tensor whose codes or scales these are, if they are.
    std::optional<TensorId> packedWeightOf(TensorId array) const;

    /// Whether any tensor is packed as arrays with keys of their own, which the files do not know to belong together.
    bool hasPackedArrays() const;

    /// A parent's id is lower than its children's.
    IdRange<NodeId> nodeIds() const { return IdRange<NodeId>(m_nodes.size()); }
    const Node& node(NodeId id) const { return m_nodes[indexOf(id)]; }
    std::span<const NodeId> children(NodeId id) const { return m_childLists[m_childListOf[indexOf(id)]]; }

    std::optional<NodeId> childNamed(NodeId parent, std::string_view name) const;

    /// The plain value at these names below `parent`, or null.
    const Value* valueBelow(NodeId parent, std::initializer_list<std::string_view> names) const;

    /// `top` and everything below it, each node before its children.
    std::vector<NodeId> subtree(NodeId top = rootNode) const;

    /// Each of these is for nodes of one kind.
    TensorId tensorAt(NodeId id) const;
    const Value& valueAt(NodeId id) const;
    NodeId targetOf(NodeId reference) const;

    /// "model/layers/1/weight", counted from below `top`, whose own path is empty.
    std::string pathOf(NodeId id, NodeId top = rootNode) const;
    std::string pathOf(TensorId id) const { return pathOf(tensor(id).mainName); }

    /// The path below `top` with a dot for every slash. Nested and flat formats agree on this spelling.
    std::string flatNameOf(NodeId id, NodeId top = rootNode) const;

    /// Every recorded device, on a tensor or not, sorted. The CPU and `meta` are not devices.
    std::span<const Placement> devices() const { return m_devices; }

    /// What reading the structure showed. Reading the values shows more; see model/analysis/scan/diagnosis.h.
    std::span<const Finding> findings() const { return m_findings; }

    // For one that another machine sent. Until it has passed the first of these, no other member is safe to call.
    bool isConsistent() const;
    void placeOn(const std::string& host);

    static auto fields(auto& m)
    {
        return std::tie(m.m_path, m.m_format, m.m_properties, m.m_files, m.m_composition, m.m_storages, m.m_tensors,
                        m.m_nodes, m.m_placements, m.m_values, m.m_childListOf, m.m_childLists, m.m_devices,
                        m.m_findings);
    }

private:
    friend class CheckpointBuilder;

    bool isTree() const;
    bool hasPayload(const Node& node) const;

    std::string m_path;
    std::string m_host;
    FormatInfo m_format;
    std::vector<Property> m_properties;
    std::vector<FileInfo> m_files;
    std::optional<Composition> m_composition;

    // These grow without moving, so a large tree never needs room for two of itself.
    std::deque<StorageInfo> m_storages;
    std::deque<Tensor> m_tensors;
    std::deque<Node> m_nodes;
    std::deque<Placement> m_placements;

    std::vector<Value> m_values;
    std::vector<std::uint32_t> m_childListOf;             ///< By node.
    std::vector<std::vector<NodeId>> m_childLists = {{}}; ///< The first stays empty, for every leaf.
    std::vector<Placement> m_devices;
    std::vector<Finding> m_findings;
};

using SharedManifest = std::shared_ptr<const Manifest>;

} // namespace ckpt

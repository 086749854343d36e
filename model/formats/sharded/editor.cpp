#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/sharded/index.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::sharded {
namespace {

class Editor {
public:
    Editor(const Checkpoint& source, const Edits& edits, const std::stop_token& stop, const Formats& formats)
        : m_source(source),
          m_edits(edits),
          m_stop(stop),
          m_formats(formats),
          m_indexFile(*source.files().front()),
          m_index(Index::read(m_indexFile))
    {
    }

    WritePlan plan() &&
    {
        std::vector<std::pair<std::string, SharedCheckpoint>> shards;
        for (const auto& [name, tensors] : m_index.tensorsByShard()) {
            const SharedCheckpoint shard = Shard::open(m_indexFile.path(), name, m_stop, m_formats).content;
            shards.emplace_back(name, shard);
            if (!shard || shard->files().empty())
                continue;
            m_shardsByPath[shard->files().front()->path()] = name;
            m_format = m_format ? m_format : m_formats.formatOf(*shard);
        }
        assignNodes();
        for (const auto& [name, shard] : shards)
            planShard(name, shard);
        planIndex();
        m_plan.notes.emplace_back("The new folder gets the shards and their index. Copy config.json and any tokenizer "
                                  "files into it yourself.");
        return std::move(m_plan);
    }

private:
    /// Each tensor name goes with the shard that the index gives, or else with the one that its values came from.
    void assignNodes()
    {
        for (const NodeId id : m_source.subtree()) {
            if (m_source.node(id).kind != NodeKind::Tensor || m_source.node(id).role != NodeRole::Content)
                continue;
            const std::optional<Extent>& extent =
                m_source.storage(m_source.tensor(m_source.tensorAt(id)).view.storage).extent;
            if (const auto listed = m_index.shardOf.find(nameOf(id, false)); listed != m_index.shardOf.end())
                m_nodesByShard[listed->second].push_back(id);
            else if (extent)
                m_nodesByShard[m_shardsByPath[m_source.file(extent->file).path()]].push_back(id);
        }
    }

    std::string nameOf(NodeId id, bool renamed = true) const
    {
        const Node& node = m_source.node(id);
        const auto rename = renamed ? m_edits.renames.find(id) : m_edits.renames.end();
        const std::string& name = rename == m_edits.renames.end() ? node.name.text : rename->second;
        return node.parent == rootNode ? name : nameOf(node.parent, renamed) + "." + name;
    }

    bool changes(NodeId id) const
    {
        const TensorId tensor = m_source.tensorAt(id);
        return m_edits.fills.contains(tensor) || m_edits.drops.contains(tensor) || nameOf(id) != nameOf(id, false);
    }

    void planShard(const std::string& name, const SharedCheckpoint& shard)
    {
        const std::vector<NodeId>& nodes = m_nodesByShard[name];
        const Format* format = shard ? m_formats.formatOf(*shard) : nullptr;
        const std::string fileName = fileNameOf(name);
        bool keepsAny = false;
        for (const NodeId id : nodes) {
            if (m_edits.drops.contains(m_source.tensorAt(id)))
                continue;
            keepsAny = true;
            m_newIndex.shardOf[nameOf(id)] = fileName;
        }
        if (!keepsAny)
            return;

        if (format && std::ranges::none_of(nodes, [this](NodeId id) { return changes(id); })) {
            const auto edit = format->edit ? format->edit : copyIfUnchanged;
            if (std::optional<WritePlan> edited = edit(*shard, {.devices = m_edits.devices}, m_stop)) {
                add(fileName, std::move(*edited), shard);
                return;
            }
        }
        format = format ? format : m_format; // A shard that is gone takes after the others.
        if (!format || !format->write)
            throw Error(ErrorKind::Refused,
                        "The shard " + printable(name) + " cannot be written anew. Export to one file instead.");
        const SharedCheckpoint content = contentOf(nodes);
        add(fileName, format->write(*content), content);
    }

    SharedCheckpoint contentOf(const std::vector<NodeId>& nodes)
    {
        CheckpointBuilder builder(m_source.path(), m_stop);
        for (const NodeId id : nodes) {
            const TensorId tensor = m_source.tensorAt(id);
            if (!m_edits.drops.contains(tensor))
                builder.addName(rootNode, Segment::key(nameOf(id)), addTensor(builder, tensor));
        }
        // Transformers asks each safetensors shard which framework it is for.
        for (const NodeId id : m_source.children(rootNode)) {
            if (m_source.node(id).name.text != "__metadata__" || m_source.node(id).kind != NodeKind::Group)
                continue;
            const NodeId group = builder.addGroup(rootNode, m_source.node(id).name, GroupKind::Dictionary);
            builder.setRole(group, NodeRole::Metadata);
            for (const NodeId child : m_source.children(id)) {
                if (m_source.node(child).kind == NodeKind::Value)
                    builder.addValue(group, m_source.node(child).name, m_source.valueAt(child));
            }
        }
        return std::move(builder).finish();
    }

    TensorId addTensor(CheckpointBuilder& builder, TensorId id) const
    {
        const Placement target = m_edits.devices.targetOf(m_source.placementOf(id));
        const Placement placement = target.isDevice() ? target : Placement::cpu();
        if (const auto fill = m_edits.fills.find(id); fill != m_edits.fills.end()) {
            const TensorReader& values = fill->second;
            const StorageId storage =
                builder.addStorage({.bytes = values.asBytes(), .size = values.byteCount(), .placement = placement});
            return builder.addTensor({.view = TensorView::rowMajor(storage, values.dtype(), values.shape())});
        }
        if (m_source.tensor(id).status != TensorStatus::Ok)
            throw Error(ErrorKind::Refused, "The shard of " + m_source.pathOf(id) +
                                                " has to be written anew, and its values cannot be read.");
        return builder.adoptTensor(m_source, id, placement);
    }

    /// `planned` refers to `origin`, which must live until it is carried out.
    void add(const std::string& fileName, WritePlan planned, const SharedCheckpoint& origin)
    {
        if (std::ranges::find(m_plan.files, fileName, &PlannedFile::name) != m_plan.files.end())
            throw Error(ErrorKind::Refused,
                        "Two shards are called " + printable(fileName) + ". Export to one file instead.");
        m_plan.size += planned.size;
        m_plan.files.push_back(
            {fileName, [origin, write = std::move(planned.files.at(0).write)](ByteSink& sink) { write(sink); }});
        for (std::string& note : planned.notes) {
            if (std::ranges::find(m_plan.notes, note) == m_plan.notes.end())
                m_plan.notes.push_back(std::move(note));
        }
    }

    std::uint64_t bytesKept() const
    {
        std::uint64_t total = 0;
        for (const TensorId id : m_source.tensorIds()) {
            if (const auto fill = m_edits.fills.find(id); fill != m_edits.fills.end())
                total += fill->second.byteCount();
            else if (!m_edits.drops.contains(id))
                total += m_source.tensor(id).byteCount();
        }
        return total;
    }

    void planIndex()
    {
        m_newIndex.metadata = m_index.metadata;
        for (auto& [name, value] : m_newIndex.metadata) {
            if (name == "total_size" && !m_edits.drops.empty())
                value = Value::ofInteger(static_cast<std::int64_t>(bytesKept()));
        }
        const std::string json = m_newIndex.toJson();
        add(fileNameOf(m_indexFile.path()),
            WritePlan::ofOneFile(json.size(), [json](ByteSink& sink) { sink.writeText(json); }), nullptr);
    }

    const Checkpoint& m_source;
    const Edits& m_edits;
    const std::stop_token& m_stop;
    const Formats& m_formats;
    const File& m_indexFile;
    const Index m_index;
    Index m_newIndex;
    const Format* m_format = nullptr;
    std::map<std::string, std::string> m_shardsByPath;
    std::map<std::string, std::vector<NodeId>> m_nodesByShard;
    WritePlan m_plan;
};

} // namespace

std::optional<WritePlan> edit(const Checkpoint& source, const Edits& edits, const std::stop_token& stop,
                              const Formats& formats)
{
    if (source.files().empty())
        return std::nullopt;
    return Editor(source, edits, stop, formats).plan();
}

} // namespace ckpt::sharded

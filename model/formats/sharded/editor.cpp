#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/contract/tree_copier.h"
#include "model/formats/contract/twins.h"
#include "model/formats/sharded/reader.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::sharded {
namespace {

constexpr std::string_view metadataKey = "__metadata__";

/// The tensor that takes the place of `id` in a new shard.
TensorId editedTensor(const Checkpoint& from, TensorId id, const Edits& edits, CheckpointBuilder& builder)
{
    const Placement target = edits.devices.targetOf(from.placementOf(id));
    const Placement placement = target.isDevice() ? target : Placement::cpu();
    if (const auto fill = edits.fills.find(id); fill != edits.fills.end()) {
        const TensorReader& values = fill->second;
        const StorageId storage =
            builder.addStorage({.bytes = values.asBytes(), .size = values.byteCount(), .placement = placement});
        return builder.addTensor({.view = TensorView::rowMajor(storage, values.dtype(), values.shape())});
    }
    if (from.tensor(id).status != TensorStatus::Ok)
        throw Error(ErrorKind::Refused,
                    "The shard of " + from.pathOf(id) + " has to be written anew, and its values cannot be read.");
    return builder.adoptTensor(from, id, placement);
}

/// Copies nodes into a new shard with `edits` applied. The paths of those that no writer can hold go into `leftOut`.
TreeCopier editingCopier(const Checkpoint& from, const Edits& edits, CheckpointBuilder& builder,
                         std::vector<std::string>& leftOut)
{
    const auto rule = [&](NodeId id) -> std::optional<TreeCopier::Changes> {
        const Node& node = from.node(id);
        if (edits.removals.contains(id) || from.node(node.parent).kind != NodeKind::Group ||
            (node.kind == NodeKind::Tensor && edits.drops.contains(from.tensorAt(id))))
            return std::nullopt;
        if (node.kind == NodeKind::Reference ||
            (node.kind == NodeKind::Value && from.valueAt(id).kind == Value::Kind::Opaque)) {
            leftOut.push_back(from.pathOf(id));
            return std::nullopt;
        }
        TreeCopier::Changes changes;
        if (const auto rename = edits.renames.find(id); rename != edits.renames.end())
            changes.name = Segment{node.name.kind, rename->second};
        if (node.kind == NodeKind::Tensor)
            changes.tensor = editedTensor(from, from.tensorAt(id), edits, builder);
        else if (node.kind == NodeKind::Value && edits.values.contains(id))
            changes.value = edits.values.at(id);
        return changes;
    };
    return {from, builder, rule};
}

class Editor {
public:
    Editor(const Checkpoint& source, const Edits& edits, const std::stop_token& stop, const Formats& formats)
        : m_source(source), m_edits(edits), m_stop(stop), m_formats(formats), m_indexFile(*source.openFiles().front())
    {
        const auto unread = std::ranges::find(source.findings(), Verdict::Unsupported, &Finding::verdict);
        if (unread != source.findings().end())
            throw Error(ErrorKind::Refused, unread->message);

        CheckpointBuilder again(source.path(), stop);
        m_contributions = readShards(Index::read(m_indexFile, stop), m_indexFile.path(), again, formats);
        source.throwIfChanged();
        if (again.draft().files().size() + 1 != source.files().size())
            throw Error(ErrorKind::ChangedOnDisk, "The shards of " + source.path() + " changed while it was open.");
        for (const NodeId top : source.children(rootNode))
            m_topsByName.emplace(source.node(top).name.text, top);
    }

    WritePlan plan() &&
    {
        for (const Contribution& contribution : m_contributions) {
            if (listKeys(contribution))
                planShard(contribution);
        }
        planIndex();
        if (!m_leftOut.empty())
            m_plan.notes.push_back(
                "Their shards are written anew, so these entries are left out: " + listInWords(m_leftOut) + ".");
        m_plan.notes.emplace_back("The new folder gets the shards and their index. Copy config.json and any tokenizer "
                                  "files into it yourself.");
        return std::move(m_plan);
    }

private:
    std::string newKeyOf(NodeId id, char separator) const
    {
        const Node& node = m_source.node(id);
        const auto rename = m_edits.renames.find(id);
        const std::string& name = rename == m_edits.renames.end() ? node.name.text : rename->second;
        return node.parent == rootNode ? name : newKeyOf(node.parent, separator) + separator + name;
    }

    bool isKept(NodeId id) const
    {
        const bool isDropped =
            m_source.node(id).kind == NodeKind::Tensor && m_edits.drops.contains(m_source.tensorAt(id));
        return !isDropped && !m_edits.removals.contains(id);
    }

    /// Enters the shard in the new index. False if nothing of it is left.
    bool listKeys(const Contribution& contribution)
    {
        const std::size_t before = m_shardOf.size();
        const std::string fileName = fileNameOf(contribution.name);
        for (const auto& [key, id] : contribution.keys) {
            if (isKept(id))
                m_shardOf[newKeyOf(id, key == m_source.pathOf(id) ? '/' : '.')] = fileName;
        }
        if (m_shardOf.size() > before)
            return true;

        // A shard is found only through the index, so what it held unlisted must now be listed.
        for (const auto& [own, id] : contribution.nodes) {
            const Node& node = m_source.node(id);
            if (node.kind == NodeKind::Tensor && node.role == NodeRole::Content && isKept(id))
                m_shardOf[newKeyOf(id, '.')] = fileName;
        }
        return m_shardOf.size() > before;
    }

    /// The edits that concern one shard, with its own ids.
    Edits editsOf(const Contribution& contribution) const
    {
        const Checkpoint& shard = *contribution.shard;
        Edits edits = {.devices = m_edits.devices};
        for (const auto& [own, id] : contribution.nodes) {
            if (m_edits.renames.contains(id) && shard.node(own).role != NodeRole::Metadata)
                edits.renames[own] = m_edits.renames.at(id);
            if (m_edits.values.contains(id))
                edits.values[own] = m_edits.values.at(id);
            if (m_edits.removals.contains(id))
                edits.removals.insert(own);
            if (shard.node(own).kind != NodeKind::Tensor)
                continue;
            if (const auto fill = m_edits.fills.find(m_source.tensorAt(id)); fill != m_edits.fills.end())
                edits.fills.emplace(shard.tensorAt(own), fill->second);
            if (m_edits.drops.contains(m_source.tensorAt(id)))
                edits.drops.insert(shard.tensorAt(own));
        }
        addEditsOfDuplicates(contribution, edits);
        return edits;
    }

    /// An entry that the whole took from another shard follows that one's name, and goes if it is damaged here.
    void addEditsOfDuplicates(const Contribution& contribution, Edits& edits) const
    {
        const Checkpoint& shard = *contribution.shard;
        for (const NodeId own : shard.children(rootNode)) {
            const Node& node = shard.node(own);
            const auto twin = m_topsByName.find(node.name.text);
            if (contribution.nodes.contains(own) || twin == m_topsByName.end())
                continue;
            if (m_edits.renames.contains(twin->second))
                edits.renames[own] = m_edits.renames.at(twin->second);
            if (node.kind == NodeKind::Tensor && shard.tensor(shard.tensorAt(own)).status == TensorStatus::Corrupt &&
                !edits.fills.contains(shard.tensorAt(own)))
                edits.drops.insert(shard.tensorAt(own));
        }
    }

    const Format* formatOf(const Contribution& contribution) const
    {
        return contribution.shard ? m_formats.formatOf(*contribution.shard) : nullptr;
    }

    void planShard(const Contribution& contribution)
    {
        const Format* format = formatOf(contribution);
        const Edits edits = format ? editsOf(contribution) : Edits();
        if (format && std::ranges::none_of(contribution.lacking, [this](NodeId id) { return isKept(id); })) {
            const auto edit = format->edit ? format->edit : copyIfUnchanged;
            if (std::optional<WritePlan> edited = edit(*contribution.shard, edits, m_stop)) {
                for (const TensorId id : edited->staysOnCpu) {
                    const auto name = contribution.nodes.find(contribution.shard->tensor(id).mainName);
                    if (name != contribution.nodes.end())
                        m_plan.staysOnCpu.insert(m_source.tensorAt(name->second));
                }
                add(contribution.name, std::move(*edited), contribution.shard);
                return;
            }
        }
        writeAnew(contribution, format, edits);
    }

    void writeAnew(const Contribution& contribution, const Format* format, const Edits& edits)
    {
        CheckpointBuilder builder(m_source.path(), m_stop);
        if (format) {
            TreeCopier fromShard = editingCopier(*contribution.shard, edits, builder, m_leftOut);
            for (const NodeId top : contribution.shard->children(rootNode))
                fromShard.copyTree(top, rootNode);
        }
        TreeCopier fromWhole = editingCopier(m_source, m_edits, builder, m_leftOut);
        for (const NodeId id : contribution.lacking)
            fromWhole.copyTree(id, rootNode);

        // Transformers reads the framework from a shard's metadata, so a lost shard gets that of the others.
        if (const auto metadata = m_topsByName.find(metadataKey); !format && metadata != m_topsByName.end())
            fromWhole.copyTree(metadata->second, rootNode);
        for (auto other = m_contributions.begin(); !format && other != m_contributions.end(); ++other)
            format = formatOf(*other);
        if (!format || !format->write)
            throw Error(ErrorKind::Refused, "The shard " + printable(contribution.name) +
                                                " cannot be written anew. Export to one file instead.");
        const SharedCheckpoint content = std::move(builder).finish();
        add(contribution.name, format->write(*content), content);
    }

    /// `planned` refers to `origin`, which must live until it is carried out.
    void add(const std::string& path, WritePlan planned, const SharedCheckpoint& origin)
    {
        const std::string fileName = fileNameOf(path);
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

    /// As Transformers records them.
    std::map<std::string, std::uint64_t> totalsKept() const
    {
        std::uint64_t bytes = 0;
        std::uint64_t elements = 0;
        for (const TensorId id : m_source.tensorIds()) {
            if (!isKept(m_source.tensor(id).mainName))
                continue;
            const auto fill = m_edits.fills.find(id);
            bytes += fill == m_edits.fills.end() ? m_source.tensor(id).byteCount() : fill->second.byteCount();
            elements += fill == m_edits.fills.end() ? m_source.tensor(id).elementCount() : fill->second.elementCount();
        }
        return {{"total_size", bytes}, {"total_parameters", elements}};
    }

    void planIndex()
    {
        const std::string json = Index::rewritten(
            m_indexFile, m_shardOf, m_edits.drops.empty() ? std::map<std::string, std::uint64_t>() : totalsKept());
        add(m_indexFile.path(), planBytes(textInMemory(json)), nullptr);
    }

    const Checkpoint& m_source;
    const Edits& m_edits;
    const std::stop_token& m_stop;
    const Formats& m_formats;
    const File& m_indexFile;
    std::vector<Contribution> m_contributions;
    std::map<std::string_view, NodeId> m_topsByName;
    std::map<std::string, std::string> m_shardOf;
    std::vector<std::string> m_leftOut;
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

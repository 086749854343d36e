#include "model/core/text.h"
#include "model/formats/contract/graft.h"
#include "model/formats/sharded/index.h"

#include <algorithm>

namespace ckpt::sharded {
namespace {

/// "model-00002-of-00007.bin" without its numbers. Empty for a name that has none.
std::string familyOf(std::string_view name)
{
    constexpr std::string_view digits = "0123456789";
    const std::size_t of = name.rfind("-of-");
    if (of == std::string_view::npos || of == 0)
        return {};
    const std::size_t after = std::min(name.find_first_not_of(digits, of + 4), name.size());
    return std::string(name.substr(0, name.find_last_not_of(digits, of - 1) + 1)) + "/" +
           std::string(name.substr(after));
}

class Reader {
public:
    Reader(const Input& input, CheckpointBuilder& builder, const Formats& formats)
        : m_path(input.path), m_index(Index::read(*input.bytes)), m_builder(builder), m_formats(formats)
    {
    }

    void read()
    {
        const auto shards = m_index.tensorsByShard();
        const bool isSafetensors = shards.empty() || shards.front().first.ends_with(".safetensors");
        FormatInfo format = isSafetensors ? FormatInfo{"safetensors-index", "Sharded safetensors"}
                                          : FormatInfo{"pytorch-index", "Sharded PyTorch"};
        m_builder.setFormat(format);
        m_builder.addProperty("Shards", groupDigits(shards.size()));

        for (const auto& [name, tensors] : shards)
            addShard(name, tensors);
        addMetadata();
        reportUnlisted();

        format.checksumsValues =
            std::ranges::all_of(m_open, [](const auto& shard) { return shard->format().checksumsValues; });
        m_builder.setFormat(format);
    }

private:
    void addShard(const std::string& name, const std::vector<std::string>& listed)
    {
        const Shard shard = Shard::open(m_path, name, m_builder.stopToken(), m_formats);
        std::optional<Finding> cause = shard.failure;
        std::set<std::string> found;
        if (shard.content) {
            m_open.push_back(shard.content);
            cause = adoptFindings(*shard.content);
            adoptTree(*shard.content, name, found);
        }

        for (const std::string& tensor : listed) {
            if (found.contains(tensor))
                continue;
            const TensorId id = m_builder.addLost(cause.value_or(Finding{
                .code = FindingCode::Malformed,
                .message = "The index lists these tensors in " + printable(name) + ", which does not hold them.",
                .remedy = "The index and the shard may be from different saves. Copy both again."}));
            m_builder.addName(rootNode, Segment::key(tensor), id);
        }
    }

    /// Takes over what concerns the shard as a whole, and returns its first damage. Tensors bring their own findings.
    std::optional<Finding> adoptFindings(const Checkpoint& shard)
    {
        for (const SharedFile& file : shard.files())
            m_builder.addFile(file);
        for (const Placement& device : shard.devices())
            m_builder.recordDevice(device);

        std::optional<Finding> damage;
        for (const Finding& finding : shard.findings()) {
            Finding copy = {finding.code, finding.message, finding.remedy, finding.snippet};
            copy.excused = finding.excused;
            if (finding.severity() != Severity::Note)
                copy.message = printable(fileNameOf(shard.path())) + ": " + copy.message;
            if (finding.extent)
                copy.extent = Extent{m_builder.addFile(shard.files().front()), finding.extent->range};
            if (copy.code == FindingCode::UnsupportedFormat && shard.format().id == FormatInfo().id)
                copy.code = FindingCode::Malformed; // The index vouches that it was a checkpoint once.
            if (!damage && copy.verdict() >= Verdict::Corrupt)
                damage = copy;
            if (finding.tensors.empty())
                m_builder.report(std::move(copy));
        }
        return damage;
    }

    /// A name that two shards hold is taken from the one that the index gives for it, or else from the first.
    void adoptTree(const Checkpoint& shard, const std::string& shardName, std::set<std::string>& found)
    {
        for (const NodeId top : shard.children(rootNode)) {
            const std::string& name = shard.node(top).name.text;
            const auto listed = m_index.shardOf.find(name);
            const bool isOurs = listed == m_index.shardOf.end() ? m_unlisted.insert(name).second || isNested(shard, top)
                                                                : listed->second == shardName;
            if (!isOurs)
                continue;
            graft(m_builder, rootNode, shard.node(top).name, shard, top);
            for (const NodeId id : shard.subtree(top))
                found.insert({shard.pathOf(id), shard.flatNameOf(id)});
        }
    }

    static bool isNested(const Checkpoint& shard, NodeId id)
    {
        return shard.node(id).kind == NodeKind::Group && shard.node(id).role == NodeRole::Content;
    }

    void addMetadata()
    {
        if (m_index.metadata.empty())
            return;
        const NodeId group = m_builder.addGroup(rootNode, Segment::key("__index__"), GroupKind::Dictionary);
        m_builder.setRole(group, NodeRole::Metadata);
        for (const auto& [name, value] : m_index.metadata)
            m_builder.addValue(group, Segment::key(name), value);
    }

    void reportUnlisted()
    {
        std::set<std::string> listed;
        std::set<std::string> families;
        for (const auto& [tensor, shard] : m_index.shardOf) {
            if (listed.insert(fileNameOf(shard)).second)
                families.insert(familyOf(fileNameOf(shard)));
        }
        families.erase("");

        std::vector<std::string> strays;
        for (const std::string& name : listFolder(folderOf(m_path))) {
            if (families.contains(familyOf(name)) && !listed.contains(name))
                strays.push_back(printable(name));
        }
        if (strays.empty())
            return;
        std::ranges::sort(strays, naturalLess);
        m_builder.report(
            {.code = FindingCode::UnlistedShard,
             .message = "The index does not list " + listInWords(strays) + ", so nothing is loaded from there.",
             .remedy = "It may be left from an earlier save. If its tensors belong to this model, the index is out of "
                       "date."});
    }

    const std::string& m_path;
    const Index m_index;
    CheckpointBuilder& m_builder;
    const Formats& m_formats;
    std::vector<SharedCheckpoint> m_open; ///< The builder knows their storages by address, so they must all stay.
    std::set<std::string> m_unlisted;
};

} // namespace

void read(const Input& input, CheckpointBuilder& builder, const Formats& formats)
{
    const bool isPyTorch = input.path.find(".bin.index") != std::string::npos; // Until the index itself says more.
    builder.setFormat({isPyTorch ? "pytorch-index" : "safetensors-index", "Index of shards"});
    Reader(input, builder, formats).read();
}

} // namespace ckpt::sharded

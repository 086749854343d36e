#include "model/formats/sharded/reader.h"

#include "model/core/text.h"
#include "model/formats/contract/tree_copier.h"
#include "model/io/error.h"

#include <algorithm>
#include <utility>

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
    explicit Reader(CheckpointBuilder& builder, const Index& index) : m_index(index), m_builder(builder) {}

    Contribution add(const std::string& name, const Shard& shard, std::span<const std::string> listed)
    {
        Contribution contribution = {name, shard.content};
        std::optional<Finding> cause = shard.failure;
        if (shard.content) {
            for (const SharedFile& file : shard.content->openFiles())
                m_builder.addFile(file);
            for (const Placement& device : shard.content->devices())
                m_builder.recordDevice(device);
            adoptTree(contribution);
            cause = adoptFindings(contribution);
        }
        findKeys(contribution, listed,
                 cause.value_or(Finding{
                     .code = FindingCode::Malformed,
                     .message = "The index lists these tensors in " + printable(name) + ", which does not hold them.",
                     .remedy = "The index and the shard may be from different saves. Copy both again."}));
        return contribution;
    }

    /// Says once what several shards have in common, such as being in a format that their loader refuses.
    void reportCommonFindings(std::size_t shardCount)
    {
        for (auto& [cause, common] : m_commonFindings) {
            if (common.finding.severity() != Severity::Note || common.shards.size() < shardCount)
                common.finding.message = listInWords(common.shards, 2) + ": " + common.finding.message;
            m_builder.report(std::move(common.finding));
        }
    }

private:
    /// A finding that costs no values, and the shards that have it.
    struct CommonFinding {
        Finding finding;
        std::vector<std::string> shards{};
    };

    /// A name that two shards hold is taken from the one that the index gives for it, or else from the first.
    void adoptTree(Contribution& contribution)
    {
        const Checkpoint& shard = *contribution.shard;
        TreeCopier copier(shard, m_builder);
        for (const NodeId top : shard.children(rootNode)) {
            const Node& node = shard.node(top);
            const auto listed = m_index.shardOf.find(node.name.text);
            const bool isNested = node.kind == NodeKind::Group && node.role == NodeRole::Content;
            const bool isOurs = listed == m_index.shardOf.end() ? m_unlisted.insert(node.name.text).second || isNested
                                                                : listed->second == contribution.name;
            if (isOurs)
                copier.copyTree(top, rootNode);
        }
        for (const auto& [original, copy] : copier.copies())
            contribution.nodes[original] = copy;
    }

    /// The same finding, with the whole's ids.
    Finding translated(const Finding& finding, const Contribution& contribution)
    {
        const Checkpoint& shard = *contribution.shard;
        Finding copy = finding;
        copy.tensors.clear();
        for (const TensorId id : finding.tensors) {
            if (const auto name = contribution.nodes.find(shard.tensor(id).mainName); name != contribution.nodes.end())
                copy.tensors.push_back(m_builder.draft().tensorAt(name->second));
        }
        const auto node = contribution.nodes.find(finding.node.value_or(rootNode));
        copy.node = node == contribution.nodes.end() ? std::nullopt : std::optional(node->second);
        if (copy.extent)
            copy.extent->file = m_builder.addFile(shard.openFiles().front());
        if (copy.code == FindingCode::UnsupportedFormat && !shard.format().isKnown())
            copy.code = FindingCode::Malformed; // The index lists it, so it is a damaged checkpoint.
        return copy;
    }

    /// Returns the first finding that can explain why the shard lacks an entry.
    std::optional<Finding> adoptFindings(const Contribution& contribution)
    {
        const std::string shardName = printable(fileNameOf(contribution.name));
        std::optional<Finding> cause;
        for (const Finding& finding : contribution.shard->findings()) {
            if (finding.code == FindingCode::ChangedOnDisk)
                throw Error(ErrorKind::ChangedOnDisk, finding.message);
            Finding copy = translated(finding, contribution);
            if (copy.tensorStatus() == TensorStatus::Ok) {
                const std::vector<TensorId> tensors = std::exchange(copy.tensors, {});
                CommonFinding& common =
                    m_commonFindings.try_emplace({copy.code, copy.message}, CommonFinding{copy}).first->second;
                common.finding.tensors.insert(common.finding.tensors.end(), tensors.begin(), tensors.end());
                common.shards.push_back(shardName);
                continue;
            }
            copy.message = shardName + ": " + copy.message;
            if (!cause && copy.verdict() >= Verdict::Corrupt && copy.cure == Cure::None)
                cause = copy;
            m_builder.report(std::move(copy));
        }
        return cause;
    }

    void findKeys(Contribution& contribution, std::span<const std::string> listed, const Finding& causeOfLack)
    {
        std::unordered_map<std::string, NodeId> found;
        for (const auto& [own, id] : contribution.nodes) {
            found.emplace(m_builder.draft().pathOf(id), id);
            found.emplace(m_builder.draft().flatNameOf(id), id);
        }
        for (const std::string& key : listed) {
            const auto node = found.find(key);
            if (node == found.end())
                contribution.lacking.push_back(
                    m_builder.addName(rootNode, Segment::key(key), m_builder.addLost(causeOfLack)));
            contribution.keys[key] = node == found.end() ? contribution.lacking.back() : node->second;
        }
    }

    const Index& m_index;
    CheckpointBuilder& m_builder;
    std::set<std::string> m_unlisted;
    std::map<std::pair<FindingCode, std::string>, CommonFinding> m_commonFindings;
};

void addMetadata(const Index& index, CheckpointBuilder& builder)
{
    if (index.metadata.empty())
        return;
    const NodeId group = builder.addGroup(rootNode, Segment::key("__index__"), GroupKind::Dictionary);
    builder.setRole(group, NodeRole::Metadata);
    for (const auto& [name, value] : index.metadata)
        builder.addValue(group, Segment::key(name), value);
}

/// A loader opens the shards by name, so it does not mind a folder that may not be listed.
std::vector<std::string> namesBeside(const std::string& indexPath)
{
    try {
        return listFolder(folderOf(indexPath));
    } catch (const Error&) {
        return {};
    }
}

void reportUnlisted(const Index& index, const std::string& indexPath, CheckpointBuilder& builder)
{
    std::set<std::string> listed;
    std::set<std::string> families;
    for (const auto& [tensor, shard] : index.shardOf) {
        if (listed.insert(fileNameOf(shard)).second)
            families.insert(familyOf(fileNameOf(shard)));
    }
    families.erase("");

    std::vector<std::string> strays;
    for (const std::string& name : namesBeside(indexPath)) {
        if (families.contains(familyOf(name)) && !listed.contains(name))
            strays.push_back(printable(name));
    }
    if (strays.empty())
        return;
    std::ranges::sort(strays, naturalLess);
    builder.report({.code = FindingCode::UnlistedShard,
                    .message = "The index does not list " + listInWords(strays) + ", so nothing is loaded from there.",
                    .remedy =
                        "It may be left from an earlier save. If its tensors belong to this model, the index is out of "
                        "date."});
}

} // namespace

std::vector<Contribution> readShards(const Index& index, const std::string& indexPath, CheckpointBuilder& builder,
                                     const Formats& formats)
{
    Reader reader(builder, index);
    std::vector<Contribution> contributions;
    for (const auto& [name, keys] : index.tensorsByShard())
        contributions.push_back(reader.add(name, Shard::open(indexPath, name, builder.stopToken(), formats), keys));
    reader.reportCommonFindings(contributions.size());
    return contributions;
}

void read(const Input& input, CheckpointBuilder& builder, const Formats& formats)
{
    const bool isPyTorch = input.path.find(".bin.index") != std::string::npos; // Until the index itself says more.
    builder.setFormat({isPyTorch ? "pytorch-index" : "safetensors-index", "Index of shards"});
    const Index index = Index::read(*input.bytes, builder.stopToken());
    const bool isSafetensors = index.shardOf.empty() || index.shardOf.begin()->second.ends_with(".safetensors");
    FormatInfo format = isSafetensors ? FormatInfo{"safetensors-index", "Sharded safetensors"}
                                      : FormatInfo{"pytorch-index", "Sharded PyTorch"};
    builder.setFormat(format);

    const std::vector<Contribution> contributions = readShards(index, input.path, builder, formats);
    builder.addProperty("Shards", groupDigits(contributions.size()));
    addMetadata(index, builder);
    reportUnlisted(index, input.path, builder);
    format.checksumsValues = std::ranges::all_of(
        contributions, [](const Contribution& each) { return !each.shard || each.shard->format().checksumsValues; });
    builder.setFormat(format);
}

} // namespace ckpt::sharded

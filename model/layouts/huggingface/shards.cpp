#include "model/layouts/huggingface/shards.h"

#include "model/core/text.h"
#include "model/formats/extensions.h"
#include "model/io/error.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

bool isIndexName(std::string_view name)
{
    return contains(name, ".index.") && name.ends_with(".json") && !name.starts_with('.');
}

/// Nothing where the index is still being written, or is not one.
std::vector<std::string> shardsListedIn(const std::string& path)
try {
    std::vector<std::string> names = ShardIndex::read(File(path)).shards();
    std::erase_if(names, [](const std::string& name) { return !staysInFolder(name); });
    return names;
} catch (const Error&) {
    return {};
}

class ShardReader {
public:
    ShardReader(const Place& place, Assembly& assembly)
        : m_place(place), m_assembly(assembly), m_builder(assembly.builder())
    {
    }

    /// Where `index` lists nothing, the shards themselves say what they hold.
    void read(const std::string& indexName, const ShardIndex& index, std::span<const std::string> names)
    {
        m_assembly.openEach(m_place, names, [&](Part& shard) {
            shard.index = m_place.nameOf(indexName);
            m_shards.push_back(std::move(shard));
        });
        for (Part& shard : m_shards) {
            m_byName[shard.name] = &shard;
            claimEntries(shard, index);
        }
        for (Part& shard : m_shards)
            graft(shard);
        for (Part& shard : m_shards)
            compareRepeats(shard);
        findKeys(index);
        std::ranges::move(m_shards, std::back_inserter(m_assembly.recipe().parts));
        m_assembly.recipe().indexes.push_back(m_place.nameOf(indexName));
    }

private:
    struct Holder {
        Part* shard;
        NodeId node; ///< The shard's own.
    };

    /// A name that two shards hold is taken from the one that the index gives for it, or else from the first.
    void claimEntries(Part& shard, const ShardIndex& index)
    {
        for (const Branch& entry : Branch(shard.content.get()).children()) {
            const auto listed = index.shardOf.find(entry.name());
            const Holder holder = {&shard, entry.id()};
            if (listed != index.shardOf.end() && m_place.nameOf(listed->second) == shard.name)
                m_holders.insert_or_assign(entry.name(), holder);
            else
                m_holders.emplace(entry.name(), holder);
        }
    }

    bool isRepeat(const Part& shard, NodeId own) const
    {
        const Node& node = shard.content->node(own);
        return node.parent == rootNode && node.kind == NodeKind::Tensor && node.role == NodeRole::Content &&
               m_holders.at(node.name.text).shard != &shard;
    }

    void graft(Part& shard)
    {
        m_assembly.graft(shard, rootNode, m_place.parent, [&](NodeId own) {
            return isRepeat(shard, own) ? std::nullopt : std::optional(TreeCopier::Changes());
        });
        m_assembly.adoptFindings(shard);
        if (!shard.content)
            m_builder.report(*shard.failure);
    }

    void compareRepeats(const Part& shard)
    {
        for (const Branch& entry : Branch(shard.content.get()).children()) {
            const auto& [holder, own] = m_holders.at(entry.name());
            if (!isRepeat(shard, entry.id()) || !holder->nodes.contains(own) ||
                !Branch(holder->content.get(), own).tensor())
                continue;
            const TensorId kept = m_builder.draft().tensorAt(holder->nodes.at(own));
            const std::string both = printable(holder->name) + " and in " + printable(shard.name);
            m_builder.report({FindingCode::DuplicateName, "These are both in " + both + ". The first is shown."}, kept);
            if (m_builder.draft().tensor(kept).status != TensorStatus::Ok || entry.tensor()->status != TensorStatus::Ok)
                continue;
            m_assembly.compareLater(
                kept, {m_builder.draft(), kept}, {*shard.content, shard.content->tensorAt(entry.id())},
                std::make_shared<Finding>(Finding{FindingCode::ShadowedWeights,
                                                  "These tensors have different values in " + both +
                                                      ". A loader that follows the index takes the first, and one that "
                                                      "reads whole shards whichever comes later.",
                                                  "The shards may be from different saves. Copy them all again."}));
        }
    }

    void findKeys(const ShardIndex& index)
    {
        const Checkpoint& whole = m_builder.draft();
        std::unordered_map<std::string, Holder> bySpelling; // With the whole's nodes. Most keys are simply names.
        for (Part& shard : m_shards) {
            for (const auto& [own, id] : shard.nodes) {
                if (const std::string name = whole.flatNameOf(id, m_place.parent); name != whole.node(id).name.text)
                    bySpelling.insert({{whole.pathOf(id, m_place.parent), {&shard, id}}, {name, {&shard, id}}});
            }
        }
        const auto find = [&](const std::string& key) -> std::optional<Holder> {
            if (const auto top = m_holders.find(key);
                top != m_holders.end() && top->second.shard->nodes.contains(top->second.node))
                return Holder{top->second.shard, top->second.shard->nodes.at(top->second.node)};
            return bySpelling.contains(key) ? std::optional(bySpelling.at(key)) : std::nullopt;
        };
        std::vector<bool> isListed(whole.nodeIds().size());
        for (const auto& [key, name] : index.shardOf) {
            Part& shard = *m_byName.at(m_place.nameOf(name));
            const std::optional<Holder> entry = find(key);
            if (!entry) {
                shard.keys[key] = shard.lacking.emplace_back(addLacking(shard, key));
                continue;
            }
            const auto [holder, id] = *entry;
            holder->keys[key] = id;
            isListed[indexOf(id)] = true;
            if (holder != &shard && whole.node(id).kind == NodeKind::Tensor)
                reportStale("puts these in " + printable(shard.name) + ", and they are in", *holder, id);
        }
        addUnlistedKeys(index, isListed);
    }

    void addUnlistedKeys(const ShardIndex& index, const std::vector<bool>& isListed)
    {
        const Checkpoint& whole = m_builder.draft();
        for (Part& shard : m_shards) {
            for (const auto& [own, id] : shard.nodes) {
                const Node& node = whole.node(id);
                if (node.kind != NodeKind::Tensor || node.role != NodeRole::Content || isListed[indexOf(id)] ||
                    isListed[indexOf(node.parent)])
                    continue;
                shard.keys[whole.flatNameOf(id, m_place.parent)] = id;
                if (!index.shardOf.empty())
                    reportStale("does not list these, which are in", shard, id);
            }
        }
    }

    NodeId addLacking(const Part& shard, const std::string& key)
    {
        const Finding cause = shard.failure.value_or(
            Finding{FindingCode::Malformed,
                    "The index lists these tensors in " + printable(shard.name) + ", which does not hold them.",
                    "The index and the shard may be from different saves. Copy both again."});
        return m_builder.addName(m_place.parent, Segment::key(key), m_builder.addLost(cause));
    }

    void reportStale(const std::string& what, const Part& holder, NodeId name)
    {
        m_builder.report({FindingCode::StaleIndex, "The index " + what + " " + printable(holder.name) + "."},
                         m_builder.draft().tensorAt(name));
    }

    const Place& m_place;
    Assembly& m_assembly;
    CheckpointBuilder& m_builder;
    std::vector<Part> m_shards;
    std::map<std::string, Part*> m_byName;
    std::unordered_map<std::string_view, Holder> m_holders;
};

void addIndexMetadata(const ShardIndex& index, NodeId parent, CheckpointBuilder& builder)
{
    if (index.metadata.empty())
        return;
    const NodeId group = builder.addGroup(parent, Segment::key("__index__"), GroupKind::Dictionary);
    builder.setRole(group, NodeRole::Metadata);
    for (const auto& [name, value] : index.metadata)
        builder.addValue(group, Segment::key(name), value);
}

void reportUnlisted(std::span<const std::string> listed, const Place& place, Assembly& assembly)
{
    std::set<std::string> families;
    for (const std::string& name : listed) {
        if (const std::optional<ShardName> shard = ShardName::parse(name))
            families.insert(shard->indexName);
    }
    std::vector<std::string> strays;
    const Listing listing = assembly.list(place);
    for (const std::string& name : listing.files()) {
        const std::optional<ShardName> shard = ShardName::parse(name);
        if (shard && families.contains(shard->indexName) && std::ranges::find(listed, name) == listed.end())
            strays.push_back(printable(place.nameOf(name)));
    }
    if (strays.empty())
        return;
    assembly.report(
        place, {FindingCode::UnlistedShard,
                "The index does not list " + listInWords(strays) + ", so nothing is loaded from there.",
                "It may be left from an earlier save. If its tensors belong to this model, the index is out of date."});
}

void nameFormatOfShards(std::string_view shardName, Assembly& assembly)
{
    if (contains(shardName, ".safetensors"))
        assembly.setFormat("safetensors-index", "Sharded safetensors");
    else if (contains(shardName, ".msgpack"))
        assembly.setFormat("flax-index", "Sharded Flax");
    else
        assembly.setFormat("pytorch-index", "Sharded PyTorch");
}

/// Reads shards by their names alone. If all are here, an export can give them an index again.
void readWithoutIndex(std::span<const std::string> present, const std::string& indexName, Finding cause,
                      const Place& place, Assembly& assembly)
{
    std::vector<std::string> names;
    const ShardName first = *ShardName::parse(present.front());
    for (std::uint32_t number = std::min(first.name.number, 1U); names.size() < first.count; ++number)
        names.push_back(first.name.with(number));
    const auto isPresent = [&](const std::string& name) { return std::ranges::binary_search(present, name); };
    if (!std::ranges::equal(present, names) && std::ranges::includes(present, names)) {
        cause = {FindingCode::MixedSaves,
                 "There is no index, and the shards are from saves with different numbers of them."};
    } else if (std::ranges::all_of(names, isPresent)) {
        cause.remedy = "All the shards are here. An export writes them with a new index, or joins them into one file.";
        cause.cure = Cure::PlainExport;
    }
    nameFormatOfShards(present.front(), assembly);
    ShardReader(place, assembly).read(indexName, {}, names);
    assembly.report(place, std::move(cause));
}

std::vector<std::string> shardsNamedFor(const std::string& indexName, const Listing& listing)
{
    std::vector<std::string> names;
    std::ranges::copy_if(listing.files(), std::back_inserter(names), [&](const std::string& name) {
        const std::optional<ShardName> shard = ShardName::parse(name);
        return shard && shard->indexName == indexName;
    });
    return names;
}

} // namespace

std::vector<Save> findShardSets(const Listing& listing)
{
    std::map<std::string, Save> sets; // By the name of the index.
    std::set<std::string> listed;
    for (const std::string& name : listing.files()) {
        if (!isIndexName(name))
            continue;
        std::vector<std::string> shards = shardsListedIn(listing.pathOf(name));
        if (shards.empty() &&
            kindOfExtension(extensionOf(name.substr(0, name.find(".index.")))) == ExtensionKind::Unknown)
            continue;
        Save& set = sets[name] = {.files = std::move(shards), .isWholeFolder = false};
        listed.insert(set.files.begin(), set.files.end());
        set.files.insert(set.files.begin(), name);
    }
    for (const std::string& name : listing.files()) {
        const std::optional<ShardName> shard =
            listed.contains(name) || name.starts_with('.') ? std::nullopt : ShardName::parse(name);
        if (shard && kindOfExtension(extensionOf(name)) != ExtensionKind::Unknown) {
            const Save loose = {.isWholeFolder = false, .lacksIndex = true};
            sets.try_emplace(shard->indexName, loose).first->second.files.push_back(name);
        }
    }
    std::vector<Save> saves;
    saves.reserve(sets.size());
    for (auto& [name, set] : sets)
        saves.push_back(std::move(set));
    return saves;
}

std::string indexNameOf(const Save& set)
{
    return set.lacksIndex ? ShardName::parse(set.files.front())->indexName : set.files.front();
}

void readShardSet(const Save& set, const Place& place, Assembly& assembly, FindingCode lostIndex)
{
    const std::string name = indexNameOf(set);
    if (set.lacksIndex) {
        const std::string message = printable(place.nameOf(name)) + " is missing, so no loader finds the shards.";
        readWithoutIndex(set.files, name, {lostIndex, message}, place, assembly);
        return;
    }

    ShardIndex index;
    const std::optional<Finding> damage = assembly.readRaw(place, name, [&](const SharedFile& file, FileId /*id*/) {
        index = ShardIndex::read(*file, assembly.builder().stopToken());
    });
    if (const std::vector<std::string> named =
            damage ? shardsNamedFor(name, assembly.list(place)) : std::vector<std::string>();
        !named.empty()) {
        readWithoutIndex(named, name, *damage, place, assembly);
        return;
    }
    const std::vector<std::string> shards = index.shards();
    const std::string byIndex = contains(name, ".bin.index") ? name : ".safetensors";
    nameFormatOfShards(shards.empty() ? byIndex : shards.front(), assembly);
    if (damage) {
        assembly.report(place, *damage);
        return;
    }
    ShardReader(place, assembly).read(name, index, shards);
    if (place.parent == rootNode)
        assembly.builder().addProperty("Shards", groupDigits(shards.size()));
    addIndexMetadata(index, place.parent, assembly.builder());
    reportUnlisted(shards, place, assembly);
}

constexpr Layout shardsLayout = {.find = findShardSets,
                                 .read = [](const Save& save, const Place& place, Assembly& assembly) {
                                     readShardSet(save, place, assembly, FindingCode::WillNotLoad);
                                 }};

} // namespace ckpt::layouts

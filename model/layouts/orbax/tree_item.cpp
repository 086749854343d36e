#include "model/layouts/orbax/tree_item.h"

#include "model/core/name_table.h"
#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/registry.h"
#include "model/layouts/orbax/shardings.h"
#include "model/layouts/orbax/zarr_reader.h"

#include <algorithm>
#include <set>

namespace ckpt::layouts::orbax {
namespace {

constexpr auto emptyContainers = nameTable<GroupKind>({{"Dict", GroupKind::Dictionary},
                                                       {"List", GroupKind::List},
                                                       {"Tuple", GroupKind::Tuple},
                                                       {"NamedTuple", GroupKind::Tuple}});

struct Leaf {
    std::vector<Segment> path{};
    std::string type{};
    bool isInStore = true;
};

/// What the store, `_sharding` and `_strings.json` call a leaf.
std::string storedNameOf(std::span<const Segment> path)
{
    std::vector<std::string> keys(path.size());
    std::ranges::transform(path, keys.begin(), &Segment::text);
    return join(keys, ".");
}

/// In the order of their keys, so that a list's tenth item follows its ninth.
std::vector<Leaf> leavesIn(const Json& tree)
{
    constexpr int positionInList = 1;
    std::vector<Leaf> leaves;
    leaves.reserve(tree.size());
    for (const Json& entry : tree) {
        const Json& value = memberOf(entry, "value_metadata");
        Leaf& leaf = leaves.emplace_back(Leaf{.type = textIn(memberOf(value, "value_type")),
                                              .isInStore = memberOf(value, "skip_deserialize") != true});
        for (const Json& step : memberOf(entry, "key_metadata")) {
            const Json& key = memberOf(step, "key");
            leaf.path.push_back(
                {memberOf(step, "key_type") == positionInList ? Segment::Kind::Index : Segment::Kind::Key,
                 key.is_string() ? textIn(key) : key.dump()});
        }
    }
    std::ranges::stable_sort(leaves, [](const Leaf& a, const Leaf& b) {
        return std::ranges::lexicographical_compare(a.path, b.path, naturalLess, &Segment::text, &Segment::text);
    });
    return leaves;
}

bool holdsDatabase(const Listing& listing)
{
    return listing.hasFile(ocdbt::manifestName) || std::ranges::any_of(listing.folders(), isProcessFolder);
}

/// TensorFlow has a text file of the same name.
bool holdsAggregate(const Listing& listing)
try {
    const std::string path = listing.pathOf(aggregateName);
    const Format* format =
        listing.hasFile(aggregateName) ? formatOf(Input(std::make_shared<File>(path), path)) : nullptr;
    return format && std::ranges::count(format->extensions, ".msgpack") > 0;
} catch (const Error&) {
    return false;
}

class TreeReader {
public:
    TreeReader(const Place& place, Assembly& assembly)
        : m_place(place),
          m_assembly(assembly),
          m_builder(assembly.builder()),
          m_listing(assembly.list(place)),
          m_metadata(readIfThere(treeName)),
          m_leaves(leavesIn(memberOf(m_metadata, "tree_metadata"))),
          m_strings(readIfThere(stringsName)),
          m_shardings(readIfThere(shardingsName)),
          m_store(place, assembly,
                  holdsDatabase(m_listing) || (memberOf(m_metadata, "use_ocdbt") == true && usesStore())),
          m_arrays(m_store, m_builder, memberOf(m_metadata, "store_array_data_equal_to_fill_value") == true)
    {
    }

    void read(bool needsTree)
    {
        const auto isRoot = [](const Leaf& leaf) { return leaf.path.empty(); };
        const bool hasTree = memberOf(m_metadata, "tree_metadata").is_object() &&
                             (m_leaves.size() == 1 || std::ranges::none_of(m_leaves, isRoot));
        if (!hasTree && !m_metadata.is_null())
            m_assembly.report(m_place, {FindingCode::Malformed, nameOf(treeName) + " does not describe a tree."});

        const bool hasAggregate = m_listing.hasFile(aggregateName);
        const bool isTreeRead = hasAggregate && graftAggregate();
        if (hasTree && !isTreeRead)
            std::ranges::for_each(m_leaves, [this](const Leaf& leaf) { addLeaf(leaf); });
        if (!hasTree)
            addUnlistedArrays();
        if (needsTree && !hasAggregate && !m_listing.hasFile(treeName)) {
            m_assembly.report(m_place, {FindingCode::IncompleteSave,
                                        nameOf(treeName) + " is missing, and with it the tree of the arrays."});
        }
        if (!isMissing(m_listing.pathOf(arrayRecordsName)))
            m_assembly.readJson(m_place, std::string(arrayRecordsName));
        m_shardings.describeMeshes(m_builder, m_place.parent);
    }

private:
    /// It adds nothing to the tree, but Orbax does not restore if it is damaged.
    static constexpr std::string_view arrayRecordsName = "array_metadatas/process_0";

    std::string nameOf(std::string_view file) const { return printable(m_place.nameOf(file)); }

    Json readIfThere(std::string_view name)
    {
        return m_listing.hasFile(name) ? m_assembly.readJson(m_place, std::string(name)) : Json();
    }

    bool usesStore() const
    {
        return std::ranges::any_of(m_leaves, [](const Leaf& leaf) { return leaf.isInStore && leaf.type != "string"; });
    }

    /// The name is a JSON pointer there, so a slash in it leads into an object.
    const Json& stringNamed(const std::string& name) const
    {
        const Json* found = &m_strings;
        for (std::size_t start = 0, end = 0; start <= name.size(); start = end + 1) {
            end = std::min(name.find('/', start), name.size());
            found = &memberOf(*found, name.substr(start, end - start));
        }
        return *found;
    }

    Value readString(const std::string& name)
    {
        if (const Json& text = stringNamed(name); text.is_string())
            return Value::ofText(textIn(text));
        if (!m_listing.hasFile(stringsName) || !m_strings.is_null())
            m_assembly.report(m_place, {FindingCode::IncompleteSave,
                                        nameOf(stringsName) + " is missing, or lacks a text of the tree."});
        return Value::opaque("lost");
    }

    /// A value or a tensor, for a leaf that is stored under a name of its own.
    TreeCopier::Changes readStored(const std::string& name, std::string_view type)
    {
        m_named.insert(name);
        if (type == "string")
            return {.value = readString(name)};
        if (std::optional<Value> number = type == "scalar" ? m_arrays.readScalar(name) : std::nullopt)
            return {.value = std::move(number)};
        const bool isOfOtherHandler = !type.empty() && !isAmong(type, {"jax.Array", "np.ndarray", "scalar"});
        if (isOfOtherHandler && !m_store.has(keyIn(name, ".zarray")) && !m_store.has(keyIn(name, "zarr.json"))) {
            return {.tensor = m_builder.addLost(
                        {FindingCode::UnsupportedTensor, "Leaves of the type " + printable(type) +
                                                             " have a handler of their own, and are not decoded."})};
        }
        return {.tensor = m_arrays.addArray(name, m_shardings.placementOf(name))};
    }

    /// False if the file may lack entries.
    bool graftAggregate()
    {
        std::map<std::string, std::string_view> types;
        for (const Leaf& leaf : m_leaves)
            types.emplace(storedNameOf(leaf.path), leaf.type);
        Part part = m_assembly.open(m_place, std::string(aggregateName));
        if (!part.content) {
            m_assembly.report(m_place, *part.failure);
            return false;
        }
        const Checkpoint& own = *part.content;
        m_assembly.graft(part, rootNode, m_place.parent, [&](NodeId id) {
            std::vector<Segment> path;
            for (NodeId step = id; step != rootNode; step = own.node(step).parent)
                path.insert(path.begin(), own.node(step).name);
            const std::string name = storedNameOf(path);
            const Tensor* tensor = Branch(&own, id).tensor();
            if (tensor && tensor->isPlaceholder)
                return readStored(name, types[name]);
            if (own.node(id).kind != NodeKind::Group)
                m_named.insert(name);
            return TreeCopier::Changes();
        });
        m_assembly.adoptFindings(part, true);
        m_lossOfAggregate = part.failure;
        return !part.failure;
    }

    NodeId groupAbove(std::span<const Segment> path)
    {
        NodeId parent = m_place.parent;
        for (std::size_t step = 0; step + 1 < path.size(); ++step) {
            const bool isList = path[step + 1].kind == Segment::Kind::Index;
            parent = m_assembly.group(parent, path[step], isList ? GroupKind::List : GroupKind::Dictionary);
        }
        return parent;
    }

    /// For a leaf that only the aggregate has.
    TreeCopier::Changes lostLeaf(std::string_view type)
    {
        const Finding cause =
            m_lossOfAggregate.value_or(Finding{FindingCode::MissingShard, nameOf(aggregateName) + " is missing."});
        if (!isAmong(type, {"string", "scalar"}))
            return {.tensor = m_builder.addLost(cause)};
        m_assembly.report(m_place, cause);
        return {.value = Value::opaque("lost")};
    }

    void addLeaf(const Leaf& leaf)
    {
        // A damaged aggregate may have given the leaf, or the list of numbers that it is in.
        const std::string name = storedNameOf(leaf.path);
        if (m_lossOfAggregate && (m_named.contains(name) || m_named.contains(name.substr(0, name.rfind('.')))))
            return;
        const NodeId parent = groupAbove(leaf.path);
        const Segment own = leaf.path.empty() ? Segment{Segment::Kind::Invented, "array"} : leaf.path.back();
        if (m_place.folder.empty() && !leaf.path.empty() && leaf.path.front().kind == Segment::Kind::Index)
            m_builder.describeRoot(GroupKind::List);
        if (const std::optional<GroupKind> kind = emptyContainers.meaningOf(leaf.type)) {
            m_assembly.group(parent, own, *kind);
            return;
        }
        TreeCopier::Changes content = {.value = Value::none()};
        if (leaf.type != "None")
            content = leaf.isInStore ? readStored(name, leaf.type) : lostLeaf(leaf.type);
        if (content.tensor)
            m_builder.addName(parent, own, *content.tensor);
        else
            m_builder.addValue(parent, own, std::move(*content.value));
    }

    /// Their names still tell their paths, unless a key has a dot in it.
    void addUnlistedArrays()
    {
        std::vector<std::string> names = m_store.arrayNames();
        std::erase_if(names, [this](const std::string& name) { return m_named.contains(name); });
        std::ranges::sort(names, naturalLess);
        for (const std::string& name : names) {
            std::vector<Segment> path;
            for (const std::string_view step : stepsOf(name))
                path.push_back(Segment::key(std::string(step)));
            m_builder.addName(groupAbove(path), path.back(), m_arrays.addArray(name, m_shardings.placementOf(name)));
        }
    }

    const Place& m_place;
    Assembly& m_assembly;
    CheckpointBuilder& m_builder;
    Listing m_listing;
    Json m_metadata;
    std::vector<Leaf> m_leaves;
    Json m_strings;
    Shardings m_shardings;
    Store m_store;
    ZarrReader m_arrays;
    std::set<std::string> m_named; ///< The leaves that are in the tree.
    std::optional<Finding> m_lossOfAggregate;
};

} // namespace

bool holdsTree(const Listing& listing)
{
    return listing.hasFile(treeName) || listing.hasFile(shardingsName) || holdsDatabase(listing) ||
           holdsAggregate(listing);
}

void readTreeItem(const Place& place, Assembly& assembly, bool needsTree)
{
    TreeReader(place, assembly).read(needsTree);
}

} // namespace ckpt::layouts::orbax

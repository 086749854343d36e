#include "model/codecs/pickle/splice.h"
#include "model/formats/contract/tree_copier.h"
#include "model/formats/contract/twins.h"
#include "model/formats/hdf5/catalog.h"
#include "model/formats/hdf5/hdf5_format.h"

#include <algorithm>

namespace ckpt::hdf5 {
namespace {

/// The range of the twin's values in its file, if those of `own` are whole and can replace them byte for byte.
std::optional<ByteRange> placeFor(const Twins& twins, const Tensor& own, const Tensor& twin)
{
    const Storage& values = twins.cut.storage(own.view.storage);
    const Storage& place = twins.twin.storage(twin.view.storage);
    const bool isAlike = own.dtypeName() == twin.dtypeName() && own.shape() == twin.shape() &&
                         values.byteOrder == place.byteOrder && values.size == place.size;
    if (!isAlike || !values.isWhole() || !place.extent)
        return std::nullopt;
    return place.extent->range;
}

/// A group that survived whole lists all its links. A twin with more links there is another model, and is refused.
class LinkComparison {
public:
    explicit LinkComparison(const Twins& twins)
        : m_twins(twins),
          m_ownBuilder(twins.cut.path(), twins.stop),
          m_twinBuilder(twins.twin.path(), twins.stop),
          m_own({twins.cutBytes}, m_ownBuilder),
          m_twin({twins.twinBytes()}, m_twinBuilder)
    {
    }

    void requireNoMoreLinks(Address ownAddress, Address twinAddress, const std::string& path)
    {
        const Object* own = m_visited.insert(ownAddress).second ? survivorAt(ownAddress) : nullptr;
        if (!own || own->kind != Object::Kind::Group)
            return;
        const Object& twin = m_twin.objectAt(twinAddress);
        std::map<std::string_view, Address> targets;
        for (const Link& link : own->links)
            targets.emplace(link.name, link.target);
        for (const Link& link : twin.links) {
            const auto target = targets.find(link.name);
            if (target != targets.end() && link.kind == Link::Kind::Hard)
                requireNoMoreLinks(target->second, link.target, path + link.name + "/");
            else if (target == targets.end() && own->failures.empty() && twin.links.size() > own->links.size())
                m_twins.refuse("it has " + path + link.name + ", which the source never had");
        }
    }

private:
    const Object* survivorAt(Address address)
    {
        try {
            return &m_own.objectAt(address);
        } catch (const Error& error) {
            if (!error.isDamage() && error.kind() != ErrorKind::WorkerFailed)
                throw;
            return nullptr;
        }
    }

    const Twins& m_twins;
    CheckpointBuilder m_ownBuilder;
    CheckpointBuilder m_twinBuilder;
    Catalog m_own;
    Catalog m_twin;
    std::set<Address> m_visited;
};

/// Every name of either tree, with the source's values wherever they survive.
class TreeUnion {
public:
    explicit TreeUnion(const Twins& twins)
        : m_twins(twins), m_counterparts(counterpartsOf(twins.cut, twins.twin)), m_builder(twins.cut.path(), twins.stop)
    {
        m_builder.setFormat(twins.twin.format());
        addChildren(rootNode, rootNode);
    }

    SharedCheckpoint finish() && { return std::move(m_builder).finish(); }

private:
    void addChildren(NodeId parent, NodeId own)
    {
        const Checkpoint& cut = m_twins.cut;
        std::set<NodeId> claimed;
        for (const NodeId child : cut.children(own)) {
            const Node& node = cut.node(child);
            const std::optional<NodeId> other = m_counterparts[indexOf(child)];
            if (other)
                claimed.insert(*other);
            if (m_twins.isLost(child) && !other)
                m_twins.refuse("it has nothing at " + cut.pathOf(child));
            else if (m_twins.isLost(child))
                m_fromTwin.copyTree(*other, parent, node.name);
            else if (node.kind != NodeKind::Reference)
                addChildren(m_fromCut.copyNode(child, parent, {}), child);
        }
        if (const std::optional<NodeId> other = m_counterparts[indexOf(own)]) {
            for (const NodeId child : m_twins.twin.children(*other)) {
                if (!claimed.contains(child))
                    m_fromTwin.copyTree(child, parent);
            }
        }
    }

    const Twins& m_twins;
    std::vector<std::optional<NodeId>> m_counterparts;
    CheckpointBuilder m_builder;
    TreeCopier m_fromCut{m_twins.cut, m_builder};
    TreeCopier m_fromTwin{m_twins.twin, m_builder};
};

} // namespace

SharedBytes overlay(const Twins& twins, bool comparesMetadata)
{
    const Checkpoint& cut = twins.cut;
    const std::vector<std::optional<NodeId>> counterparts = counterpartsOf(cut, twins.twin);
    std::map<std::uint64_t, SharedBytes> patches;
    for (const NodeId id : cut.nodeIds()) {
        const Node& node = cut.node(id);
        const std::optional<NodeId> other = counterparts[indexOf(id)];
        if (other && (twins.isLost(id) || (node.role == NodeRole::Metadata && !comparesMetadata)))
            continue;
        if (!other || twins.twin.node(*other).kind != node.kind || twins.twin.node(*other).name.text != node.name.text)
            return nullptr;
        if (node.kind == NodeKind::Value && !sameValue(cut.valueAt(id), twins.twin.valueAt(*other)))
            return nullptr;
        if (node.kind != NodeKind::Tensor)
            continue;
        const Tensor& own = cut.tensor(cut.tensorAt(id));
        const Tensor& twin = twins.twin.tensor(twins.twin.tensorAt(*other));
        if (const std::optional<ByteRange> place = placeFor(twins, own, twin))
            patches[place->offset] = cut.storage(own.view.storage).bytes;
        else if (own.elementCount() > 0 || twin.elementCount() > 0)
            return nullptr;
    }

    const SharedBytes twin = twins.twinBytes();
    auto file = std::make_shared<pickle::Splice>();
    for (const auto& [offset, values] : patches) {
        if (offset < file->size())
            return nullptr;
        file->append(slice(twin, {file->size(), offset - file->size()}));
        file->append(values);
    }
    file->append(slice(twin, {file->size(), twin->size() - file->size()}));
    return file;
}

WritePlan complete(const Twins& twins)
{
    // A writer that was killed may have left its groups as they were some time before.
    const std::span<const Finding> findings = twins.cut.findings();
    if (!twins.cut.children(rootNode).empty() &&
        std::ranges::find(findings, FindingCode::NeverClosed, &Finding::code) == findings.end())
        LinkComparison(twins).requireNoMoreLinks(rootAddress, rootAddress, "");
    if (const SharedBytes file = overlay(twins, true))
        return planBytes(file);

    const SharedCheckpoint content = TreeUnion(twins).finish();
    if (!content->format().hasWriter)
        twins.refuse("its plain values or its layout differ from the source's, and a JLD file cannot be built anew");
    for (const TensorId id : content->tensorIds()) {
        if (content->tensor(id).status != TensorStatus::Ok)
            twins.refuse("the file has to be built anew, and " + content->pathOf(id) + " cannot be decoded");
    }
    WritePlan plan = write(*content);
    PlannedFile& file = plan.files.front();
    file.write = [content, write = std::move(file.write)](ByteSink& sink) { write(sink); };
    return plan;
}

} // namespace ckpt::hdf5

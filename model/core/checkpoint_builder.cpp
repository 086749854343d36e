#include "model/core/checkpoint_builder.h"

#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/io/system.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

namespace ckpt {
namespace {

/// A shared object is shown again until the copies have this many nodes more than the rest of the tree.
constexpr std::uint64_t repeatAllowance = 20'000;

/// Tensors with one hash are all compared with each other, so it covers each field in which many can differ.
std::size_t hashOf(const Tensor& tensor)
{
    if (!tensor.pieces.empty())
        return hashOf({.view = tensor.pieces.front().view});
    const std::size_t storage = indexOf(tensor.view.storage);
    std::size_t hash = 0;
    const auto mix = [&](std::uint64_t number) { hash = (hash ^ number) * 0x9E3779B97F4A7C15 + (hash >> 32); };
    for (const TensorView* view : tensor.views()) {
        mix(indexOf(view->storage) - storage);
        mix(view->byteOffset);
        std::ranges::for_each(view->shape, mix);
        std::ranges::for_each(view->strides, mix);
    }
    std::ranges::for_each(tensor.shape(), mix);
    if (tensor.quantization) {
        mix(std::hash<double>()(tensor.quantization->scale));
        mix(tensor.quantization->zeroPoint);
    }
    return hash + storage; // Unmixed, it keeps like tensors in neighbouring buckets, and so in cache.
}

bool sameElements(const Tensor& a, const Tensor& b)
{
    if (!a.pieces.empty()) // Each has a storage of its own that joins them.
        return a.pieces == b.pieces && a.shape() == b.shape();
    return a.view == b.view && a.quantization == b.quantization && a.sparsity == b.sparsity && a.mask == b.mask &&
           a.negated == b.negated && a.conjugated == b.conjugated;
}

/// The least size at which a cut file would hold its storages. Those whose very place is lost come after all others.
std::uint64_t intendedSizeOf(const Checkpoint& checkpoint, const Finding& cut)
{
    std::uint64_t end = 0; // Not the file's size, since zeros or noise may stand where lost storages were.
    bool isCompressed = false;
    for (const StorageId id : checkpoint.storageIds()) {
        const Storage& storage = checkpoint.storage(id);
        end = std::max(end, storage.extent ? storage.extent->range.end() : 0);
        isCompressed = isCompressed || (storage.bytes && !storage.bytes->seeksCheaply());
    }
    if (end == 0)
        end = checkpoint.files().front().size;
    std::set<StorageId> unplaced;
    for (const TensorId id : isCompressed ? std::span<const TensorId>() : cut.tensors) {
        for (const TensorView* view : checkpoint.tensor(id).views()) {
            const Storage& storage = checkpoint.storage(view->storage);
            if (!storage.bytes && !storage.extent && unplaced.insert(view->storage).second)
                end += std::min(storage.size, UINT64_MAX - end);
        }
    }
    return end;
}

} // namespace

CheckpointBuilder::CheckpointBuilder(std::string path, std::stop_token stop) : m_stop(std::move(stop))
{
    static std::atomic<std::uint64_t> serials;
    m_checkpoint.m_serial = ++serials;
    m_checkpoint.m_path = std::move(path);
    m_checkpoint.m_nodes.emplace_back();
    m_checkpoint.m_childListOf.push_back(0);
    m_pathSizes.push_back(0);
}

void CheckpointBuilder::addProperty(std::string name, std::string value)
{
    m_checkpoint.m_properties.push_back({std::move(name), std::move(value)});
}

FileId CheckpointBuilder::addFile(const SharedFile& file)
{
    const auto [known, isNew] = m_fileIds.try_emplace(file.get(), static_cast<FileId>(m_fileIds.size()));
    if (isNew) {
        m_checkpoint.m_openFiles.push_back(file);
        m_checkpoint.m_files.push_back({file->path(), file->size()});
    }
    return known->second;
}

Composition& CheckpointBuilder::composition()
{
    std::optional<Composition>& composition = m_checkpoint.m_composition;
    return composition ? *composition : composition.emplace();
}

void CheckpointBuilder::recordDevice(const Placement& placement)
{
    std::vector<Placement>& devices = m_checkpoint.m_devices;
    const auto place = std::ranges::lower_bound(devices, placement);
    if (placement.isDevice() && (place == devices.end() || *place != placement))
        devices.insert(place, placement);
    limits::devices.enforce(devices.size());
}

StorageId CheckpointBuilder::addStorage(Storage storage)
{
    (draft().composition() ? limits::pieces : limits::nodes).enforce(m_checkpoint.m_storages.size() + 1);
    recordDevice(storage.placement);
    std::deque<Placement>& placements = m_checkpoint.m_placements;
    const auto [placement, isNew] = m_placementIds.try_emplace(storage.placement, placements.size());
    if (isNew)
        placements.push_back(std::move(storage.placement));
    m_checkpoint.m_storages.push_back({storage.size, storage.extent, storage.crc32, storage.byteOrder,
                                       placement->second, storage.bytes != nullptr, storage.crcKind});
    m_checkpoint.m_storedBytes.push_back(std::move(storage.bytes));
    return static_cast<StorageId>(m_checkpoint.m_storages.size() - 1);
}

std::optional<TensorId> CheckpointBuilder::findEqual(const Tensor& tensor, std::size_t hash) const
{
    for (auto [entry, end] = m_tensorsByHash.equal_range(hash); entry != end; ++entry) {
        if (sameElements(draft().tensor(entry->second), tensor))
            return entry->second;
    }
    return std::nullopt;
}

TensorId CheckpointBuilder::addTensor(Tensor tensor)
{
    requireNoOverflow(tensor);
    const std::size_t hash = hashOf(tensor);
    if (const std::optional<TensorId> equal = findEqual(tensor, hash))
        return *equal;

    limits::nodes.enforce(m_checkpoint.m_tensors.size() + 1);
    const auto id = static_cast<TensorId>(m_checkpoint.m_tensors.size());
    tensor.status = TensorStatus::Ok;
    tensor.mainName = rootNode;
    m_checkpoint.m_tensors.push_back(std::move(tensor));
    m_tensorsByHash.emplace(hash, id);
    checkBounds(id);
    return id;
}

TensorId CheckpointBuilder::addLost(Finding cause, DType dtype, const std::optional<Shape>& shape, Placement placement)
{
    const StorageId storage = addStorage({.placement = std::move(placement)});
    const TensorId id = addTensor(
        {.view = TensorView::rowMajor(storage, dtype, shape.value_or(Shape())), .shapeIsKnown = shape.has_value()});
    report(std::move(cause), id);
    return id;
}

TensorId CheckpointBuilder::addComputed(SharedBytes elements, DType dtype, Shape shape, Placement placement)
{
    const std::uint64_t size = elements->size();
    const StorageId storage =
        addStorage({.bytes = std::move(elements), .size = size, .placement = std::move(placement)});
    return addTensor({.view = TensorView::rowMajor(storage, dtype, std::move(shape))});
}

void CheckpointBuilder::checkBounds(TensorId id)
{
    for (const TensorView* view : draft().tensor(id).views()) {
        const Storage& storage = draft().storage(view->storage);
        const ByteRange span = view->span();
        // How far elements of an unknown type reach is not known, so they need all of their storage.
        if (!storage.bytes || (storage.bytes->contains(span) && (view->dtype != DType::Unknown || storage.isWhole())))
            continue;
        if (span.end() <= storage.size)
            m_cutTensors.push_back(id); // Reported at the end, when the file's intended length is known.
        else
            report({.code = FindingCode::BadOffsets, .message = "The values would lie outside their storage."}, id);
        return;
    }
}

std::optional<Extent> CheckpointBuilder::adoptExtent(const Checkpoint& other, const std::optional<Extent>& extent)
{
    if (!extent || other.files().empty()) // What was read from memory has no place in a file.
        return std::nullopt;
    return Extent{addFile(other.openFiles()[indexOf(extent->file)]), extent->range};
}

StorageId CheckpointBuilder::adoptStorage(const Checkpoint& other, StorageId id,
                                          const std::optional<Placement>& placement)
{
    std::vector<std::optional<StorageId>>& known = m_adoptedStorages[other.m_serial];
    known.resize(other.storageIds().size());
    std::optional<StorageId>& adopted = known[indexOf(id)];
    if (!adopted) {
        Storage storage = other.storage(id);
        storage.placement = placement.value_or(storage.placement);
        storage.extent = adoptExtent(other, storage.extent);
        adopted = addStorage(std::move(storage));
    }
    return *adopted;
}

TensorId CheckpointBuilder::adoptTensor(const Checkpoint& other, TensorId id, const std::optional<Placement>& placement)
{
    Tensor tensor = other.tensor(id);
    for (TensorView* view : tensor.viewsAndPieces())
        view->storage = adoptStorage(other, view->storage, placement);

    const TensorId adopted = addTensor(std::move(tensor));
    if (other.tensor(id).status == TensorStatus::Ok)
        return adopted;
    for (const Finding& cause : other.findings()) {
        if (!std::ranges::binary_search(cause.tensors, id))
            continue;
        Finding copy = {cause.code, cause.message, cause.remedy, cause.snippet};
        if (other.path() != draft().path()) // One file of several.
            copy.message = printable(draft().shortNameOf(other.path())) + ": " + copy.message;
        copy.extent = adoptExtent(other, cause.extent);
        report(std::move(copy), adopted);
    }
    return adopted;
}

void CheckpointBuilder::chargeText(std::uint64_t bytes)
{
    m_textBytes += bytes;
    limits::textBytes.enforce(m_textBytes);
}

NodeId CheckpointBuilder::addNode(NodeId parent, Node node)
{
    throwIfCancelled(m_stop);
    const Node& above = draft().node(parent);
    limits::nesting.enforce(above.depth + 1U);
    limits::nodes.enforce(m_checkpoint.m_nodes.size());

    // Reports spell out whole paths, so one long name above many entries costs its length for each of them.
    const std::uint64_t pathSize = m_pathSizes[indexOf(parent)] + node.name.text.size() + 1;
    chargeText(pathSize + node.typeName.size());

    const auto id = static_cast<NodeId>(m_checkpoint.m_nodes.size());
    std::uint32_t& list = m_checkpoint.m_childListOf[indexOf(parent)];
    if (list == 0) {
        list = static_cast<std::uint32_t>(m_checkpoint.m_childLists.size());
        m_checkpoint.m_childLists.emplace_back();
    }
    std::vector<NodeId>& siblings = m_checkpoint.m_childLists[list];
    node.parent = parent;
    node.row = static_cast<std::uint32_t>(siblings.size());
    node.depth = above.depth + 1;
    if (node.role == NodeRole::Content)
        node.role = above.kind == NodeKind::Tensor ? NodeRole::Part : above.role;
    siblings.push_back(id);
    m_checkpoint.m_nodes.push_back(std::move(node));
    m_checkpoint.m_childListOf.push_back(0);
    m_pathSizes.push_back(pathSize);
    return id;
}

void CheckpointBuilder::describeRoot(GroupKind kind, std::string typeName)
{
    m_checkpoint.m_nodes.front().groupKind = kind;
    m_checkpoint.m_nodes.front().typeName = std::move(typeName);
}

NodeId CheckpointBuilder::addGroup(NodeId parent, Segment name, GroupKind kind, std::string typeName)
{
    return addNode(parent, {.name = std::move(name), .typeName = std::move(typeName), .groupKind = kind});
}

NodeId CheckpointBuilder::addValue(NodeId parent, Segment name, Value value)
{
    chargeText(value.footprint());
    const auto payload = static_cast<std::uint32_t>(m_checkpoint.m_values.size());
    m_checkpoint.m_values.push_back(std::move(value));
    return addNode(parent, {.name = std::move(name), .payload = payload, .kind = NodeKind::Value});
}

NodeId CheckpointBuilder::addName(NodeId parent, Segment name, TensorId tensor, NodeRole role)
{
    const auto payload = static_cast<std::uint32_t>(tensor);
    const NodeId id =
        addNode(parent, {.name = std::move(name), .payload = payload, .kind = NodeKind::Tensor, .role = role});
    NodeId& mainName = m_checkpoint.m_tensors[payload].mainName;
    if (mainName == rootNode || draft().node(id).role < draft().node(mainName).role)
        mainName = id;
    return id;
}

bool CheckpointBuilder::isAncestorOrSelf(NodeId ancestor, NodeId node) const
{
    while (node != ancestor && node != rootNode)
        node = draft().node(node).parent;
    return node == ancestor;
}

NodeId CheckpointBuilder::addRepeat(NodeId parent, Segment name, NodeId first)
{
    const Node& original = draft().node(first);
    const std::uint64_t ownNodes = m_checkpoint.m_nodes.size() - m_repeatedNodes;
    const bool affordable =
        m_repeatedNodes < ownNodes + repeatAllowance && draft().node(parent).depth < limits::nesting.most / 2;
    if (original.kind != NodeKind::Group || (affordable && !isAncestorOrSelf(first, parent)))
        return repeatNode(parent, std::move(name), first);
    return addReference(parent, std::move(name), first);
}

NodeId CheckpointBuilder::addReference(NodeId parent, Segment name, NodeId target)
{
    const auto payload = static_cast<std::uint32_t>(target);
    return addNode(parent, {.name = std::move(name), .payload = payload, .kind = NodeKind::Reference});
}

NodeId CheckpointBuilder::repeatNode(NodeId parent, Segment name, NodeId original)
{
    Node node = draft().node(original);
    node.name = std::move(name);
    if (node.role == draft().node(node.parent).role)
        node.role = NodeRole::Content; // It was inherited, and the new parent has its own.
    if (node.kind == NodeKind::Value)
        chargeText(draft().valueAt(original).footprint());
    const NodeId copy = node.kind == NodeKind::Tensor
                            ? addName(parent, std::move(node.name), TensorId{node.payload}, node.role)
                            : addNode(parent, std::move(node));
    ++m_repeatedNodes;
    for (std::size_t row = 0; row < draft().children(original).size(); ++row) {
        const NodeId child = draft().children(original)[row];
        addRepeat(copy, draft().node(child).name, child);
    }
    return copy;
}

void CheckpointBuilder::setRole(NodeId id, NodeRole role)
{
    m_checkpoint.m_nodes[indexOf(id)].role = role;
}

void CheckpointBuilder::report(Finding finding)
{
    const std::vector<TensorId> tensors = std::exchange(finding.tensors, {});
    const TensorStatus status = finding.tensorStatus();
    const auto isExplained = [&](TensorId id) {
        return status != TensorStatus::Ok && draft().tensor(id).status != TensorStatus::Ok;
    };
    if (!tensors.empty() && std::ranges::all_of(tensors, isExplained))
        return;

    std::vector<Finding>& findings = m_checkpoint.m_findings;
    const auto [entry, isNew] = m_findingsByCause.try_emplace({finding.code, finding.message}, findings.size());
    if (isNew) {
        chargeText(finding.message.size());
        if (finding.remedy.empty())
            finding.remedy = usualRemedy(finding.code);
        findings.push_back(std::move(finding));
    }
    for (const TensorId id : tensors) {
        if (isExplained(id))
            continue;
        findings[entry->second].tensors.push_back(id);
        if (status != TensorStatus::Ok)
            m_checkpoint.m_tensors[indexOf(id)].status = status;
    }
}

void CheckpointBuilder::report(Finding finding, TensorId tensor)
{
    finding.tensors = {tensor};
    report(std::move(finding));
}

void CheckpointBuilder::discardContent()
{
    CheckpointBuilder fresh(draft().path(), m_stop);
    fresh.m_checkpoint.m_format = m_checkpoint.m_format;
    for (const SharedFile& file : draft().openFiles())
        fresh.addFile(file);
    *this = std::move(fresh);
    releaseFreedMemory();
}

void CheckpointBuilder::reportCutStorages()
{
    // The reader may already have said that the file is cut, and know better by how much.
    std::vector<Finding>& findings = m_checkpoint.m_findings;
    auto known = std::ranges::find(findings, FindingCode::Truncated, &Finding::code);
    if (!m_cutTensors.empty()) {
        report({.code = FindingCode::Truncated,
                .message = known == findings.end() ? "The values were cut off." : known->message,
                .tensors = std::move(m_cutTensors)});
        known = std::ranges::find(findings, FindingCode::Truncated, &Finding::code);
    }
    if (known == findings.end() || draft().files().size() != 1 || draft().composition())
        return;
    const std::uint64_t size = draft().files().front().size;
    const std::uint64_t intended = intendedSizeOf(draft(), *known);
    if (intended > std::max(size, known->extent ? known->extent->range.end() : 0)) {
        Finding measured = Finding::cutShort(intended, size);
        known->message = std::move(measured.message);
        known->extent = measured.extent;
    }
}

/// Damage can stop a reader between adding a tensor and naming it.
void CheckpointBuilder::nameUnnamedTensors()
{
    for (const TensorId id : draft().tensorIds()) {
        if (draft().tensor(id).mainName == rootNode)
            addName(rootNode, {Segment::Kind::Invented, "unnamed_" + std::to_string(indexOf(id))}, id);
    }
}

SharedCheckpoint CheckpointBuilder::finish() &&
{
    nameUnnamedTensors();
    reportCutStorages();

    // A tensor is never left `ok` without values that we can decode.
    for (const TensorId id : draft().tensorIds()) {
        const Tensor& tensor = draft().tensor(id);
        const auto isMissing = [&](const TensorView* view) { return !draft().storageInfo(view->storage).hasBytes; };
        if (tensor.status != TensorStatus::Ok)
            continue;
        if (!tensor.shapeIsKnown || std::ranges::any_of(tensor.views(), isMissing)) {
            report({.code = FindingCode::Malformed, .message = "The values are missing from the file."}, id);
        } else if (tensor.dtype() == DType::Unknown) {
            const std::string message = "Elements of type " + std::string(tensor.dtypeName()) + " are not decoded.";
            report({.code = FindingCode::UnsupportedTensor, .message = message}, id);
        }
    }

    std::ranges::stable_sort(m_checkpoint.m_duplicates, {}, &Duplicate::tensor);
    for (Finding& finding : m_checkpoint.m_findings) {
        std::ranges::sort(finding.tensors);
        finding.tensors.erase(std::ranges::unique(finding.tensors).begin(), finding.tensors.end());
    }
    return std::make_shared<const Checkpoint>(std::move(m_checkpoint));
}

} // namespace ckpt

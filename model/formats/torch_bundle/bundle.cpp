#include "model/formats/torch_bundle/bundle.h"

#include "model/core/text.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/python/editing.h"
#include "model/formats/pytorch/legacy_file.h"
#include "model/formats/torch_bundle/json_objects.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// `torch.export` saves a fake tensor as an empty member, and loads that as zeros.
Finding fakeTensorFinding()
{
    return {.code = FindingCode::PointerOnly,
            .message = "These were fake tensors when the model was saved, which have a shape but no values. They load "
                       "as zeros.",
            .remedy = "Export the model with its real weights, or fill the values from another checkpoint."};
}

Finding namelessFinding()
{
    return {.code = FindingCode::UnsupportedTensor,
            .message = "These bytes survive, but their names, shapes and dtypes were saved after them, and are lost.",
            .remedy = "Another save of the same model can supply those: fill this one from it."};
}

} // namespace

std::optional<python::Instance> Bundle::Presentation::instanceOf(const Object& object) const
{
    const auto found = instances.find(&object);
    return found == instances.end() ? std::nullopt : std::optional(found->second);
}

Bundle::Bundle(const SharedBytes& file, zip::Loader loader, CheckpointBuilder& builder, python::Origins* origins)
    : m_members(file, loader, builder),
      m_context{m_graph, builder, {file, std::nullopt, builder.stopToken()}, 2},
      m_origins(origins),
      m_numpy(m_context)
{
}

Object& Bundle::readJson(const std::string& name)
{
    Object* root = &Object::missing();
    if (const std::optional<std::string> text = m_members.readText(name))
        m_members.attemptOn(name, [&] { root = &parseJson(m_graph, *text); });
    return *root;
}

Object& Bundle::readSave(const std::string& name)
{
    if (!m_members.find(name))
        return Object::missing();
    const pickle::Pickle& objects =
        m_saves.try_emplace(name, name, m_members, m_graph, m_storages, builder().stopToken()).first->second.objects();
    if (objects.damage)
        m_context.damage = m_members.archive().damage().value_or(*objects.damage);
    return objects.root ? *objects.root : Object::missing();
}

pickle::Pickle Bundle::readPickle(const std::string& name, const SharedBytes& bytes)
{
    pickle::Pickle objects = pickle::read(m_graph, bytes, 0, builder().stopToken());
    if (objects.damage) {
        m_members.report(name, *objects.damage);
        m_context.damage = m_members.archive().damage().value_or(*objects.damage);
    }
    return objects;
}

StoredBytes* Bundle::addStorage(const std::string& name)
{
    m_storageMembers.insert(name);
    const zip::Entry* entry = m_members.claim(name);
    if (entry && !m_storages.contains(name))
        m_storages[name] = storedBytesOf(m_members.archive(), *entry, false);
    return entry ? &m_storages[name] : nullptr;
}

Object& Bundle::makeTensor(const std::string& name, const TensorView& view, const Placement& placement)
{
    if (const std::string location = placement.toString(); location.size() > Object::longestLoaded)
        throw Error(ErrorKind::Malformed, "A tensor's device is not one that PyTorch has.");
    requireNoOverflow({.view = view});
    StoredBytes* stored = addStorage(name);
    const std::uint64_t end = view.span().end();
    if (stored && stored->storage.size == 0 && elementCount(view.shape) > 0)
        *stored = {.fault = fakeTensorFinding()};
    const std::uint64_t size = stored && stored->storage.isWhole() ? stored->storage.size : end;
    return makeStridedTensor(
        m_graph, makeStorageId(m_graph, Container::Zip, name, view.dtype, size, placement.toString()), view);
}

void Bundle::present(const Object& object, python::Instance instance)
{
    m_presentation.instances[&object] = std::move(instance);
}

Object& Bundle::makeInstance(python::Instance instance)
{
    Object& object = m_graph.call(m_graph.none(), m_graph.tuple({})); // Libraries are asked only about calls.
    present(object, std::move(instance));
    return object;
}

void Bundle::buildTree(Object& root)
{
    python::spreadEntries(m_graph);
    m_imports.collect(m_graph);
    const StorageSource source = {&m_storages, Container::Zip, byteOrder(),
                                  m_members.hasLoss() ? m_members.archive().damage() : std::nullopt};
    m_libraries = {&m_presentation, &m_torch.emplace(m_context, m_numpy, m_imports, source), &m_numpy};
    python::buildTree(m_context, m_libraries, root, m_origins);
    m_torch->addUnreachedStorages();
}

void Bundle::reportImports(bool onlyDangers)
{
    CheckpointBuilder all(builder().draft().path());
    m_imports.report(all);
    for (const Finding& finding : all.draft().findings()) {
        if (!onlyDangers || finding.code == FindingCode::DangerousImport)
            builder().report(finding);
    }
}

void Bundle::addExtraFiles(std::string_view folder)
{
    std::optional<NodeId> group;
    for (const std::string& name : m_members.names(folder)) {
        const std::uint64_t size = m_members.find(name)->size;
        const std::optional<std::string> text = size <= mebibyte ? m_members.readText(name) : std::nullopt;
        if (!group) {
            group = builder().addGroup(rootNode, Segment::key("extra_files"), GroupKind::Dictionary);
            builder().setRole(*group, NodeRole::Metadata);
        }
        builder().addValue(*group, Segment::key(name.substr(folder.size())),
                           text && validUtf8(*text) == text ? Value::ofText(*text) : Value::opaque(readableSize(size)));
    }
}

void Bundle::addNameless(std::string_view folder)
{
    if (!m_members.hasLoss())
        return;
    for (const std::string& name : m_members.names(folder)) {
        const zip::Entry& entry = *m_members.find(name);
        if (!isNumbered(name) || entry.state != zip::Entry::State::Whole || m_members.isClaimed(entry))
            continue;
        const StorageId storage = builder().addStorage(addStorage(name)->storage);
        const TensorId id = builder().addTensor({.view = TensorView::rowMajor(storage, DType::Unknown, {entry.size})});
        builder().addName(rootNode, {Segment::Kind::Invented, "storage_" + std::to_string(indexOf(id))}, id);
        builder().report(namelessFinding(), id);
    }
}

python::Relocate Bundle::deviceRecorder()
{
    return [this](const Placement& recorded) {
        builder().recordDevice(recorded);
        return recorded;
    };
}

std::optional<WritePlan> Bundle::applyEdits(const Edits& edits)
{
    if (m_members.hasLoss() || (byteOrder() == std::endian::big && !edits.fills.empty()))
        return std::nullopt;
    std::optional<WritePlan> plan = python::applyEdits(m_context, m_libraries, *m_origins, edits);
    if (!plan)
        return std::nullopt;
    noteTrailingBytes(builder().draft(), plan->notes);
    if (std::ranges::any_of(m_saves, [](const auto& each) { return each.second.isLegacy(); }))
        LegacyFile::convertForZip(m_graph);
    for (const auto& [name, save] : m_saves)
        m_members.replace(name, save.content(m_storages));
    m_unusedMembers = m_storageMembers;
    return plan;
}

std::string Bundle::memberFor(const StorageRef& ref, const std::string& prefix)
{
    const StoredBytes* stored = requireValues(m_storages, ref);
    m_unusedMembers.erase(ref.key);
    if (!stored || m_storageMembers.contains(ref.key))
        return ref.key;
    std::string name = prefix + "filled_" + ref.key.substr(ref.key.find(' ') + 1);
    while (m_members.find(name))
        name += '_';
    m_members.replace(name, Members::Content::of(stored->storage.bytes));
    return name;
}

WritePlan Bundle::planCopy(WritePlan plan)
{
    for (const std::string& name : m_unusedMembers)
        m_members.remove(name);
    m_members.planCopy(plan);
    return plan;
}

bool keepsStructure(const Edits& edits)
{
    return edits.drops.empty() && edits.renames.empty() && edits.values.empty() && edits.removals.empty();
}

} // namespace ckpt::pytorch

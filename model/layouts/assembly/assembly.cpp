#include "model/layouts/assembly/assembly.h"

#include "model/analysis/statistics/parallel.h"
#include "model/core/target_name.h"
#include "model/core/text.h"
#include "model/formats/registry.h"
#include "model/io/error.h"
#include "model/layouts/assembly/meaning.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ckpt::layouts {

Assembly::Assembly(CheckpointBuilder& builder, const std::string& folder) : m_builder(builder)
{
    composition().folder = folder;
}

void Assembly::setFormat(std::string_view id, std::string_view name, std::string_view conversionExtension)
{
    if (!draft().format().isKnown())
        m_builder.setFormat({.id = id, .name = name, .conversionExtension = conversionExtension});
}

std::string Assembly::pathOf(const Place& place, std::string_view name) const
{
    const std::string& folder = draft().composition()->folder;
    return place.folder.empty() && name.empty() ? folder : joinPath(folder, place.nameOf(name));
}

std::optional<Finding> Assembly::obstacleTo(const Place& place, const std::string& name) const
{
    return obstacleToOpening(name, pathOf(place, name), place.nameOf(name));
}

std::optional<Finding> Assembly::readRaw(const Place& place, const std::string& name,
                                         const std::function<void(const SharedFile&, FileId)>& read)
{
    std::optional<Finding> failure = obstacleTo(place, name);
    try {
        if (!failure) {
            const auto file = std::make_shared<const File>(pathOf(place, name));
            read(file, m_builder.addFile(file));
        }
    } catch (const Error& error) {
        if (!error.isDamage() && error.kind() != ErrorKind::System)
            throw;
        failure = Finding::from(error);
        failure->message = printable(place.nameOf(name)) + ": " + failure->message;
    }
    if (failure)
        failure->isOfTrainingState = place.isState;
    return failure;
}

Json Assembly::readJson(const Place& place, const std::string& name)
{
    Json json;
    std::optional<Finding> failure =
        readRaw(place, name, [&](const SharedFile& file, FileId /*id*/) { json = parseJson(*file); });
    if (!failure) {
        m_recipe.descriptions.push_back(place.nameOf(name));
        return json;
    }
    if (failure->code == FindingCode::MissingShard)
        failure->code = FindingCode::IncompleteSave;
    else if (failure->verdict() == Verdict::Corrupt)
        failure->remedy = "Copy this file again, or take it from another save of the same model.";
    report(place, std::move(*failure));
    return json;
}

Part Assembly::read(const Place& place, const std::string& name) const
{
    Part part = {.name = place.nameOf(name), .place = place, .failure = obstacleTo(place, name)};
    if (part.failure)
        part.failure->isOfTrainingState = place.isState;
    else
        part.content = openFile(pathOf(place, name), m_builder.stopToken());
    return part;
}

void Assembly::admit(const Part& part)
{
    ++m_partCount;
    if (!part.content)
        return;
    for (const SharedFile& file : part.content->openFiles())
        m_builder.addFile(file);
    m_checksumsValues =
        m_checksumsValues && (part.content->format().checksumsValues || part.content->tensorIds().size() == 0);
}

Part Assembly::open(const Place& place, const std::string& name)
{
    Part part = read(place, name);
    admit(part);
    return part;
}

void Assembly::openEach(const Place& place, std::span<const std::string> names, const std::function<void(Part&)>& take)
{
    constexpr std::size_t atOnce = 32;
    for (std::size_t first = 0; first < names.size(); first += atOnce) {
        std::vector<Part> parts(std::min(atOnce, names.size() - first));
        parallelFor(parts.size(), Execution{m_builder.stopToken()}.forReading(),
                    [&](std::size_t i) { parts[i] = read(place, names[first + i]); });
        for (Part& part : parts) {
            admit(part);
            take(part);
        }
    }
}

NodeId Assembly::group(NodeId parent, const Segment& name, GroupKind kind, const std::string& typeName)
{
    const auto [known, isNew] = m_known.try_emplace({parent, name.text});
    if (isNew || draft().node(known->second.node).kind != NodeKind::Group)
        known->second = {m_builder.addGroup(parent, name, kind, typeName), 0};
    return known->second.node;
}

void Assembly::graft(Part& part, NodeId from, NodeId parent, const TreeCopier::Rule& rule)
{
    if (!part.content)
        return;
    if (draft().node(parent).role != NodeRole::Metadata) {
        for (const Placement& device : part.content->devices())
            m_builder.recordDevice(device);
    }
    ++m_grafts;
    TreeCopier copier(*part.content, m_builder);
    graftBelow(part, copier, from, parent, rule);
}

void Assembly::graftBelow(Part& part, TreeCopier& copier, NodeId from, NodeId parent, const TreeCopier::Rule& rule)
{
    for (const NodeId own : part.content->children(from)) {
        const Node& node = part.content->node(own);
        std::optional<TreeCopier::Changes> changes = rule ? rule(own) : TreeCopier::Changes();
        if (!changes || node.kind == NodeKind::Reference)
            continue;
        const bool isReplaced = changes->value.has_value();
        const auto [known, isNew] = m_known.try_emplace({parent, node.name.text});
        if (isNew || known->second.graft == m_grafts)
            known->second = {copier.copyNode(own, parent, std::move(*changes)), m_grafts};
        else if (node.kind != NodeKind::Group || draft().node(known->second.node).kind != NodeKind::Group)
            continue;
        part.nodes[own] = known->second.node;
        if (!isReplaced)
            graftBelow(part, copier, own, known->second.node, rule);
    }
}

/// The same finding, with the whole's ids.
Finding Assembly::translated(const Finding& finding, const Part& part)
{
    const Checkpoint& own = *part.content;
    Finding copy = finding;
    copy.tensors.clear();
    for (const TensorId id : finding.tensors) {
        // A tensor that a layout has put in this one's place does not share its faults.
        const auto name = part.nodes.find(own.tensor(id).mainName);
        if (name != part.nodes.end() && draft().tensor(draft().tensorAt(name->second)).status == own.tensor(id).status)
            copy.tensors.push_back(draft().tensorAt(name->second));
    }
    const auto node = part.nodes.find(finding.node.value_or(rootNode));
    copy.node = node == part.nodes.end() ? std::nullopt : std::optional(node->second);
    copy.extent = m_builder.adoptExtent(own, finding.extent);
    copy.isOfTrainingState = part.place.isState;
    if (copy.code == FindingCode::UnsupportedFormat && !own.format().isKnown()) {
        copy.code = FindingCode::Malformed; // The folder calls for it, so it is a damaged checkpoint.
        copy.remedy.clear();
    }
    return copy;
}

void Assembly::adoptFindings(Part& part, bool hasOwnLoader)
{
    if (!part.content)
        return;
    const std::string name = printable(part.name);
    for (const Finding& finding : part.content->findings()) {
        if (finding.code == FindingCode::ChangedOnDisk)
            throw Error(ErrorKind::ChangedOnDisk, finding.message);
        Finding copy = translated(finding, part);
        const bool isOnlyOfOthers =
            copy.tensors.empty() && !finding.tensors.empty() && copy.verdict() < Verdict::Corrupt;
        if (copy.code == FindingCode::WillNotLoad ? hasOwnLoader || part.place.isState : isOnlyOfOthers)
            continue;
        if (copy.tensorStatus() == TensorStatus::Ok) {
            const std::vector<TensorId> tensors = std::exchange(copy.tensors, {});
            CommonFinding& common =
                m_commonFindings.try_emplace({copy.code, copy.message}, CommonFinding{copy}).first->second;
            common.finding.tensors.insert(common.finding.tensors.end(), tensors.begin(), tensors.end());
            common.finding.isOfTrainingState = common.finding.isOfTrainingState && copy.isOfTrainingState;
            common.files.push_back(name);
            continue;
        }
        copy.message = name + ": " + copy.message;
        if (!part.failure && copy.verdict() >= Verdict::Corrupt && copy.cure == Cure::None) {
            part.failure = copy;
            part.failure->tensors.clear();
        }
        m_builder.report(std::move(copy));
    }
}

const Part& Assembly::addFile(const Place& place, const std::string& name, const std::string& groupName, NodeRole role)
{
    Part part = open(place, name);
    if (!part.content)
        report(place, *part.failure);
    if (part.content && !groupName.empty()) {
        const Node& root = part.content->node(rootNode);
        part.place.parent = group(place.parent, Segment::key(groupName), root.groupKind, root.typeName);
        if (role != NodeRole::Content)
            m_builder.setRole(part.place.parent, role);
    }
    graft(part, rootNode, part.place.parent);
    adoptFindings(part);
    return m_recipe.parts.emplace_back(std::move(part));
}

void Assembly::report(const Place& place, Finding finding)
{
    finding.isOfTrainingState = place.isState;
    m_builder.report(std::move(finding));
}

void Assembly::compareLater(TensorId tensor, const TensorReader& original, const TensorReader& copy,
                            std::shared_ptr<const Finding> ifDifferent)
{
    if (original.shape() != copy.shape()) {
        m_builder.report(*ifDifferent, tensor);
    } else if (original.elementCount() > 0) {
        m_duplicates.push_back(
            {tensor, {original.asBytes(), original.dtype()}, {copy.asBytes(), copy.dtype()}, std::move(ifDifferent)});
    }
}

void Assembly::noteStep(const Place& place, const std::string& source, std::uint64_t step)
{
    std::optional<std::uint64_t>& known = composition().step;
    if (!known) {
        known = step;
        m_sourceOfStep = source;
    } else if (*known != step) {
        report(place,
               {FindingCode::MixedSaves,
                fmt::format("This save is a mixture: {} is from step {}, and {} from step {}.",
                            printable(m_sourceOfStep), groupDigits(*known), printable(source), groupDigits(step))});
    }
}

void Assembly::setWeights(const Place& place, NodeId below)
{
    if (!place.isState)
        m_weightsBelow = below;
}

Recipe Assembly::finish() &&
{
    // What several files have in common, such as a format that their loader refuses, is said once.
    for (auto& [cause, common] : m_commonFindings) {
        if (common.finding.severity() != Severity::Note || common.files.size() < m_partCount)
            common.finding.message = listInWords(common.files, 2) + ": " + common.finding.message;
        m_builder.report(std::move(common.finding));
    }
    settleMeaning(m_builder, m_weightsBelow, std::move(m_duplicates));

    FormatInfo format = draft().format();
    format.checksumsValues = m_checksumsValues;
    format.rebuildExtension = isUsuallyConverted(draft()) ? "" : ".pt";
    m_builder.setFormat(format);
    draft().throwIfChanged();
    return std::move(m_recipe);
}

} // namespace ckpt::layouts

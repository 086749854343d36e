#include "model/export/decisions.h"

#include "model/core/text.h"
#include "model/export/casting.h"
#include "model/export/completion.h"
#include "model/export/damage.h"
#include "model/export/donor_match.h"
#include "model/export/optimizer_state.h"
#include "model/formats/contract/plain_copy.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

using enum Remedy::Action;

[[noreturn]] void refuseLosses(const std::string& reason)
{
    throw Refusal(reason +
                      " There are two choices: fill them from another checkpoint, such as an earlier save, or leave "
                      "them out and write what survives.",
                  {FillFromDonor, DropLost});
}

const Finding* firstDamage(const Checkpoint& source, const ScanResults& results, const ExportRequest& request)
{
    for (const std::span<const Finding> findings : {source.findings(), results.findings()}) {
        for (const Finding& finding : findings) {
            if (mayHaveTakenEntries(finding) &&
                !(request.leavesTrainingState && source.concernsOnlyTrainingState(finding)))
                return &finding;
        }
    }
    return nullptr;
}

class Decider {
public:
    Decider(const Checkpoint& source, const ScanResults& results, const ExportRequest& request, ExportPreview& preview)
        : m_source(source),
          m_results(results),
          m_request(request),
          m_preview(preview),
          m_nodes(selectedNodes(source, request)),
          m_tensors(tensorsAt(source, m_nodes))
    {
        m_decisions.edits.devices = request.devices;
    }

    Decisions decide(const std::optional<Donor>& donor, const Format& target, Route route) &&
    {
        std::vector<TensorId> lost = selectedWith({TensorStatus::PointerOnly, TensorStatus::Corrupt});
        if (!donor && !m_request.dropLost)
            requireNothingLost(lost, route);
        if (donor)
            lost = fill(lost, *donor, route);
        if (m_request.dropLost)
            std::ranges::for_each(lost, [this](TensorId id) { drop(id); });
        if (route == Route::Rebuild)
            dropUndecodable(target);
        decideCasts(m_source, m_results, m_tensors, m_request, target, route, m_decisions, m_preview);
        keepOptimizersWorking(m_source, m_nodes, route, m_decisions.edits, m_preview);
        noteDamage();
        warnOfLostNames();
        warnOfDroppedLayers();
        if (!m_request.stripPrefix.empty())
            stripPrefix();
        return std::move(m_decisions);
    }

private:
    std::vector<TensorId> selectedWith(std::initializer_list<TensorStatus> statuses) const
    {
        std::vector<TensorId> tensors;
        std::ranges::copy_if(m_tensors, std::back_inserter(tensors), [&](TensorId id) {
            return std::ranges::count(statuses, m_results.statusOf(m_source, id)) > 0;
        });
        return tensors;
    }

    void requireNothingLost(std::span<const TensorId> lost, Route route)
    {
        std::vector<std::string> paths;
        for (const TensorId id : lost) {
            if (route == Route::Rebuild || !m_source.tensor(id).isPlaceholder)
                paths.push_back(m_source.pathOf(id));
        }
        if (!paths.empty())
            refuseLosses(fmt::format("The values of {} are not in this {}: {}.", counted(paths.size(), "tensor"),
                                     m_source.composition() ? "checkpoint" : "file", listInWords(paths)));
        if (const Finding* damage = firstDamage(m_source, m_results, m_request); damage && m_request.coversWholeFile())
            refuseLosses(damage->message + " Entries may have been lost without a trace.");
        if (!lost.empty())
            m_preview.notes.push_back("The values of " + counted(lost.size(), "placeholder") +
                                      " are in other files, and stay there.");
    }

    /// Returns the tensors that the donor does not have.
    std::vector<TensorId> fill(std::vector<TensorId> lost, const Donor& donor, Route route)
    {
        const std::string& path = donor.checkpoint().path();
        if (m_source.composition() && !m_request.dropLost && m_request.coversWholeFile())
            requireNoNamelessLoss(path);
        const std::set<TensorId> zeroed = zeroedTensors(m_source, m_results);
        std::ranges::copy_if(m_tensors, std::back_inserter(lost), [&](TensorId id) { return zeroed.contains(id); });
        m_decisions.donor = &donor.checkpoint();
        std::vector<TensorId> unmatched;
        std::vector<std::string> obstacles;
        for (const DonorMatch& match : matchDonor(m_source, lost, donor, route == Route::Edit)) {
            if (match.donorName) {
                take(match.lost, donor.checkpoint(), *match.donorName);
                continue;
            }
            unmatched.push_back(match.lost);
            obstacles.push_back(m_source.pathOf(match.lost) + " (" + match.obstacle + ")");
        }
        if (!unmatched.empty() && !m_request.dropLost)
            throw Refusal(fmt::format("{} has no match for {}: {}. Use another donor, or leave them out.", path,
                                      counted(unmatched.size(), "lost tensor"), listInWords(obstacles)),
                          {DropLost});

        std::vector<std::string> taken;
        if (!m_preview.fills.empty())
            taken.push_back(counted(m_preview.fills.size(), "tensor"));
        if (!m_preview.filledValues.empty())
            taken.push_back(counted(m_preview.filledValues.size(), "plain value"));
        m_preview.notes.push_back(taken.empty()
                                      ? "No value is taken from " + path + "."
                                      : fmt::format("{} gives {}. They are the donor's values, not the lost ones.",
                                                    path, listInWords(taken)));
        m_decisions.edits.renames = recoverNames(m_source, donor);
        for (const auto& [node, name] : m_decisions.edits.renames)
            m_preview.notes.push_back(
                fmt::format("{} had lost its name, and takes the donor's: {}.", m_source.pathOf(node), name));
        if (!m_request.dropLost && m_request.coversWholeFile() && mayLackEntries(m_source, donor.checkpoint()))
            requireAllEntries(m_source, m_decisions.edits.renames, donor.checkpoint());
        return unmatched;
    }

    /// A donor fills what a folder still names. It cannot stand in for a file that took its names with it.
    void requireNoNamelessLoss(const std::string& donorPath) const
    {
        for (const Finding& finding : m_source.findings()) {
            if (mayHaveTakenEntries(finding) && finding.tensors.empty() &&
                !(m_request.leavesTrainingState && finding.isOfTrainingState))
                throw Refusal(
                    fmt::format(
                        "{} {} cannot give what is not even named. Copy the file again, or write what survives.",
                        finding.message, donorPath),
                    {DropLost});
        }
    }

    void take(TensorId lost, const Checkpoint& donor, NodeId name)
    {
        m_preview.fills.push_back({m_source.pathOf(lost), donor.pathOf(name)});
        if (donor.node(name).kind == NodeKind::Value) {
            m_decisions.edits.fills.emplace(lost, *scalarOf(donor.valueAt(name)));
            return;
        }
        m_decisions.donorTensors.emplace(lost, donor.tensorAt(name));
        m_decisions.edits.fills.emplace(lost, TensorReader(donor, donor.tensorAt(name)));
        if (const Tensor& given = donor.tensor(donor.tensorAt(name));
            given.packing && m_source.tensor(lost).packing &&
            donor.storageInfo(given.storedView().storage).byteOrder == std::endian::little)
            m_decisions.edits.packedFills.emplace(lost, donor.storage(given.storedView().storage).bytes);
    }

    void drop(TensorId id)
    {
        m_decisions.edits.drops.insert(id);
        m_preview.dropped.push_back(m_source.pathOf(id));
    }

    /// An edit copies undecodable values as bytes. A new file would have to decode them, so it must leave them out.
    void dropUndecodable(const Format& target)
    {
        std::vector<std::string> paths;
        for (const TensorId id : selectedWith({TensorStatus::Unsupported})) {
            if (staysPacked(m_source.tensor(id), m_request, target, Route::Rebuild))
                continue;
            paths.push_back(fmt::format("{} ({})", m_source.pathOf(id), m_source.tensor(id).dtypeName()));
            drop(id);
        }
        if (!paths.empty() && !m_request.dropLost)
            throw Refusal("These values cannot be decoded, and so cannot go into a new file: " + listInWords(paths) +
                              ". They can be left out.",
                          {DropLost});
    }

    void noteDamage()
    {
        const Finding* damage = firstDamage(m_source, m_results, m_request);
        if (!damage || !m_request.coversWholeFile())
            return;
        if (m_source.tensorIds().size() == 0)
            throw Refusal(damage->message + " No tensor survives to be exported.");
        m_preview.notes.emplace_back("The source is damaged. Whatever it lost without a trace is missing here too.");
    }

    void warnOfDroppedLayers()
    {
        const auto isPacked = [this](TensorId id) {
            return m_source.tensor(id).packing && !m_decisions.edits.casts.contains(id);
        };
        if (!m_decisions.edits.drops.empty() && m_request.coversWholeFile() && std::ranges::any_of(m_tensors, isPacked))
            m_preview.warnings.push_back(
                {"The result may not load: a loader of quantized models needs every weight.", {{FillFromDonor}}});
    }

    void warnOfLostNames()
    {
        const std::vector<NodeId> nameless = lostNames(m_source);
        if (nameless.empty())
            return;
        const std::set<NodeId> selected(m_nodes.begin(), m_nodes.end());
        std::vector<std::string> names;
        for (const NodeId id : nameless) {
            const bool isDropped =
                m_source.node(id).kind == NodeKind::Tensor && m_decisions.edits.drops.contains(m_source.tensorAt(id));
            if (!isDropped && !m_decisions.edits.renames.contains(id) && selected.contains(id))
                names.push_back(m_source.pathOf(id));
        }
        if (!names.empty())
            m_preview.warnings.push_back(
                {"The new file will not load by name. The real names are lost, and these stand in for them: " +
                     listInWords(names) + ". Another save of the same run can give them back.",
                 {{FillFromDonor}}});
    }

    void stripPrefix()
    {
        const std::string& prefix = m_request.stripPrefix;
        std::map<NodeId, std::string>& renames = m_decisions.edits.renames;
        std::set<NodeId> parents;
        for (const NodeId id : m_nodes) {
            const Node& node = m_source.node(id);
            if (node.name.kind == Segment::Kind::Field || !node.name.text.starts_with(prefix) ||
                node.name.text == prefix)
                continue;
            renames[id] = node.name.text.substr(prefix.size());
            parents.insert(node.parent);
        }
        for (const NodeId parent : parents) {
            std::set<std::string_view> names;
            for (const NodeId id : m_source.children(parent)) {
                const std::string& name = renames.contains(id) ? renames[id] : m_source.node(id).name.text;
                if (!names.insert(name).second)
                    throw Refusal(fmt::format("Without the prefix {} two entries would be called {}.", prefix, name));
            }
        }
        if (parents.empty())
            m_preview.notes.push_back(fmt::format("No key starts with {}, so none is renamed.", prefix));
    }

    const Checkpoint& m_source;
    const ScanResults& m_results;
    const ExportRequest& m_request;
    ExportPreview& m_preview;
    std::vector<NodeId> m_nodes;
    std::vector<TensorId> m_tensors;
    Decisions m_decisions;
};

} // namespace

std::vector<NodeId> selectedNodes(const Checkpoint& source, const ExportRequest& request)
{
    if (source.node(request.subtree).kind != NodeKind::Group)
        return {request.subtree};
    std::vector<NodeId> nodes;
    for (const NodeId child : source.children(request.leavesTrainingState ? source.weightsNode() : request.subtree)) {
        if (request.leavesTrainingState && source.isTrainingState(child))
            continue;
        const std::vector<NodeId> below = source.subtree(child);
        nodes.insert(nodes.end(), below.begin(), below.end());
    }
    if (!request.only.empty()) {
        std::vector<bool> isWanted(source.nodeIds().size());
        for (const NodeId entry : request.only) {
            for (NodeId id = entry; id != rootNode; id = source.node(id).parent)
                isWanted[indexOf(id)] = true;
            for (const NodeId id : source.subtree(entry))
                isWanted[indexOf(id)] = true;
        }
        std::erase_if(nodes, [&](NodeId id) { return !isWanted[indexOf(id)]; });
    }
    // Views into a tensor travel with it, unless they themselves are what was asked for.
    if (source.node(request.subtree).role != NodeRole::Part)
        std::erase_if(nodes, [&](NodeId id) { return source.node(id).role == NodeRole::Part; });
    return nodes;
}

Decisions decide(const Checkpoint& source, const ScanResults& results, const ExportRequest& request,
                 const std::optional<Donor>& donor, const Format& target, Route route, ExportPreview& preview)
{
    return Decider(source, results, request, preview).decide(donor, target, route);
}

} // namespace ckpt

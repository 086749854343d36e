#include "model/export/rescue/completion.h"

#include "model/core/text.h"
#include "model/export/rescue/damage.h"
#include "model/export/rescue/donor_match.h"
#include "model/export/rescue/holes.h"
#include "model/export/rescue/provenance.h"
#include "model/formats/contract/twins.h"
#include "model/formats/registry.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

using Counterparts = std::vector<std::optional<NodeId>>;

bool isContentTensor(const Node& node)
{
    return node.kind == NodeKind::Tensor && node.role == NodeRole::Content;
}

/// Whether `whole` begins with the bytes of `start`, as when a download of it broke off.
bool isStartOf(const ByteSource& start, const ByteSource& whole, const std::stop_token& stop)
{
    for (std::uint64_t offset = 0; offset < start.size(); offset += mebibyte) {
        throwIfCancelled(stop);
        const ByteRange range = {offset, std::min(mebibyte, start.size() - offset)};
        if (!whole.contains(range) || start.read(range) != whole.read(range))
            return false;
    }
    return true;
}

/// Whether a tensor may be a history, such as the losses, which grows from save to save. Any vector may be, unless it
/// is as long as an axis of a weight beside it, as a bias is.
bool mayBeHistory(const Checkpoint& twin, NodeId id)
{
    const auto holderOf = [&](NodeId each) {
        const std::string name = twin.flatNameOf(each);
        return name.substr(0, name.rfind('.') + 1);
    };
    const Shape& shape = twin.tensor(twin.tensorAt(id)).shape();
    return shape.size() == 1 && std::ranges::none_of(twin.children(twin.node(id).parent), [&](NodeId other) {
               if (twin.node(other).kind != NodeKind::Tensor)
                   return false;
               const Shape& axes = twin.tensor(twin.tensorAt(other)).shape();
               return axes.size() > 1 && std::ranges::count(axes, shape.front()) > 0 && holderOf(other) == holderOf(id);
           });
}

bool hasSurvivor(const Checkpoint& cut)
{
    // NOLINTNEXTLINE(readability-use-anyofallof): the ids are no standard range.
    for (const TensorId id : cut.tensorIds()) {
        if (cut.tensor(id).status == TensorStatus::Ok && cut.tensor(id).elementCount() > 0)
            return true;
    }
    return false;
}

class Completer {
public:
    /// `cut` is the part of `source` to keep: all of it, or what comes before a hole.
    Completer(const Checkpoint& source, const CutFile& cut, const ScanResults& results, const Donor& donor,
              const Execution& execution)
        : m_file(source),
          m_source(*cut.checkpoint),
          m_donor(donor),
          m_twin(donor.checkpoint()),
          m_execution(execution),
          m_twins{m_source, cut.bytes, m_lost, m_twin, execution.stop}
    {
        // A crash can leave a file its full length, with zeros in place of its end. A tensor that reaches into them is
        // lost, unless only by one element, whose last bytes may be zero anyway.
        const std::uint64_t end =
            isCut(m_source) ? UINT64_MAX : finalZerosOf(*cut.bytes, execution.stop).offset + sizeof(double);
        for (const TensorId id : m_source.tensorIds()) {
            const std::optional<Extent>& extent = m_source.storage(m_source.tensor(id).view.storage).extent;
            if (results.statusOf(m_source, id) == TensorStatus::Corrupt || (extent && extent->range.end() > end))
                m_lost.insert(id);
        }
    }

    /// Whether `complete` threw while the format joined the files, and not while comparing them.
    bool failedToJoin() const { return m_isJoining; }

    /// Changes `preview` only if it succeeds.
    Draft complete(const ExportTarget& target, ExportPreview& preview)
    {
        if (const Finding* damage = firstDamage(m_donor.findings()))
            throw Refusal(fmt::format("{} cannot complete this file, because it is damaged too. {} To take what it has "
                                      "and leave out the rest, allow for losses.",
                                      m_twin.path(), damage->message),
                          {Remedy::Action::DropLost});
        const bool isSameSave = isStartOf(*m_twins.cutBytes, *m_twins.twinBytes(), m_execution.stop);
        if (!isSameSave && m_source.tensorIds().size() == 0)
            throw Refusal(m_twin.path() +
                          " cannot complete this file: no tensor survives to tell whether it is a twin, so the "
                          "result would only be a copy of it. Fetch the file again, or use that save as it is.");
        if (!isSameSave && !formatOf(m_file)->complete && hasSurvivor(m_source))
            throw Refusal(
                fmt::format("{} is another save, and in this format only a whole copy of the same one can give "
                            "back the entries that a cut took. To fill what is still named and leave out the "
                            "rest, allow for losses.",
                            m_twin.path()),
                {Remedy::Action::DropLost});
        requireSameStructure(m_source, counterpartsOf(m_source, m_twin), false);

        m_isJoining = true;
        const auto join = isSameSave ? nullptr : formatOf(m_file)->complete;
        WritePlan plan = join ? join(m_twins) : WritePlan();
        if (join)
            target.requireRoomFor(plan);
        Draft completion =
            join ? target.writeDraft(plan, m_execution.stop) : Draft{nullptr, m_donor.sharedCheckpoint()};
        const Checkpoint& whole = *completion.written;
        if (firstDamage(whole.findings()))
            m_twins.refuse("what it has after the cut does not fit what the source has before it");
        m_isJoining = false;

        const Counterparts counterparts = counterpartsOf(whole, m_twin);
        requireSameStructure(whole, counterparts, true);
        requireNothingMissing(counterparts);
        const Provenance provenance(m_source, m_lost, whole, m_execution.stop);
        if (!isSameSave && !provenance.missing.empty())
            m_twins.refuse("it has no place for " + m_source.pathOf(provenance.missing.front()) + ", which survives");
        if (!isSameSave && !join)
            requireSameValues(provenance);

        ExportPreview listed = preview;
        listWhatWasTaken(provenance, whole, counterparts, listed);
        preview = std::move(listed);
        preview.notes.insert(preview.notes.end(), plan.notes.begin(), plan.notes.end());
        if (provenance.keptTensors == 0)
            preview.warnings.push_back({"No tensor of the source survives, so every one is the donor's."});
        else if (isSameSave)
            preview.notes.emplace_back("What survives of the source is the start of the donor, byte for byte.");
        return completion;
    }

private:
    /// Refuses a twin with other tensors or types. A cut checkpoint may have lost types and paths, so unless `isWhole`
    /// only the tensors that both have are compared.
    void requireSameStructure(const Checkpoint& own, const Counterparts& counterparts, bool isWhole) const
    {
        const auto bareType = [](const Node& node) { return node.typeName.substr(0, node.typeName.find('{')); };
        for (const NodeId id : own.nodeIds()) {
            const Node& node = own.node(id);
            const std::optional<NodeId> other = counterparts[indexOf(id)];
            if (isContentTensor(node) && other && m_twin.node(*other).kind == NodeKind::Tensor)
                requireSameShape(own.tensor(own.tensorAt(id)), *other);
            else if (isWhole && isContentTensor(node))
                m_twins.refuse("it has no tensor at " + own.pathOf(id));
            else if (isWhole && node.groupKind == GroupKind::Object && other &&
                     m_twin.node(*other).kind == NodeKind::Group && bareType(node) != bareType(m_twin.node(*other)))
                m_twins.refuse(fmt::format("its {} is no {}", m_twin.pathOf(*other), bareType(node)));
        }
    }

    void requireSameShape(const Tensor& own, NodeId other) const
    {
        const Tensor& twin = m_twin.tensor(m_twin.tensorAt(other));
        if (!own.shapeIsKnown || own.isPlaceholder || own.dtype() == DType::Unknown)
            return;
        const auto mayGrow = [&] {
            const Role role = m_donor.roleOf(m_twin.tensorAt(other));
            return role >= Role::Other ||
                   (role != Role::Parameter && own.shape().size() == 1 && mayBeHistory(m_twin, other));
        };
        if (own.dtype() != twin.dtype() || (own.shape() != twin.shape() && !mayGrow()))
            m_twins.refuse(fmt::format("its {} is {} {}, and the source's {} {}", m_twin.pathOf(other),
                                       twin.dtypeName(), shapeText(twin.shape()), own.dtypeName(),
                                       shapeText(own.shape())));
    }

    void requireNothingMissing(const Counterparts& counterparts) const
    {
        const std::set<std::optional<NodeId>> met(counterparts.begin(), counterparts.end());
        for (const NodeId id : m_twin.nodeIds()) {
            if (isContentTensor(m_twin.node(id)) && !met.contains(id))
                m_twins.refuse("it has " + m_twin.pathOf(id) + ", which the source never had");
        }
    }

    /// Refuses a twin whose plain values differ from the source's. The cut may run through the last, so that may
    /// differ.
    void requireSameValues(const Provenance& provenance) const
    {
        for (const NodeId id : provenance.changed) {
            if (indexOf(id) + 1 < m_source.nodeIds().size())
                m_twins.refuse("no tensor survives, so the result would only be a copy of it under the source's " +
                               m_source.pathOf(id));
        }
    }

    void listWhatWasTaken(const Provenance& provenance, const Checkpoint& whole, const Counterparts& counterparts,
                          ExportPreview& preview) const
    {
        std::vector<std::string> flawed;
        for (const NodeId id : provenance.taken) {
            const std::optional<NodeId> other = counterparts[indexOf(id)];
            if (whole.node(id).kind == NodeKind::Value) {
                preview.filledValues.push_back(whole.pathOf(id));
            } else if (other && m_twin.node(*other).kind == NodeKind::Tensor) {
                preview.fills.push_back({whole.pathOf(id), m_twin.pathOf(*other)});
                const TensorId tensor = m_twin.tensorAt(*other);
                if (const std::string_view flaw = m_donor.flawOf(tensor);
                    !flaw.empty() && m_twin.tensor(tensor).status != TensorStatus::Unsupported)
                    flawed.push_back(fmt::format("{} {}", m_twin.pathOf(*other), flaw));
            }
        }
        if (!flawed.empty())
            m_twins.refuse("its " + listInWords(flawed));
    }

    const Checkpoint& m_file;
    const Checkpoint& m_source;
    const Donor& m_donor;
    const Checkpoint& m_twin;
    const Execution& m_execution;
    std::set<TensorId> m_lost;
    Twins m_twins;
    bool m_isJoining = false;
};

/// Some formats can read on after a hole, which keeps more of the source, so that is tried first. If it fails, the
/// source is treated as cut where the hole begins.
Draft completeWholeOrStart(const SharedCheckpoint& source, const ScanResults& results, const Donor& donor,
                           const ExportRequest& request, const Execution& execution, ExportPreview& preview)
{
    const ExportTarget target(request, {source, donor.sharedCheckpoint()});
    Completer whole(*source, {source->openFiles().front(), source}, results, donor, execution);
    try {
        return whole.complete(target, preview);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Refused && !error.isDamage())
            throw;
        if (const std::optional<CutFile> start = cutAtZeros(*source, results, execution.stop)) {
            const ScanResults faults = scanForExport(*start->checkpoint, {.statistics = false}, execution);
            return Completer(*source, *start, faults, donor, execution).complete(target, preview);
        }
        if (isCut(*source) || !whole.failedToJoin())
            throw;
    }
    throw Refusal(fmt::format("{} cannot be joined to this file, which is damaged within and not merely cut. {} Fetch "
                              "the file again, or write only what survives or matches.",
                              donor.checkpoint().path(), firstDamage(source->findings())->message),
                  {Remedy::Action::DropLost});
}

/// What a donor that only fills tensors by their paths would leave undone, as a clause. Empty if nothing.
std::string lackAfterFilling(const Checkpoint& source, const std::map<NodeId, std::string>& recoveredNames,
                             const Checkpoint& donor)
{
    for (const NodeId id : lostNames(source)) {
        if (!recoveredNames.contains(id))
            return "the real name of " + source.pathOf(id) + " would stay lost";
    }
    const bool mayLackTypes = isCut(source) && formatOf(source)->typesFollowValues;
    for (const TensorId id : source.tensorIds()) {
        if (mayLackTypes && !source.tensor(id).shapeIsKnown)
            return "the type of what holds " + source.pathOf(id) + " may be lost";
    }

    std::vector<std::string> names(source.nodeIds().size());
    for (const NodeId id : source.nodeIds()) {
        const Node& node = source.node(id);
        std::string name = recoveredNames.contains(id) ? recoveredNames.at(id) : node.name.text;
        std::ranges::replace(name, '/', '.');
        names[indexOf(id)] = node.parent == rootNode ? name : names[indexOf(node.parent)] + "." + name;
    }
    std::ranges::sort(names);
    for (const NodeId id : donor.nodeIds()) {
        const Node& node = donor.node(id);
        const bool isLeaf = node.kind == NodeKind::Tensor || node.kind == NodeKind::Value;
        if (isLeaf && node.role == NodeRole::Content && !std::ranges::binary_search(names, donor.flatNameOf(id)))
            return donor.pathOf(id) + " would be missing";
    }
    return {};
}

bool fillsByPath(const Checkpoint& source, const Donor& donor)
{
    return lackAfterFilling(source, recoverNames(source, donor), donor.checkpoint()).empty();
}

} // namespace

bool mayLackEntries(const Checkpoint& source, const Checkpoint& donor)
{
    if (source.composition() || source.files().size() != 1 || !firstDamage(source.findings()))
        return false;
    if (formatOf(source)->complete)
        return true;

    if (!formatOf(source)->namesLieAmongValues && hasSurvivor(source))
        return false;

    // The entry that a cut runs through can keep its name, and look like a plain value of another kind.
    const Counterparts counterparts = counterpartsOf(donor, source);
    for (const NodeId id : donor.nodeIds()) {
        const std::optional<NodeId> own = counterparts[indexOf(id)];
        if (!own || source.node(*own).kind != donor.node(id).kind ||
            (donor.node(id).kind == NodeKind::Value && source.valueAt(*own).kind != donor.valueAt(id).kind))
            return isCut(source);
    }
    return false;
}

void requireAllEntries(const Checkpoint& source, const std::map<NodeId, std::string>& recoveredNames,
                       const Checkpoint& donor)
{
    if (const std::string lack = lackAfterFilling(source, recoveredNames, donor); !lack.empty())
        throw Refusal(
            fmt::format("{} can fill tensors, but cannot make this file whole: {}. Use a save of the same run "
                        "in the same format, or write it as it is.",
                        donor.path(), lack),
            {Remedy::Action::DropLost});
}

std::optional<Draft> completeFromTwin(const SharedCheckpoint& source, const ScanResults& results, const Donor& donor,
                                      const ExportRequest& request, const Execution& execution, ExportPreview& preview)
{
    if (formatOf(*source) != formatOf(donor.checkpoint()) || !mayLackEntries(*source, donor.checkpoint()))
        return std::nullopt;
    try {
        return completeWholeOrStart(source, results, donor, request, execution, preview);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Refused ||
            (!request.dropLost && !request.takesPart() && (isCut(*source) || !fillsByPath(*source, donor))))
            throw;
        return std::nullopt;
    }
}

} // namespace ckpt

#include "model/export/completion.h"

#include "model/core/text.h"
#include "model/export/holes.h"
#include "model/export/provenance.h"
#include "model/export/target.h"
#include "model/export/watched_sink.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/contract/twins.h"
#include "model/formats/registry.h"
#include "model/io/error.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

using Counterparts = std::vector<std::optional<NodeId>>;

bool isContentTensor(const Node& node)
{
    return node.kind == NodeKind::Tensor && node.role == NodeRole::Content;
}

/// As with a download that broke off.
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

/// A vector may grow from save to save, unlike a bias, which is as long as an axis of a weight beside it.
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

class Completer {
public:
    /// `cut` is what `source` holds: all of it, or its start.
    Completer(const Checkpoint& source, const Stump& cut, const ScanResults& results, const Donor& donor,
              const Effort& effort)
        : m_file(source),
          m_source(*cut.checkpoint),
          m_donor(donor),
          m_twin(donor.checkpoint()),
          m_effort(effort),
          m_twins{m_source, cut.bytes, m_lost, m_twin, effort.stop}
    {
        // A crash can leave a file its length, and zeros in place of its end. The last element may end in some.
        const std::uint64_t end =
            isCut(m_source) ? UINT64_MAX : finalZerosOf(*cut.bytes, effort.stop).offset + sizeof(double);
        for (const TensorId id : m_source.tensorIds()) {
            const std::optional<Extent>& extent = m_source.storage(m_source.tensor(id).view.storage).extent;
            if (results.statusOf(m_source, id) == TensorStatus::Corrupt || (extent && extent->range.end() > end))
                m_lost.insert(id);
        }
    }

    /// Whether `complete` ended in the format's own work, and not in a comparison with the donor.
    bool failedToJoin() const { return m_isJoining; }

    /// Changes `preview` only if it succeeds.
    Completion complete(const ExportRequest& request, ExportPreview& preview)
    {
        if (const Finding* damage = m_donor.damage())
            throw Error(ErrorKind::Refused,
                        fmt::format("{} cannot complete this file, because it is damaged too. {} To take what it has "
                                    "and leave out the rest, allow for losses (--drop-lost).",
                                    m_twin.path(), damage->message));
        const bool isSameSave = isStartOf(*m_twins.cutBytes, *m_twins.twinBytes(), m_effort.stop);
        if (!isSameSave && m_source.tensorIds().size() == 0)
            throw Error(ErrorKind::Refused,
                        m_twin.path() +
                            " cannot complete this file: no tensor survives to tell whether it is a twin, so the "
                            "result would only be a copy of it. Fetch the file again, or use that save as it is.");
        requireSameStructure(m_source, counterpartsOf(m_source, m_twin), false);

        m_isJoining = true;
        const auto join = isSameSave ? nullptr : formatOf(m_file)->complete;
        const WritePlan plan = join ? join(m_twins) : WritePlan();
        Completion completion = join ? carryOut(plan, request) : Completion{nullptr, request.donor};
        const Checkpoint& whole = *completion.whole;
        if (const auto damage = std::ranges::find_if(whole.findings(), mayHaveTakenEntries);
            damage != whole.findings().end())
            m_twins.refuse("what it has after the cut does not fit what the source has before it");
        m_isJoining = false;

        const Counterparts counterparts = counterpartsOf(whole, m_twin);
        requireSameStructure(whole, counterparts, true);
        requireNothingMissing(counterparts);
        const Provenance provenance(m_source, m_lost, whole, m_effort.stop);
        if (!isSameSave && !provenance.forgotten.empty())
            m_twins.refuse("it has no place for " + m_source.pathOf(provenance.forgotten.front()) + ", which survives");
        if (!isSameSave && !join)
            requireSameValues(provenance);

        ExportPreview draft = preview;
        list(provenance, whole, counterparts, draft);
        preview = std::move(draft);
        preview.notes.insert(preview.notes.end(), plan.notes.begin(), plan.notes.end());
        if (provenance.keptTensors == 0)
            preview.warnings.emplace_back("No tensor of the source survives, so every one is the donor's.");
        else if (isSameSave)
            preview.notes.emplace_back("What survives of the source is the start of the donor, byte for byte.");
        return completion;
    }

private:
    Completion carryOut(const WritePlan& plan, const ExportRequest& request) const
    {
        requireRoomFor(plan, m_file, request);
        auto scratch =
            std::make_unique<AtomicOutput>(request.target, AtomicOutput::Kind::File, inputsOf(m_file, request));
        FileSink& file = scratch->addFile();
        WatchedSink sink(file, m_effort.stop);
        plan.files.front().write(sink);
        file.flush();
        SharedCheckpoint whole = openCheckpoint(scratch->draftPath(), m_effort.stop);
        return {std::move(scratch), std::move(whole)};
    }

    /// Of a checkpoint that is not whole, only the tensors are certain, and only where their paths are.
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

    /// The last entry may be only the start of what it was.
    void requireSameValues(const Provenance& provenance) const
    {
        for (const NodeId id : provenance.changed) {
            if (indexOf(id) + 1 < m_source.nodeIds().size())
                m_twins.refuse("no tensor survives, so the result would only be a copy of it under the source's " +
                               m_source.pathOf(id));
        }
    }

    void list(const Provenance& provenance, const Checkpoint& whole, const Counterparts& counterparts,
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
    const Effort& m_effort;
    std::set<TensorId> m_lost;
    Twins m_twins;
    bool m_isJoining = false;
};

/// Some formats can read on after a hole, and keep more that way. For the others its zeros are a cut.
Completion completeWholeOrStart(const SharedCheckpoint& source, const ScanResults& results, const Donor& donor,
                                const ExportRequest& request, const Effort& effort, ExportPreview& preview)
{
    Completer whole(*source, {source->files().front(), source}, results, donor, effort);
    try {
        return whole.complete(request, preview);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Refused && !error.isDamage())
            throw;
        if (const std::optional<Stump> start = cutAtZeros(*source, results, effort.stop)) {
            const ScanResults faults = scanForExport(*start->checkpoint, {.statistics = false}, effort);
            return Completer(*source, *start, faults, donor, effort).complete(request, preview);
        }
        if (isCut(*source) || !whole.failedToJoin())
            throw;
    }
    throw Error(ErrorKind::Refused,
                fmt::format("{} cannot be joined to this file, which is damaged within and not merely cut. {} Fetch "
                            "the file again, or write only what survives "
                            "or matches (--drop-lost).",
                            donor.checkpoint().path(),
                            std::ranges::find_if(source->findings(), mayHaveTakenEntries)->message));
}

/// What a donor that only fills tensors by their paths would leave undone, as a clause. Empty if nothing.
std::string lackAfterFilling(const Checkpoint& source, const std::map<NodeId, std::string>& recoveredNames,
                             const Checkpoint& donor)
{
    for (const NodeId id : lostNames(source)) {
        if (!recoveredNames.contains(id))
            return "the real name of " + source.pathOf(id) + " would stay lost";
    }
    const bool mayLackTypes = isCut(source) && source.format().language == Language::Julia;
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
    if (source.files().size() != 1 || std::ranges::none_of(source.findings(), mayHaveTakenEntries))
        return false;
    if (formatOf(source)->complete)
        return true;

    // The names come first, so one whole tensor vouches for them all.
    for (const TensorId id : source.tensorIds()) {
        if (source.tensor(id).status == TensorStatus::Ok && source.tensor(id).elementCount() > 0)
            return false;
    }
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
        throw Error(ErrorKind::Refused,
                    fmt::format("{} can fill tensors, but cannot make this file whole: {}. Use a save of the same run "
                                "in the same format, or write it as it is (--drop-lost).",
                                donor.path(), lack));
}

std::optional<Completion> completeFromTwin(const SharedCheckpoint& source, const ScanResults& results,
                                           const Donor& donor, const ExportRequest& request, const Effort& effort,
                                           ExportPreview& preview)
{
    if (!request.coversWholeFile() || formatOf(*source) != formatOf(donor.checkpoint()) ||
        !mayLackEntries(*source, donor.checkpoint()))
        return std::nullopt;
    try {
        return completeWholeOrStart(source, results, donor, request, effort, preview);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::Refused ||
            (!request.dropLost && (isCut(*source) || !fillsByPath(*source, donor))))
            throw;
        return std::nullopt;
    }
}

} // namespace ckpt

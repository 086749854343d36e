#include "model/layouts/distributed/zero_partitions.h"

#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

/// 0 for anything but a sound vector.
std::uint64_t lengthOf(const Branch& buffer)
{
    return isPlainlyStored(buffer.tensor()) && buffer.tensor()->shape().size() == 1 ? buffer.tensor()->shape().front()
                                                                                    : 0;
}

/// An elastic checkpoint has a bare list in place of PyTorch's state dict.
Branch stateOfBuffer(const Branch& state, std::size_t buffer)
{
    const Branch base = baseOptimizerOf(state);
    return (base["state"] ? base["state"] : base)[std::to_string(buffer)];
}

std::uint64_t paddingAfter(const Branch& state, std::size_t group, std::size_t position)
{
    const Value* groups = state["param_alignment_paddings"].value();
    if (!groups || group >= groups->items.size() || position >= groups->items[group].items.size())
        return 0;
    return checkedUnsigned(groups->items[group].items[position].integer);
}

} // namespace

Branch baseOptimizerOf(const Branch& state)
{
    return state["base_optimizer_state"] ? state["base_optimizer_state"] : state["optimizer_state_dict"];
}

ZeroPartitions::ZeroPartitions(std::vector<ZeroParameter> parameters, std::uint32_t rankCount, Assembly& assembly)
    : m_rankCount(rankCount), m_assembly(assembly)
{
    for (ZeroParameter& parameter : parameters)
        m_entries.push_back({std::move(parameter)});
}

bool ZeroPartitions::add(const Branch& state, std::uint32_t rank)
{
    return state["fp32_flat_groups"] ? addStage3(state, rank) : addStage2(state, rank);
}

void ZeroPartitions::addPieces(Entry& entry, const Branch& weights, const Branch& moments, Stretch stretch,
                               std::uint64_t offset, std::uint32_t rank)
{
    const auto addFrom = [&](const Branch& buffer, const std::string& name) {
        const TensorView& view = buffer.tensor()->view;
        Gathering& gathering = entry.tensors.try_emplace(name, view.dtype, entry.parameter.shape).first->second;
        const TensorView whole = adoptView(buffer.checkpoint(), view, m_assembly.builder());
        gathering.add({{offset}, slicedView(whole, 0, stretch.first, stretch.count), rank});
    };
    entry.buffer = entry.buffer.value_or(stretch.buffer);
    addFrom(weights, "");
    for (const Branch& moment : moments.children()) {
        if (lengthOf(moment) >= lengthOf(weights) && moment.name() != "step")
            addFrom(moment, moment.name());
    }
}

/// Each parameter takes the next ceil(n / ranks) elements of every rank's buffers, which run on from one to the next.
bool ZeroPartitions::addStage3(const Branch& state, std::uint32_t rank)
{
    const std::vector<Branch> buffers = state["fp32_flat_groups"].children();
    const auto shareOf = [this](const Entry& entry) {
        return checkedAdd(elementCount(entry.parameter.shape), m_rankCount - 1) / m_rankCount;
    };
    std::uint64_t held = 0;
    std::uint64_t needed = 0;
    for (const Branch& buffer : buffers)
        held = checkedAdd(held, lengthOf(buffer));
    for (const Entry& entry : m_entries)
        needed = checkedAdd(needed, shareOf(entry));
    if (held != needed)
        return false;

    std::size_t buffer = 0;
    std::uint64_t position = 0;
    for (Entry& entry : m_entries) {
        const std::uint64_t total = elementCount(entry.parameter.shape);
        for (std::uint64_t done = 0, count = 0; done < shareOf(entry); done += count, position += count) {
            for (; position == lengthOf(buffers[buffer]); ++buffer)
                position = 0;
            count = std::min(shareOf(entry) - done, lengthOf(buffers[buffer]) - position);
            const std::uint64_t offset = std::min(rank * shareOf(entry) + done, total);
            addPieces(entry, buffers[buffer], stateOfBuffer(state, buffer),
                      {buffer, position, std::min(count, total - offset)}, offset, rank);
        }
    }
    return true;
}

/// Each group is its parameters end to end, and the ranks' buffers end to end are the group.
bool ZeroPartitions::addStage2(const Branch& state, std::uint32_t rank)
{
    const std::vector<Branch> buffers = state["single_partition_of_fp32_groups"].children();
    if (!m_entries.empty() && m_entries.back().parameter.group >= buffers.size())
        return false;
    m_reached.resize(buffers.size());
    m_needed.assign(buffers.size(), 0);
    std::vector<std::uint64_t> starts(buffers.size());
    std::vector<std::size_t> positions(buffers.size());
    for (Entry& entry : m_entries) {
        const std::size_t group = entry.parameter.group;
        const std::uint64_t start = starts[group];
        m_needed[group] = checkedAdd(start, elementCount(entry.parameter.shape));
        starts[group] = checkedAdd(m_needed[group], paddingAfter(state, group, positions[group]++));
        const std::uint64_t first = std::max(start, m_reached[group]);
        const std::uint64_t end = std::min(m_needed[group], m_reached[group] + lengthOf(buffers[group]));
        if (first < end)
            addPieces(entry, buffers[group], stateOfBuffer(state, group),
                      {group, first - m_reached[group], end - first}, first - start, rank);
    }
    for (std::size_t group = 0; group < buffers.size(); ++group)
        m_reached[group] += lengthOf(buffers[group]);
    return true;
}

bool ZeroPartitions::reachesEnd() const
{
    // A group is padded to a multiple of a few elements for each rank. Anything more is another model's.
    const std::uint64_t mostPadding = 16ULL * m_rankCount;
    return std::ranges::equal(m_reached, m_needed, [&](std::uint64_t reached, std::uint64_t needed) {
        return reached >= needed && reached - needed <= mostPadding;
    });
}

std::map<std::string, TensorId> ZeroPartitions::joinWeights(const std::optional<Finding>& cause)
{
    std::map<std::string, TensorId> weights;
    for (Entry& entry : m_entries) {
        Gathering& gathering = entry.tensors.try_emplace("", DType::Float32, entry.parameter.shape).first->second;
        gathering.lose(cause);
        weights[entry.parameter.name] = std::move(gathering).join(m_assembly, m_rankCount);
        entry.tensors.erase("");
    }
    return weights;
}

void ZeroPartitions::addOptimizer(Part& first, NodeId parent, const std::optional<Finding>& cause)
{
    CheckpointBuilder& builder = m_assembly.builder();
    const Branch state = Branch(first.content.get())["optimizer_state_dict"];
    const NodeId states = m_assembly.group(parent, Segment::key("state"));
    for (Entry& entry : m_entries) {
        const std::vector<Branch> shared =
            entry.buffer ? stateOfBuffer(state, *entry.buffer).children() : std::vector<Branch>();
        if (shared.empty())
            continue;
        const NodeId own = m_assembly.group(states, Segment::key(entry.parameter.name));
        for (const Branch& each : shared) {
            if (auto moment = entry.tensors.extract(each.name())) {
                moment.mapped().lose(cause);
                builder.addName(own, Segment::key(each.name()),
                                std::move(moment.mapped()).join(m_assembly, m_rankCount));
            } else if (each.value()) {
                builder.addValue(own, Segment::key(each.name()), *each.value());
            } else if (isPlainlyStored(each.tensor()) && each.tensor()->elementCount() == 1) {
                // An optimizer counts steps in place, so each parameter needs a counter that is tied to no other.
                TensorView view = each.tensor()->view;
                view.storage =
                    builder.addStorage(m_assembly.draft().storage(builder.adoptStorage(*first.content, view.storage)));
                builder.addName(own, Segment::key(each.name()), builder.addTensor({.view = std::move(view)}));
            }
        }
    }

    const Branch groups =
        baseOptimizerOf(state)["param_groups"] ? baseOptimizerOf(state)["param_groups"] : state["param_groups"];
    if (!groups)
        return;
    m_assembly.graft(first, groups.id(), m_assembly.group(parent, Segment::key("param_groups"), GroupKind::List),
                     [&](NodeId id) {
                         const Branch setting(first.content.get(), id);
                         if (setting.name() != "params")
                             return std::optional(TreeCopier::Changes());
                         const Shape buffers = setting.numbers().value_or(Shape());
                         std::vector<Value> names;
                         for (const Entry& entry : m_entries) {
                             if (entry.buffer && std::ranges::count(buffers, *entry.buffer) > 0)
                                 names.push_back(Value::ofText(entry.parameter.name));
                         }
                         return std::optional(TreeCopier::Changes{.value = Value::ofList(std::move(names))});
                     });
}

} // namespace ckpt::layouts

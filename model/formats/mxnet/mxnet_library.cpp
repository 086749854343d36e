#include "model/formats/mxnet/mxnet_library.h"

#include "model/formats/mxnet/ndarray.h"
#include "model/io/error.h"

#include <algorithm>
#include <utility>

namespace ckpt::mxnet {
namespace {

using python::Graph;
using python::isFrom;
using python::Kind;
using python::Object;
using python::Relocate;

/// Python keeps a list as long as the largest device number.
constexpr std::int32_t largestListedId = 4096;

/// Before protocol 2, an instance is made by a helper that takes its class.
Object& classOf(const Object& object)
{
    if (object.is(Kind::Unfinished))
        return object.item(0);
    return object.callee().name() == "_reconstructor" ? object.argument(0) : object.callee();
}

std::optional<Device> deviceOf(std::optional<std::int64_t> type, std::optional<std::int64_t> id)
{
    if (!type || !id || !std::in_range<std::int32_t>(*type) || *id < 0 || !std::in_range<std::int32_t>(*id))
        return std::nullopt;
    return Device{static_cast<std::int32_t>(*type), static_cast<std::int32_t>(*id)};
}

std::optional<Device> deviceIn(const Object& context)
{
    return deviceOf(context.state().get("device_typeid").integer(), context.state().get("device_id").integer());
}

/// What does not move keeps its form, such as cpu(1).
Device relocated(Device device, const Relocate& relocate)
{
    const Placement target = relocate(device.placement());
    return target == device.placement() ? device : Device::of(target);
}

void relocateContext(Graph& graph, const Object& context, const Relocate& relocate)
{
    if (const std::optional<Device> device = deviceIn(context)) {
        const Device target = relocated(*device, relocate);
        context.state().find("device_typeid")->value = &graph.integer(target.type);
        context.state().find("device_id")->value = &graph.integer(target.id);
    }
}

/// A Parameter finds its replica for a device at `_ctx_map[kind][id]`. In MXNet 1.2 the kinds are [gpu, cpu];
/// before that the index is the device type.
void relocateReplicaMap(Graph& graph, Object::Entry& map, const Relocate& relocate)
{
    const Graph::Objects kinds = map.value->items();
    const bool isByType = kinds.size() > 2;
    std::map<std::pair<std::int32_t, std::int32_t>, Object*> replicas;
    bool moves = false;
    for (std::size_t kind = isByType ? 1 : 0; kind < kinds.size(); ++kind) {
        const Graph::Objects positions = kinds[kind]->items();
        graph.charge(1 + positions.size());
        for (std::size_t id = 0; id < positions.size(); ++id) {
            if (!positions[id]->is(Kind::Integer))
                continue;
            const Device device = {kind == 0 ? Device::gpu : static_cast<std::int32_t>(kind),
                                   static_cast<std::int32_t>(id)};
            const Device target = relocated(device, relocate);
            moves = moves || target.type != device.type || target.id != device.id;
            replicas.try_emplace({target.type, target.id}, positions[id]); // Of merged devices, the first serves.
        }
    }
    if (!moves)
        return;

    // A map of the CPU alone looks the same in both layouts, so its GPUs are listed for both.
    const bool servesBoth = !isByType && kinds.front()->items().empty();
    std::vector<std::vector<Object*>> lists(2);
    const auto list = [&](std::size_t kind, std::int32_t id, Object* position) {
        if (id > largestListedId)
            throw Error(ErrorKind::Refused, "MXNet cannot list a device with so high a number.");
        lists.resize(std::max(lists.size(), kind + 1));
        lists[kind].resize(id + 1, &graph.none());
        lists[kind].back() = position;
    };
    for (const auto& [device, position] : replicas) {
        if (isByType || servesBoth)
            list(device.first, device.second, position);
        if (!isByType)
            list(device.first % 2, device.second, position);
    }
    map.value = &graph.collection(Kind::List);
    for (const std::vector<Object*>& positions : lists)
        graph.append(*map.value, graph.collection(Kind::List, positions));
}

/// Keeps the larger count for each parameter.
void mergeCounts(Graph& graph, Object& counts, const Object& others)
{
    const auto keyOf = [](const Object::Entry& entry) { return std::pair(entry.key->integer(), entry.key->text()); };
    std::map<std::pair<std::optional<std::int64_t>, std::string_view>, std::size_t> positions;
    graph.charge(counts.entries().size() + others.entries().size());
    for (const Object::Entry& entry : counts.entries())
        positions.emplace(keyOf(entry), &entry - counts.entries().data());
    for (const Object::Entry& other : others.entries()) {
        const auto position = positions.find(keyOf(other));
        if (position == positions.end())
            graph.insert(counts, *other.key, *other.value);
        else if (Object*& count = counts.entries()[position->second].value; count->integer() < other.value->integer())
            count = other.value;
    }
}

/// A run whose devices were merged may resume on as many contexts as before, numbered from 0. Each context adds 1 to
/// its counts at every step, so no two may share a table.
void copyCountsToFirst(std::int32_t contexts, const Object& counts, Graph& graph,
                       std::map<std::int32_t, Object*>& tables)
{
    for (std::int32_t id = 0; id < contexts; ++id) {
        Object*& table = tables[id];
        if (!table)
            table = &graph.collection(Kind::Dict);
        if (table->entries().empty())
            mergeCounts(graph, *table, counts);
    }
}

Record recordIn(const python::Payload& handle)
{
    Cursor cursor(*handle.bytes);
    Record record = Record::read(cursor);
    if (!record.isSet || record.range.end() != handle.bytes->size())
        throw Error(ErrorKind::Malformed, "An array's bytes do not match its shape.");
    return record;
}

} // namespace

bool MxnetLibrary::isTensor(const Object& object) const
{
    const Object& type = classOf(object);
    const bool isArray = isFrom(type, "mxnet", "NDArray") || isFrom(type, "mxnet", "RowSparseNDArray") ||
                         isFrom(type, "mxnet", "CSRNDArray") || isFrom(type, "mxnet", "ndarray");
    return isArray && object.state().entries().size() <= 8 && !object.state().get("handle").is(Kind::None);
}

TensorId MxnetLibrary::addTensor(Object& array)
{
    const python::Payload& handle = m_context.payloads.of(array.state().get("handle"));
    const Record record = recordIn(handle);
    m_hasArrays = true;
    m_hasGpuArrays = m_hasGpuArrays || record.device.type == Device::gpu;
    return record.addTo(m_context.builder, handle);
}

void MxnetLibrary::fill(Graph::Objects names, const TensorReader& values, const Placement& placement)
{
    Graph& graph = m_context.graph;
    for (Object* name : names) {
        Object& type = classOf(*name);
        auto record = std::make_shared<pickle::Splice>();
        appendArray(*record, values, placement, type.name() == "ndarray");
        Object& handle = graph.call(m_context.protocol < 3 ? "__builtin__" : "builtins", "bytearray",
                                    {&python::makeBytes(graph, m_context.protocol, record)});
        Object& state = graph.collection(Kind::Dict);
        graph.insert(state, graph.word("handle"), handle);
        const bool isSparse = type.name() == "RowSparseNDArray" || type.name() == "CSRNDArray";
        Object& array = graph.call(isSparse ? graph.global("mxnet.ndarray.ndarray", "NDArray") : type,
                                   graph.tuple({&graph.none()}));
        graph.addState(array, state);
        name->become(array);
    }
}

bool MxnetLibrary::isDevice(const Object& object) const
{
    return isFrom(classOf(object), "mxnet", "Context") || isFrom(classOf(object), "mxnet", "Device");
}

std::optional<Value> MxnetLibrary::valueOf(const Object& object)
{
    const std::optional<Device> device =
        isDevice(object) && object.state().entries().size() <= 8 ? deviceIn(object) : std::nullopt;
    if (!device)
        return std::nullopt;
    return Value::opaque((device->type == Device::gpu ? "gpu(" : "cpu(") + std::to_string(device->id) + ")");
}

void MxnetLibrary::relocate(Object& object, const Relocate& relocate)
{
    if (isTensor(object))
        relocateArray(object, relocate);
    else if (isDevice(object))
        relocateContext(m_context.graph, object, relocate);
    else if (Object::Entry* map = object.state().find("_ctx_map"))
        relocateReplicaMap(m_context.graph, *map, relocate);
    else
        relocateStepCounts(object.state(), relocate);
}

void MxnetLibrary::relocateArray(Object& array, const Relocate& relocate)
{
    // A damaged array was reported when the tree was built.
    ignoreDamage([&] {
        const python::Payload& handle = m_context.payloads.of(array.state().get("handle"));
        const Record record = recordIn(handle);
        const Placement target = relocate(record.device.placement());
        if (target == record.device.placement())
            return;
        auto moved = std::make_shared<pickle::Splice>();
        record.copyTo(*moved, handle.bytes, target);
        Object*& slot = array.state().find("handle")->value;
        slot = &python::withBytes(m_context.graph, *slot, moved);
    });
}

/// From MXNet 1.5 the steps are counted under each device's number. Where a run resumes under another number it
/// counts from 1 again, and Adam's bias correction starts over without a word.
void MxnetLibrary::relocateStepCounts(const Object& optimizer, const Relocate& relocate)
{
    Object::Entry* all = optimizer.find("_all_index_update_counts");
    if (!all)
        return;
    Graph& graph = m_context.graph;
    const std::span<Object::Entry> devices = all->value->entries();
    graph.charge(devices.size());

    // The numbers have no kind of device. The arrays tell it; without any, only GPUs go beyond 0.
    const auto isInUse = [](const Object::Entry& entry) { return !entry.value->entries().empty(); };
    const auto isBeyondFirst = [&](const Object::Entry& entry) { return isInUse(entry) && entry.key->integer() > 0; };
    const bool areGpus = m_hasArrays ? m_hasGpuArrays : std::ranges::any_of(devices, isBeyondFirst);

    const Object& current = optimizer.get("_index_update_count");
    const auto contexts = static_cast<std::int32_t>(std::ranges::count_if(devices, isInUse));
    std::map<std::int32_t, Object*> moved;
    const Object* merged = nullptr;
    bool moves = false;
    for (const Object::Entry& entry : devices) {
        const std::optional<Device> device = deviceOf(areGpus ? Device::gpu : Device::cpu, entry.key->integer());
        if (!device || !entry.value->is(Kind::Dict))
            return;
        const std::int32_t id = isInUse(entry) ? relocated(*device, relocate).id : device->id;
        moves = moves || id != device->id;
        Object*& counts = moved.try_emplace(id, entry.value).first->second;
        Object* other = entry.value == &current ? std::exchange(counts, entry.value) : entry.value;
        if (other == counts)
            continue;
        if (!counts->entries().empty() && !other->entries().empty())
            merged = counts;
        mergeCounts(graph, *counts, *other);
    }
    if (!moves)
        return;
    if (merged)
        copyCountsToFirst(contexts, *merged, graph, moved);
    all->value = &graph.collection(Kind::Dict);
    for (const auto& [id, counts] : moved)
        graph.insert(*all->value, graph.integer(id), *counts);
}

} // namespace ckpt::mxnet

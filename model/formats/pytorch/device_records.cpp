#include "model/formats/pytorch/device_records.h"

#include "model/formats/pytorch/rebuild_calls.h"

namespace ckpt::pytorch {
namespace {

using python::Relocate;

std::optional<Placement> numbered(std::string_view kind, const Object& index)
{
    return Placement::parse(std::string(kind) + (index.integer() ? ":" + std::to_string(*index.integer()) : ""));
}

/// Where the record goes, if it moves.
std::optional<Placement> targetOf(const Object& record, const Relocate& relocate)
{
    const std::optional<Placement> recorded = deviceIn(record);
    if (!recorded)
        return std::nullopt;
    Placement target = relocate(*recorded);
    return target == recorded ? std::nullopt : std::optional(std::move(target));
}

Object& argumentsFor(Graph& graph, const Placement& device)
{
    Object& kind = graph.word(locationOf({.kind = device.kind}));
    return device.index ? graph.tuple({&kind, &graph.integer(*device.index)}) : graph.tuple({&kind});
}

void relocateDevice(Graph& graph, Object& device, const Relocate& relocate)
{
    if (const std::optional<Placement> target = targetOf(device, relocate))
        graph.setArguments(device, argumentsFor(graph, *target));
}

/// The arguments of a rebuild function that names its device, with that moved. Null if it stays.
Object* withMovedTarget(Graph& graph, const Object& function, const Object& arguments, const Relocate& relocate)
{
    constexpr std::size_t deviceIndex = 2;
    if (RebuildCall::formOf(function) != RebuildCall::Form::Moved || !arguments.item(deviceIndex).isString())
        return nullptr;
    const std::optional<Placement> target = targetOf(arguments.item(deviceIndex), relocate);
    return target ? &graph.withItem(arguments, deviceIndex, graph.word(locationOf(*target))) : nullptr;
}

/// With no device numbers, a DataParallel just calls its module. That is how PyTorch builds one without a GPU.
void relocateDataParallel(Graph& graph, const Object& state, const Relocate& relocate)
{
    Object::Entry* ids = state.find("device_ids");
    if (!ids || state.get("_modules").entries().size() > 8 || !state.get("_modules").find("module"))
        return;
    const auto move = [&](const Object& id) {
        const std::optional<Placement> recorded = id.is(Kind::Integer) ? numbered("cuda", id) : std::nullopt;
        const Placement target = recorded ? relocate(*recorded) : Placement::cpu();
        return std::pair(target.isDevice() ? std::optional(target.index.value_or(0)) : std::nullopt,
                         recorded && target != recorded);
    };

    std::vector<Object*> numbers;
    std::set<int> seen;
    bool moves = false;
    graph.charge(ids->value->items().size());
    for (const Object* id : ids->value->items()) {
        const auto [number, hasMoved] = move(*id);
        moves = moves || hasMoved;
        const bool holdsModule = id == &ids->value->item(0);
        if (number && (holdsModule || !numbers.empty()) && seen.insert(*number).second)
            numbers.push_back(&graph.integer(*number));
    }
    if (moves)
        ids->value = &graph.collection(Kind::List, numbers);
    if (Object::Entry* output = state.find("output_device")) {
        if (const auto [number, hasMoved] = move(*output->value); hasMoved)
            output->value = number ? &graph.integer(*number) : &graph.none();
    }
}

/// A generator refuses the state of another kind of device, and the whole file would then fail to load.
void keepGeneratorLoadable(python::Context& context, Object& generator, const Placement& device)
{
    constexpr std::size_t offsetIndex = 1; // The state is (seed, offset, bytes), and only the CPU's has no offset.
    if (!generator.state().is(Kind::Tuple) || generator.state().item(offsetIndex).is(Kind::None) == device.isCpu())
        return;
    Graph& graph = context.graph;
    Object& plain = graph.collection(Kind::Dict);
    graph.insert(plain, graph.word("args"), generator.arguments());
    graph.insert(plain, graph.word("state"), generator.state());
    generator.become(plain);
    context.notes.insert(
        "A torch.Generator cannot change its kind of device, so it becomes a dictionary of its state.");
}

} // namespace

std::optional<Placement> deviceIn(const Object& object)
{
    if (object.isString())
        return Placement::parse(object.text());
    if (object.callee().text() != "torch.device")
        return std::nullopt;
    if (object.argument(0).is(Kind::Integer))
        return numbered("cuda", object.argument(0));
    return numbered(object.argument(0).text(), object.argument(1));
}

Object& makeDevice(Graph& graph, const Placement& placement)
{
    return graph.call(graph.global("torch", "device"), argumentsFor(graph, placement));
}

void relocateStorage(Graph& graph, Object& persistentId, const Relocate& relocate)
{
    const Object& fields = persistentId.id();
    const std::optional<Placement> target = targetOf(fields.item(StorageRef::locationIndex), relocate);
    if (target)
        persistentId.become(
            graph.persistentId(graph.withItem(fields, StorageRef::locationIndex, graph.word(locationOf(*target)))));
}

void relocateObject(python::Context& context, Object& object, const Relocate& relocate)
{
    Graph& graph = context.graph;
    const Object& callee = object.callee();
    if (callee.text() == "torch.device") {
        relocateDevice(graph, object, relocate);
    } else if (python::isFrom(callee, "torch", "Generator")) {
        // Its device was made before it, and so has moved already.
        if (const std::optional<Placement> device = deviceIn(object.argument(0)))
            keepGeneratorLoadable(context, object, *device);
    } else if (Object* moved = withMovedTarget(graph, callee, object.arguments(), relocate)) {
        graph.setArguments(object, *moved);
    } else if (Object* inner = withMovedTarget(graph, object.argument(0), object.argument(2), relocate)) {
        graph.setArgument(object, 2, *inner); // A subclass passes the rebuild function and its arguments on.
    } else {
        relocateDataParallel(graph, object.state(), relocate);
    }
}

} // namespace ckpt::pytorch

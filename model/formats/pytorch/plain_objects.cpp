#include "model/formats/pytorch/plain_objects.h"

#include "model/formats/python/editing.h"
#include "model/formats/python/paths.h"
#include "model/formats/pytorch/default_loader.h"
#include "model/formats/pytorch/device_records.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

bool isSpelledOut(const Value& value)
{
    return value.kind != Value::Kind::Opaque && std::ranges::all_of(value.items, isSpelledOut);
}

bool isHashable(const Object* object)
{
    if (object->is(Kind::List) || python::isBuiltin(object->callee(), "set") ||
        python::isBuiltin(object->callee(), "bytearray"))
        return false;
    return std::ranges::all_of(object->items(), isHashable);
}

bool isNumberOrText(const Object& object)
{
    return object.real() || object.is(Kind::Text);
}

} // namespace

PlainObjects::PlainObjects(Graph& graph, python::Context& context, const python::Libraries& libraries,
                           const DeviceMap& devices)
    : m_graph(graph), m_devices(devices), m_values(context, libraries)
{
}

Object* PlainObjects::convert(Object& object)
{
    const NestingGuard guard(m_depth);
    Object* converted = attempt(object);
    m_lossCount += converted ? 0 : 1;
    return converted;
}

std::optional<std::string> PlainObjects::nameOfKey(const Object& key)
{
    const std::optional<Value> value = isHashable(&key) ? m_values.valueOf(key) : std::nullopt;
    return value ? std::optional(value->toString(SIZE_MAX)) : std::nullopt;
}

Object* PlainObjects::attempt(Object& object)
{
    switch (object.kind()) {
    case Kind::None:
    case Kind::Bool:
    case Kind::Integer:
    case Kind::Real:
    case Kind::Text: return &object;
    case Kind::BigInteger: return object.byteCount() <= UINT8_MAX ? &object : nullptr;
    case Kind::DecimalDigits: return fromValue(object);
    case Kind::Tuple:
    case Kind::List: return &convertItems(object.kind(), object.items());
    case Kind::FrozenSet: m_lostClasses.insert("frozenset"); [[fallthrough]];
    case Kind::Set: return &makeSet(object.items());
    case Kind::Global: return isAllowedByDefault(object) ? &object : nullptr;
    case Kind::Call: return convertCall(object);
    default: return inProtocol2(m_graph, object);
    }
}

Object* PlainObjects::convertCall(Object& call)
{
    Object& callee = call.callee();
    if (const std::optional<Placement> device = deviceIn(call))
        return m_devices.moves(*device) ? &makeDevice(m_graph, m_devices.targetOf(*device)) : &call;
    if (const std::optional<std::string> path = python::pathIn(call))
        return &m_graph.text(*path);
    if (python::isBuiltin(callee, "bytes") && call.arguments().items().empty())
        return &python::makeBytes(m_graph, 2, inMemory({}));
    if (python::isBuiltin(callee, "frozenset"))
        m_lostClasses.insert("frozenset");
    if (python::isBuiltin(callee, "set") || python::isBuiltin(callee, "frozenset"))
        return &makeSet(call.argument(0).items());
    if (python::isBuiltin(callee, "bytearray") && python::isBuiltin(call.argument(0).callee(), "bytes"))
        return &m_graph.call(callee, m_graph.tuple({}));
    if (isAllowedByDefault(callee) && !call.contents())
        return &m_graph.call(callee, convertItems(Kind::Tuple, call.arguments().items()));
    if (python::isBuiltin(callee, "getattr") && call.argument(0).is(Kind::Global) && call.argument(1).is(Kind::Text)) {
        m_lostClasses.emplace(call.argument(0).text()); // Some Pythons pickle a member of an enumeration by its name.
        return &call.argument(1);
    }
    if (python::isFrom(callee, "numpy", callee.name()))
        return fromValue(call);
    return convertInstance(call);
}

/// What is left of an instance without its class, where that is all of its content.
Object* PlainObjects::convertInstance(const Object& call)
{
    const python::Instance instance = python::Instance::of(call);
    const std::string_view name = std::string_view(instance.typeName).substr(instance.typeName.rfind('.') + 1);
    const bool isClass = !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
    Object* content = nullptr;
    if (instance.isList())
        content = &convertItems(Kind::List, instance.items);
    else if (isClass && instance.arguments.size() == 1 && isNumberOrText(*instance.arguments.front()))
        content = instance.arguments.front(); // A member of an enumeration, or a subclass of str.
    else if (call.callStyle() == pickle::CallStyle::NewObject && !instance.arguments.empty())
        content = &convertItems(Kind::Tuple, instance.arguments); // A named tuple.
    if (content)
        m_lostClasses.insert(instance.typeName);
    return content;
}

Object* PlainObjects::fromValue(const Object& object)
{
    const std::optional<Value> value = m_values.valueOf(object);
    return value && isSpelledOut(*value) ? &python::objectFor(m_graph, *value) : nullptr;
}

Object& PlainObjects::convertItems(Kind kind, Graph::Objects items)
{
    std::vector<Object*> converted;
    converted.reserve(items.size());
    for (Object* item : items) {
        Object* each = convert(*item);
        converted.push_back(each ? each : &m_graph.none());
    }
    return m_graph.collection(kind, converted);
}

Object& PlainObjects::makeSet(Graph::Objects items)
{
    Object& members = convertItems(Kind::List, items);
    // A frozen set inside it has become an ordinary one, which no set can hold.
    return std::ranges::all_of(members.items(), isHashable) ? m_graph.call("builtins", "set", {&members}) : members;
}

} // namespace ckpt::pytorch

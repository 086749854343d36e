#include "model/formats/python/instance.h"

#include <algorithm>

namespace ckpt::python {
namespace {

bool isCopyHelper(const Object& global, std::string_view name)
{
    return (global.module() == "copyreg" || global.module() == "copy_reg") && global.name() == name;
}

bool isMappingClass(const Object& type)
{
    const std::string_view name = type.name();
    return isBuiltin(type, "dict") ||
           (type.module() == "collections" && (name == "OrderedDict" || name == "defaultdict" || name == "Counter"));
}

std::string nameOfClass(const Object& type)
{
    const Object& global = classIn(type);
    if (!global.is(Kind::Global))
        return "object";
    return std::string(isBuiltin(global, global.name()) ? global.name() : global.text());
}

bool isListOfPairs(const Object& list)
{
    return list.is(Kind::List) &&
           std::ranges::all_of(list.items(), [](const Object* pair) { return pair->items().size() == 2; });
}

} // namespace

const Object& classIn(const Object& type)
{
    return type.is(Kind::PersistentId) ? type.id().item(1) : type;
}

bool isBuiltin(const Object& global, std::string_view name)
{
    return (global.module() == "builtins" || global.module() == "__builtin__") && global.name() == name;
}

bool isFrom(const Object& global, std::string_view package, std::string_view name)
{
    return global.name() == name && global.module().substr(0, global.module().find('.')) == package;
}

Instance Instance::of(const Object& object)
{
    Instance instance = {.items = object.items(), .entries = object.entries(), .state = &object.state()};
    instance.isMapping = object.is(Kind::Dict) || !instance.entries.empty();
    if (!object.is(Kind::Call))
        return instance;

    const Object* type = &object.callee();
    instance.arguments = object.arguments().items();
    if (isCopyHelper(*type, "_reconstructor") && instance.arguments.size() == 3) {
        // Before protocol 2: the class, its built-in base, and the content of that.
        const Object& content = object.argument(2);
        type = &object.argument(0);
        if (content.is(Kind::Dict)) {
            instance.entries = content.entries();
            instance.isMapping = true;
        }
        if (content.isSequence())
            instance.items = content.items();
        const bool isTaken = content.is(Kind::None) || content.is(Kind::Dict) || content.isSequence();
        instance.arguments = instance.arguments.last(isTaken ? 0 : 1);
    } else if (isCopyHelper(*type, "__newobj__") && !instance.arguments.empty()) {
        type = &object.argument(0);
        instance.arguments = instance.arguments.subspan(1);
    } else if (isBuiltin(*type, "set") || isBuiltin(*type, "frozenset")) {
        instance.items = object.argument(0).items();
        instance.arguments = {};
    } else if (type->text() == "collections.deque" && object.argument(0).items().empty()) {
        instance.arguments = {}; // Its greatest length.
    } else if (isMappingClass(*type)) {
        instance.isMapping = true;
        if (type->name() == "defaultdict")
            instance.arguments = {}; // The factory.
    }
    instance.typeName = nameOfClass(*type);
    return instance;
}

bool Instance::isModule() const
{
    return std::ranges::all_of(moduleRegisters, [this](std::string_view name) { return state->find(name); });
}

bool Instance::isList() const
{
    return !items.empty() || (typeName == "collections.deque" && arguments.empty());
}

void spreadEntries(Graph& graph)
{
    for (Object* const each : graph.calls()) {
        Object& call = *each;
        if (!call.is(Kind::Call) || call.arguments().items().size() != 1 || !isMappingClass(call.callee()) ||
            !call.entries().empty())
            continue;
        const Object& content = call.argument(0);
        graph.charge(content.items().size());
        if (!content.is(Kind::Dict) && !isListOfPairs(content))
            continue;
        for (const Object::Entry& entry : content.entries())
            graph.insert(call, entry.key->share(), entry.value->share());
        for (const Object* pair : content.items())
            graph.insert(call, pair->item(0).share(), pair->item(1).share());
        graph.setArguments(call, graph.tuple({}));
    }
}

} // namespace ckpt::python

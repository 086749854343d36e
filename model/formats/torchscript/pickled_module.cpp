#include "model/formats/torchscript/pickled_module.h"

#include "model/core/text.h"
#include "model/core/words.h"

#include <algorithm>

namespace ckpt::torchscript {
namespace {

using pytorch::StorageRef;

bool isScriptObject(const Object& object)
{
    return object.callee().text().starts_with("__torch__.");
}

/// The class as Python knew it. The compiler adds a prefix, and a number for each variant of a class.
std::string typeNameOf(const Object& object)
{
    std::vector<std::string> steps;
    for (const std::string_view step : stepsOf(object.callee().text())) {
        if (step != "__torch__" && !step.starts_with("___torch_mangle_"))
            steps.emplace_back(step);
    }
    return join(steps, ".");
}

} // namespace

PickledModule::PickledModule(Bundle& bundle, const Classes& classes)
    : m_bundle(bundle), m_graph(bundle.graph()), m_classes(classes)
{
    const Object& module = read("data");
    const Object& tuple = read("constants");
    removeTypeTags();
    presentObjects(module);

    std::map<std::size_t, Object*> constants;
    for (Object* constant : tuple.items())
        constants.emplace(constants.size(), constant);
    ModuleView view = viewOf(module);
    view.addConstants(constants, !m_hasWeights);
    m_root = &bundle.makeInstance(view.instance(typeNameOf(module)));
}

/// Each pickle numbers its storages from 0, in a folder of its own.
Object& PickledModule::read(const std::string& stem)
{
    const std::string name = stem + ".pkl";
    m_bundle.members().require(name);
    const SharedBytes bytes = m_bundle.members().read(name);
    if (!bytes)
        return Object::missing();
    const std::size_t first = m_graph.size();
    m_records.push_back({name, m_bundle.readPickle(name, bytes), stem + "/"});
    pytorch::renameKeys(m_graph, first, [&](const std::string& key) {
        m_bundle.addStorage(stem + "/" + key);
        return stem + "/" + key;
    });
    return *m_records.back().objects.root;
}

/// Every list and dictionary is wrapped in a call that gives its type, such as build_intlist([1, 2]).
void PickledModule::removeTypeTags()
{
    for (Object* call : m_graph.calls()) {
        const Object& container = call->argument(0);
        if (call->callee().module() == "torch.jit._pickle" &&
            (container.is(Kind::List) || container.is(Kind::NumberList) || container.is(Kind::Dict))) {
            m_typeTags.emplace_back(call, *call);
            call->become(container);
        }
    }
}

void PickledModule::presentObjects(const Object& top)
{
    for (const Object* object : m_graph.calls()) {
        if (!isScriptObject(*object))
            continue;
        const auto declared = m_classes.find(object->callee().text());
        if (declared == m_classes.end())
            reportUndeclared(*object);
        if (object == &top)
            continue;
        const bool isModule = declared == m_classes.end() ? object->state().is(Kind::Dict) : declared->second.isModule;
        m_hasWeights = m_hasWeights || (isModule && !object->state().is(Kind::Dict));
        m_bundle.present(*object, isModule && object->state().is(Kind::Dict)
                                      ? viewOf(*object).instance(typeNameOf(*object))
                                      : python::Instance{.typeName = typeNameOf(*object), .state = &object->state()});
    }
}

/// The classes below torch.classes are C++, and a file for mobile phones can do without any code.
void PickledModule::reportUndeclared(const Object& object)
{
    pytorch::Members& members = m_bundle.members();
    if (members.hasLoss() || m_classes.empty() || object.callee().text().starts_with("__torch__.torch.classes."))
        return;
    members.report("data.pkl", {.code = FindingCode::Malformed,
                                .message = "The code lacks its class " + printable(object.callee().text()) + "."});
}

ModuleView PickledModule::viewOf(const Object& module)
{
    static const ClassDeclaration lost;
    const auto declared = m_classes.find(module.callee().text());
    const ClassDeclaration& declaration = declared == m_classes.end() ? lost : declared->second;
    ModuleView view(m_graph);
    Object& state = module.state();
    if (state.exists() && !state.is(Kind::Dict)) // What its own __getstate__ gave.
        view.addState(m_graph.word("state"), state);
    m_graph.charge(state.entries().size());
    for (const auto& [name, value] : state.entries()) {
        const bool isTensor = pytorch::RebuildCall::of(*value).form != pytorch::RebuildCall::Form::None;
        const bool isWeight = isTensor && declaration.holdsState(name->text());
        m_hasWeights = m_hasWeights || isWeight;
        if (isWeight || isScriptObject(*value))
            view.addState(*name, *value);
        else
            view.addAttribute(*name, *value);
    }
    return view;
}

void PickledModule::readOtherPickles()
{
    for (const std::string name : {"traced_inputs.pkl", "bytecode.pkl"}) {
        if (const SharedBytes bytes = m_bundle.members().read(name))
            m_records.push_back({name, m_bundle.readPickle(name, bytes)});
    }
}

void PickledModule::write()
{
    for (auto& [container, call] : m_typeTags)
        *container = call;
    for (const Record& record : m_records) {
        const auto withOwnKey = [&](Object& storage) -> Object& {
            if (record.storageFolder.empty() || !StorageRef::matches(storage))
                return storage.id();
            const std::string member = m_bundle.memberFor(StorageRef::of(storage), record.storageFolder);
            return m_graph.withItem(storage.id(), StorageRef::keyIndex,
                                    m_graph.text(member.substr(member.find('/') + 1)));
        };
        auto bytes = std::make_shared<pickle::Splice>();
        pickle::write(*bytes, record.objects, withOwnKey, pickle::Memoizing::WhenFilled);
        m_bundle.members().replace(record.name, pytorch::Members::Content::of(bytes));
    }
}

} // namespace ckpt::torchscript

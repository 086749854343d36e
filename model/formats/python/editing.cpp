#include "model/formats/python/editing.h"

#include "model/core/text.h"

#include <algorithm>
#include <unordered_set>

namespace ckpt::python {
namespace {

class Editor {
public:
    Editor(Context& context, const Origins& origins, const Edits& edits)
        : m_graph(context.graph), m_tree(context.builder.draft()), m_origins(origins), m_edits(edits)
    {
    }

    bool touchesDerivedTensor() const
    {
        return std::ranges::any_of(m_origins.tensors, [this](const auto& tensor) {
            const auto& [id, source] = tensor;
            return (m_edits.fills.contains(id) || m_edits.drops.contains(id)) &&
                   source.library->isDerived(*source.objects.front());
        });
    }

    bool rename()
    {
        std::set<std::pair<std::string_view, std::string_view>> done;
        for (const auto& [node, name] : m_edits.renames) {
            const auto key = m_origins.keys.find(node);
            const std::string_view old = m_tree.node(node).name.text;
            if (m_tree.node(node).role == NodeRole::Metadata)
                continue;
            if (key == m_origins.keys.end()) {
                // A dictionary that is shown twice was renamed where it was shown first.
                if (!done.contains({old, name}))
                    return false;
                continue;
            }
            key->second->key = &m_graph.text(name);
            done.emplace(old, name);
            if (old.ends_with(name))
                m_prefixes[key->second] = old.substr(0, old.size() - name.size());
        }
        if (!m_prefixes.empty())
            std::ranges::for_each(m_origins.dictionaries, [this](Object* each) { renameMetadata(*each); });
        return true;
    }

    bool fill()
    {
        return std::ranges::all_of(m_edits.fills, [this](const auto& fill) {
            const auto source = m_origins.tensors.find(fill.first);
            if (source == m_origins.tensors.end())
                return false;
            const Placement& saved = m_tree.placementOf(fill.first);
            source->second.library->fill(source->second.objects, fill.second,
                                         saved.isDevice() ? saved : Placement::cpu());
            return true;
        });
    }

    /// An entry of a dictionary that is shown twice has its key where it was shown first.
    bool setValues()
    {
        return std::ranges::all_of(m_edits.values, [this](const auto& change) {
            const auto key = m_origins.keys.find(change.first);
            if (key == m_origins.keys.end())
                return m_tree.node(m_tree.node(change.first).parent).groupKind == GroupKind::Dictionary;
            key->second->value = &objectFor(m_graph, change.second);
            return true;
        });
    }

    /// Also removes the entries that a broken pickle left unfinished.
    void drop()
    {
        for (const NodeId node : m_edits.removals) {
            const auto key = m_origins.keys.find(node);
            if (key != m_origins.keys.end() && !m_edits.removals.contains(m_tree.node(node).parent))
                key->second->value = &m_graph.collection(Kind::Unfinished);
        }
        std::unordered_set<const Object*> dropped;
        for (const TensorId id : m_edits.drops) {
            const auto source = m_origins.tensors.find(id);
            if (source == m_origins.tensors.end())
                continue;
            for (Object* object : source->second.objects) {
                object->become(m_graph.none());
                dropped.insert(object);
            }
        }
        // What was keyed by a dropped tensor survives, under the name that it was shown with.
        for (const auto& [node, entry] : m_origins.keys) {
            if (dropped.contains(entry->key))
                entry->key = &m_graph.text(m_tree.node(node).name.text);
        }
        for (const Object* dictionary : m_origins.dictionaries) {
            if (dictionary->contents())
                std::erase_if(dictionary->contents()->entries, [&](const Object::Entry& entry) {
                    return dropped.contains(entry.value) || entry.value->is(Kind::Unfinished);
                });
        }
    }

private:
    /// A state dict's `_metadata` is keyed by the names of modules, so the module "module" becomes the root, "".
    void renameMetadata(Object& dictionary)
    {
        const std::span<Object::Entry> entries = dictionary.entries();
        const auto renamed =
            std::ranges::find_if(entries, [&](Object::Entry& each) { return m_prefixes.contains(&each); });
        Object& metadata = dictionary.state().get("_metadata");
        if (renamed == entries.end() || !metadata.contents() || !m_renamedMetadata.insert(&metadata).second)
            return;
        const std::string_view prefix = m_prefixes[&*renamed];
        std::vector<Object::Entry> moved;
        std::set<std::string_view> taken;
        std::vector<Object::Entry>& modules = metadata.contents()->entries;
        std::erase_if(modules, [&](const Object::Entry& module) {
            const std::string_view name = module.key->text();
            if (!(std::string(name) + ".").starts_with(prefix))
                return false;
            moved.push_back({&m_graph.text(name.substr(std::min(prefix.size(), name.size()))), module.value});
            taken.insert(moved.back().key->text());
            return true;
        });
        std::erase_if(modules, [&](const Object::Entry& module) { return taken.contains(module.key->text()); });
        modules.insert(modules.end(), moved.begin(), moved.end());
    }

    Graph& m_graph;
    const Checkpoint& m_tree;
    const Origins& m_origins;
    const Edits& m_edits;
    std::unordered_map<const Object::Entry*, std::string_view> m_prefixes;
    std::unordered_set<const Object*> m_renamedMetadata;
};

} // namespace

Object& objectFor(Graph& graph, const Value& value)
{
    switch (value.kind) {
    case Value::Kind::None:
    case Value::Kind::Opaque: return graph.none();
    case Value::Kind::Real: return graph.real(value.real);
    case Value::Kind::Text:
    case Value::Kind::Symbol: return graph.text(validUtf8(value.text));
    case Value::Kind::Integer:
        if (value.dtype == DType::UInt64 && value.integer < 0) // One more byte keeps it positive.
            return graph.literal(Kind::BigInteger,
                                 std::string(asText(std::as_bytes(std::span(&value.integer, 1)))) + '\0');
        return graph.integer(value.integer, value.dtype == DType::Bool ? Kind::Bool : Kind::Integer);
    case Value::Kind::Tuple:
    case Value::Kind::List: break;
    }
    std::vector<Object*> items;
    items.reserve(value.items.size());
    for (const Value& item : value.items)
        items.push_back(&objectFor(graph, item));
    return graph.collection(value.kind == Value::Kind::Tuple ? Kind::Tuple : Kind::List, items);
}

std::optional<WritePlan> applyEdits(Context& context, const Libraries& libraries, const Origins& origins,
                                    const Edits& edits)
{
    Editor editor(context, origins, edits);
    if (editor.touchesDerivedTensor() || !editor.rename() || !editor.fill() || !editor.setValues())
        return std::nullopt;
    if (context.damage) {
        for (Library* library : libraries) {
            for (Object* call : context.graph.calls())
                library->mendIncomplete(*call);
        }
    }
    editor.drop();
    relocateAll(context.graph, libraries, [&](const Placement& recorded) { return edits.devices.targetOf(recorded); });

    WritePlan plan;
    for (const auto& [id, source] : origins.tensors) {
        const Placement& saved = context.builder.draft().placementOf(id);
        if (!source.library->hasDevices() && edits.devices.moves(saved)) {
            plan.staysOnCpu.insert(id);
            context.notes.insert("NumPy arrays have no device, so they stay on the CPU.");
        }
    }
    if (context.damage)
        context.notes.insert("The pickle itself is damaged. Objects that it left incomplete may lack attributes.");
    plan.notes.assign(context.notes.begin(), context.notes.end());
    return plan;
}

} // namespace ckpt::python

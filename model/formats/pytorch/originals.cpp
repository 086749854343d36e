#include "model/formats/pytorch/originals.h"

#include "model/core/text.h"
#include "model/formats/python/editing.h"
#include "model/formats/pytorch/rebuild_calls.h"

namespace ckpt::pytorch {
namespace {

using Form = RebuildCall::Form;

constexpr std::size_t requiresGradIndex = 4;

/// The parts of a COO tensor are (indices, values, size, is coalesced).
void copyCoalesced(Graph& graph, const RebuildCall& original, Object& tensor)
{
    const Object& flag = original.argument(1).item(3);
    const Object& parts = tensor.argument(1);
    if (original.form == Form::Sparse && RebuildCall::of(tensor).form == Form::Sparse && flag.is(Kind::Bool) &&
        parts.items().size() == 3)
        graph.setArgument(
            tensor, 1,
            graph.tuple({&parts.item(0), &parts.item(1), &parts.item(2), &graph.boolean(flag.integer() == 1)}));
}

} // namespace

Originals::Originals(const Extract& extract, const python::Origins& origins, Graph& graph, python::Context& context,
                     const python::Libraries& libraries)
    : m_extract(extract), m_origins(origins), m_graph(graph), m_plain(graph, context, libraries, extract.devices)
{
    const Checkpoint& content = extract.content;
    for (const NodeId id : content.nodeIds()) {
        if (content.node(id).kind == NodeKind::Tensor)
            m_tensorNodes.emplace(placeOf(id).object, id);
    }
}

python::Origins::Place Originals::placeOf(NodeId id) const
{
    const std::size_t origin = indexOf(m_extract.originOf(id));
    return origin < m_origins.places.size() ? m_origins.places[origin] : python::Origins::Place();
}

Object* Originals::valueAt(NodeId id)
{
    const NodeId origin = m_extract.originOf(id);
    Object& original = *placeOf(id).object;
    if (!original.exists() || m_extract.source.node(origin).kind != NodeKind::Value ||
        m_extract.content.valueAt(id).wasSet)
        return &python::objectFor(m_graph, m_extract.content.valueAt(id));
    const std::uint64_t losses = m_plain.lossCount();
    Object* value = m_plain.convert(original);
    if (m_plain.lossCount() == losses)
        return value;
    if (const Value& shown = m_extract.content.valueAt(id); shown.kind == Value::Kind::List && isPlain(shown))
        return &python::objectFor(m_graph, shown); // Such as an array of text.
    m_incomplete.push_back(m_extract.source.pathOf(origin));
    return value;
}

bool Originals::hasObjectAsKey(NodeId id) const
{
    const Object& key = *placeOf(id).key;
    return key.exists() && !key.isString() &&
           m_extract.content.node(id).name.text == m_extract.source.node(m_extract.originOf(id)).name.text;
}

std::optional<Key> Originals::keyOf(NodeId id)
{
    if (m_extract.content.node(id).name.kind == Segment::Kind::Identity)
        return std::nullopt;
    const std::uint64_t losses = m_plain.lossCount();
    Object* key = m_plain.convert(*placeOf(id).key);
    std::optional<std::string> name = m_plain.lossCount() == losses ? m_plain.nameOfKey(*key) : std::nullopt;
    return name ? std::optional(Key{key, std::move(*name)}) : std::nullopt;
}

std::optional<NodeId> Originals::tensorKeyOf(NodeId id) const
{
    const auto key = hasObjectAsKey(id) ? m_tensorNodes.find(placeOf(id).key) : m_tensorNodes.end();
    if (key == m_tensorNodes.end() || m_extract.content.node(key->second).name.kind == Segment::Kind::Identity)
        return std::nullopt;
    return key->second;
}

Object& Originals::likeOriginal(NodeId id, Object& tensor)
{
    const Object& original = *placeOf(id).object;
    const RebuildCall call = RebuildCall::of(original);
    const NodeId origin = m_extract.originOf(id);
    if (origin == rootNode)
        return tensor;
    const Checkpoint& content = m_extract.content;
    if (sharesValues(content, content.tensorAt(id), m_extract.source, m_extract.source.tensorAt(origin)))
        copyCoalesced(m_graph, call, tensor);

    if (content.node(content.node(id).parent).groupKind == GroupKind::Module)
        return tensor; // A state dict's tensors are detached.
    const auto [wrapped, isNew] = m_wrapped.try_emplace({&original, content.tensorAt(id)});
    if (!isNew && original.exists())
        return wrapped->second->share();
    if (!call.attributes->entries().empty())
        m_withoutAttributes.push_back(m_extract.source.pathOf(origin));
    return *(wrapped->second = &wrapLike(original, tensor));
}

Object& Originals::wrapLike(const Object& original, Object& tensor)
{
    const RebuildCall call = RebuildCall::of(original);
    const bool isPlainCall = RebuildCall::of(tensor).isStrided();
    if (call.form == Form::Storage && isPlainCall)
        return tensor.argument(0);
    if (const Object& type = original.argument(1); type.is(Kind::Global) && call.arguments == &original.argument(2)) {
        if (type.text() != "torch.Tensor")
            m_subclasses.emplace(type.text());
    } else if (call.form != Form::None && call.call != &original) {
        // Before PyTorch 0.4 the flag was in the parameter's state.
        const Object& flag = original.argument(1).exists() ? original.argument(1) : original.state().item(3);
        return makeParameter(m_graph, tensor.share(), flag.integer() == 1);
    }
    if (!isPlainCall || !call.isStrided() || call.argument(requiresGradIndex).integer() != 1)
        return tensor;
    return m_graph.call(tensor.callee(),
                        m_graph.withItem(tensor.arguments(), requiresGradIndex, m_graph.boolean(true)));
}

void Originals::describeLosses(std::vector<std::string>& notes) const
{
    std::vector<std::string> classes(m_plain.lostClasses().begin(), m_plain.lostClasses().end());
    classes.insert(classes.end(), m_subclasses.begin(), m_subclasses.end());
    if (!classes.empty())
        notes.push_back("Values keep their content, without their classes: " + listInWords(classes) + ".");
    if (!m_withoutAttributes.empty())
        notes.push_back("These tensors lose the attributes that were set on them: " + listInWords(m_withoutAttributes) +
                        ".");
    if (!m_incomplete.empty())
        notes.push_back(
            "What torch.load takes in no form, such as a function, is left out, or becomes None in a list: " +
            listInWords(m_incomplete) + ".");
}

} // namespace ckpt::pytorch

#include "model/formats/jld2/writer.h"

#include "model/formats/jld2/scalar_encoder.h"

#include <algorithm>

namespace ckpt::jld2 {
namespace {

using namespace julia;
using spell::TypeUse;

constexpr std::uint64_t largestCompact = 8 * kibibyte;

/// Every value but a number gets a dataset of its own, and its holder a reference. JLD2 converts what it finds there
/// to the declared type, so no struct's layout has to be known.
class Writer {
public:
    Writer(Graph& graph, const ParsedFile* source, ParsedFile* second)
        : m_graph(graph),
          m_source(source),
          m_second(second),
          m_table(*m_file, graph, [this](Ref parameter) { return labelOf(parameter, m_pendingParameters); }),
          m_scalars(*m_file, graph, m_table, source ? &source->decoder().encodings() : nullptr,
                    [this](Ref object) { return referenceTo(object); })
    {
        if (!second)
            return;
        for (const Object& object : second->contents().graph.objects()) {
            if (object.kind == Kind::Buffer)
                m_buffersOfSecond.insert(&object);
        }
    }

    /// Holders and types come before what they describe, so that a cut file keeps its names.
    std::pair<std::shared_ptr<const Assembler>, Label> assemble(Ref root)
    {
        const Label rootLabel = m_file->newLabel();
        const Label typesLabel = m_file->newLabel();
        addGroup(rootLabel, linksOf(root).append(spell::link(typesGroupName, typesLabel)));
        while (!m_pending.empty() || !m_pendingParameters.empty()) {
            m_queue = m_pendingParameters.empty() ? &m_pending : &m_pendingParameters;
            Ref object = m_queue->front();
            m_queue->pop_front();
            throwIfCancelled(m_graph.stopToken());
            addObject(m_labels.at(object), object);
        }
        addGroup(typesLabel, m_table.links());
        return {m_file, rootLabel};
    }

private:
    Label labelOf(Ref object, std::deque<Ref>& queue)
    {
        const auto [known, isNew] = m_labels.try_emplace(object);
        if (isNew) {
            known->second = m_file->newLabel();
            queue.push_back(object);
        }
        return known->second;
    }

    Draft referenceTo(Ref object)
    {
        return object->kind == Kind::Undefined ? Draft().zeros(sizeof(Address))
                                               : Draft().address(labelOf(object, *m_queue));
    }

    Draft linksOf(const Object* group)
    {
        Draft links;
        for (std::size_t i = 0; i + 1 < group->items.size(); i += 2) {
            Ref target = group->items[i + 1];
            std::string name = group->items[i]->text;
            std::ranges::replace(name, '/', '.');
            links.append(target->form == Form::Link
                             ? spell::message(MessageType::Link, Draft(target->items.front()->text))
                             : spell::link(name, labelOf(target, *m_queue)));
        }
        return links;
    }

    void addGroup(Label label, const Draft& links)
    {
        m_file->addHeader(label, spell::groupStart().append(links).append(spell::roomToContinue()));
    }

    void addObject(Label label, Ref object)
    {
        if (object->kind == Kind::Group) {
            addGroup(label, linksOf(object));
        } else if (object->kind == Kind::Buffer) {
            addBuffer(label, object);
        } else if (object->kind == Kind::Array) {
            addArray(label, object);
        } else {
            const ScalarEncoder::Dataset scalar = m_scalars.datasetOf(object);
            addDataset(label, spell::datasetStart(scalar.type, scalar.space, {}), scalar.data);
        }
    }

    void addDataset(Label label, Draft start, const Draft& data)
    {
        if (data.size() < largestCompact) {
            m_file->addHeader(label, start.append(spell::compactLayout(data)).append(spell::roomToContinue()));
            return;
        }
        const Label values = m_file->newLabel();
        m_file->addHeader(label,
                          start.append(spell::contiguousLayout(values, data.size())).append(spell::roomToContinue()));
        m_file->addValues(values, data);
    }

    /// An array with no axes is stored as a vector of one, with an empty list of dimensions.
    static Draft arrayStart(const Object* array, const TypeUse& type, const Shape& shape, Draft attributes = {})
    {
        if (shape.empty())
            attributes.append(spell::attribute("dimensions", TypeUse::plain(spell::numberType("Core.Int64")),
                                               Dataspace::listOf(0), {}));
        if (array->form == Form::Memory)
            attributes.append(
                spell::attribute("Memory", TypeUse::plain(spell::numberType("Core.Bool")), {}, Draft("\x01")));
        return spell::datasetStart(
            type, shape.empty() ? Dataspace::listOf(1) : Dataspace{Dataspace::Kind::Simple, shape}, attributes);
    }

    void addArray(Label label, const Object* array)
    {
        Ref element = array->type ? array->type : m_graph.any();
        const Draft declared = spell::attribute("julia_type", TypeUse::plain(spell::referenceType()), {},
                                                Draft().address(labelOf(element, m_pendingParameters)));
        Draft references;
        for (Ref item : array->items)
            references.append(referenceTo(item));
        const Shape shape = array->elements ? array->elements->shape : Shape{array->items.size()};
        addDataset(label, arrayStart(array, TypeUse::plain(spell::referenceType()), shape, declared), references);
    }

    void addBuffer(Label label, const Object* buffer)
    {
        const Elements& elements = *buffer->elements;
        const ParsedFile* file = m_buffersOfSecond.contains(buffer) ? m_second : m_source;
        const StoredArray* stored = file ? file->decoder().storedArray(buffer) : nullptr;
        if (stored ? !stored->isOneRun && !elements.whyUnreadable.empty() : !elements.storage.bytes)
            throw Error(ErrorKind::Unsupported, elements.whyUnreadable);
        const TypeUse type = stored ? m_table.useOf(*stored->encoding)
                                    : m_table.useOf(m_scalars.numberEntry(buffer->type, sizeOf(elements.dtype)));
        Draft messages = arrayStart(buffer, type, elements.shape);
        if (elementCount(elements.shape) == 0) {
            addDataset(label, std::move(messages), {});
            return;
        }

        const SharedBytes bytes = stored ? slice(file->bytes(), stored->range) : elements.storage.bytes;
        const Label values = m_file->newLabel();
        if (stored && !stored->filters.empty()) {
            messages.append(spell::message(MessageType::FilterPipeline, Draft(stored->filters)));
            const Shape chunk = elements.shape.empty() ? Shape{1} : elements.shape;
            messages.append(spell::chunkLayout(values, bytes->size(), chunk, stored->encoding->datatype->size));
        } else {
            messages.append(spell::contiguousLayout(values, bytes->size()));
        }
        m_file->addHeader(label, messages.append(spell::roomToContinue()));
        m_file->addValues(values, bytes);
    }

    Graph& m_graph;
    const ParsedFile* m_source;
    const ParsedFile* m_second;
    std::unordered_set<const Object*> m_buffersOfSecond;
    std::shared_ptr<Assembler> m_file = std::make_shared<Assembler>();
    TypeTable m_table;
    ScalarEncoder m_scalars;
    std::unordered_map<Ref, Label> m_labels;
    std::deque<Ref> m_pending;
    std::deque<Ref> m_pendingParameters;
    std::deque<Ref>* m_queue = &m_pending; ///< What a parameter holds is written with the parameters.
};

std::string textHeaderFor(const ParsedFile* source)
{
    if (source && !source->textHeader().empty())
        return source->textHeader();
    // JLD2 0.4 cannot load a named tuple from a later format. An unclosed file shows its own only by its attributes.
    const bool isLater = source && source->decoder().encodings().listsAllFields();
    return std::string(textSignature) + (isLater ? "0.2.0" : "0.1.1");
}

} // namespace

void planFile(Contents& contents, const ParsedFile* source, WritePlan& plan, ParsedFile* second)
{
    auto [file, root] = Writer(contents.graph, source, second).assemble(contents.root);
    plan.size = file->fileSize();
    plan.files.push_back({.write = [assembled = std::move(file), rootGroup = root, text = textHeaderFor(source)](
                                       ByteSink& sink) { assembled->write(text, rootGroup, sink); }});
}

} // namespace ckpt::jld2

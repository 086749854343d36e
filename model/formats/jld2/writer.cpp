#include "model/formats/jld2/writer.h"

#include "model/codecs/julia/types.h"
#include "model/formats/jld2/type_table.h"

#include <algorithm>
#include <array>

namespace ckpt::jld2 {
namespace {

using namespace julia;
using spell::TypeUse;

constexpr std::uint64_t largestCompact = 8 * kibibyte;

Dataspace listOf(std::uint64_t count)
{
    return {Dataspace::Kind::Simple, {count}};
}

/// A value that is no array, as one element.
struct Scalar {
    TypeTable::Entry entry;
    Draft data{};
    const Object* record = nullptr; ///< The struct whose fields the members are.
};

/// Every value but a number gets a dataset of its own, and its holder a reference. JLD2 converts what it finds there
/// to the declared type, so no struct's layout has to be known.
class Writer {
public:
    Writer(Graph& graph, const ReadFile* source)
        : m_graph(graph),
          m_source(source),
          m_types(graph),
          m_table(*m_file, graph, [this](Ref parameter) { return labelOf(parameter, m_pendingParameters); })
    {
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
            const Scalar scalar = scalarOf(object);
            const TypeUse type = m_table.useOf(scalar.entry, [&] { return fieldListOf(scalar.record); });
            const Dataspace space = {.kind = scalar.entry.isEmpty ? Dataspace::Kind::Null : Dataspace::Kind::Scalar};
            addDataset(label, spell::datasetStart(type, space, {}), scalar.data);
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
            attributes.append(
                spell::attribute("dimensions", TypeUse::plain(spell::numberType("Core.Int64")), listOf(0), {}));
        if (array->form == Form::Memory)
            attributes.append(
                spell::attribute("Memory", TypeUse::plain(spell::numberType("Core.Bool")), {}, Draft("\x01")));
        return spell::datasetStart(type, shape.empty() ? listOf(1) : Dataspace{Dataspace::Kind::Simple, shape},
                                   attributes);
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
        const StoredArray* stored = m_source ? m_source->decoder().storedArray(buffer) : nullptr;
        if (stored ? !stored->isOneRun && !elements.obstacle.empty() : !elements.storage.bytes)
            throw Error(ErrorKind::Unsupported, elements.obstacle);
        const TypeUse type = stored ? m_table.useOf(*stored->encoding)
                                    : m_table.useOf(numberEntry(buffer->type, sizeOf(elements.dtype)));
        Draft messages = arrayStart(buffer, type, elements.shape);
        if (elementCount(elements.shape) == 0) {
            addDataset(label, std::move(messages), {});
            return;
        }

        const SharedBytes bytes = stored ? slice(m_source->bytes(), stored->range) : elements.storage.bytes;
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

    TypeTable::Entry numberEntry(Ref type, std::uint64_t size) const
    {
        if (isType(type, "Base.Complex") && dtypeOf(type) != DType::Unknown) {
            const std::string part = spell::numberType(type->items.front()->text);
            return {spell::compoundType(std::to_array<spell::Member>({{"re", part}, {"im", part}})), type};
        }
        const bool isOpaqueBool =
            isType(type, "Core.Bool") && m_source && m_source->decoder().encodings().commitsBool();
        std::string datatype = isOpaqueBool ? std::string() : spell::numberType(type->text);
        if (!datatype.empty() && Datatype::parse(datatype).size == size)
            return {std::move(datatype)};
        return {spell::opaqueType(size), type};
    }

    Scalar scalarOf(Ref object)
    {
        switch (object->kind) {
        case Kind::Bits: return {numberEntry(object->type, object->text.size()), Draft(object->text)};
        case Kind::String:
        case Kind::Symbol:
            return {{spell::textType(), object->kind == Kind::Symbol ? m_types.typeOf(object) : nullptr},
                    m_file->onHeap(object->text.size(), Draft(object->text))};
        case Kind::Type: return {{TypeTable::recordDatatype(), m_types.typeOf(object)}, m_table.recordOf(object)};
        case Kind::Union: return unionOf(object);
        case Kind::Buffer:
        case Kind::Array: return {{spell::referenceType()}, referenceTo(object)};
        case Kind::Custom: return hooked(object->type, object->items.front());
        case Kind::Dict: return hooked(object->type, writtenFormOf(object));
        case Kind::Tuple:
            if (object->form != Form::AsVector)
                return structOf(object);
            return hooked(
                object->type,
                m_graph.add({.kind = Kind::Array, .type = parameterOf(object->type, 0), .items = object->items}));
        case Kind::Struct: return structOf(object);
        default: throw Error(ErrorKind::Unsupported, "The file holds something that is no Julia value.");
        }
    }

    /// A value of `type` that is stored as `written`.
    Scalar hooked(Ref type, Ref written)
    {
        const NestingGuard guard(m_depth);
        Scalar scalar = scalarOf(written);
        if (!scalar.entry.writtenType)
            scalar.entry.writtenType = m_types.typeOf(written);
        scalar.entry.type = type;
        return scalar;
    }

    Ref writtenFormOf(const Object* dict)
    {
        // Pair is defined in Core from Julia 1.7 on, and has always been known to Base.
        Ref pairType = m_graph.type("Base.Pair", dict->type->items);
        const Fields* fields = m_graph.keep(Fields{{"first", "second"}, {dict->omits(0), dict->omits(1)}});
        Refs pairs;
        for (std::size_t i = 0; i + 1 < dict->items.size(); i += 2)
            pairs.push_back(m_graph.add({.kind = Kind::Struct,
                                         .type = pairType,
                                         .fields = fields,
                                         .items = {dict->items[i], dict->items[i + 1]}}));
        Ref vector = m_graph.add({.kind = Kind::Array, .type = pairType, .items = std::move(pairs)});
        if (dict->form == Form::AsVector)
            return vector;
        return m_graph.add({.kind = Kind::Struct,
                            .type = m_graph.type("JLD2.SerializedDict"),
                            .fields = m_graph.keep(Fields{.names = {"kvvec"}}),
                            .items = {vector}});
    }

    static std::string nameOfField(const Object* record, std::size_t position)
    {
        return record->hasFieldNames() ? record->fields->names[position] : std::to_string(position + 1);
    }

    Scalar structOf(Ref record)
    {
        std::vector<spell::Member> members;
        Draft data;
        for (std::size_t i = 0; i < record->items.size(); ++i) {
            if (record->omits(i))
                continue;
            Ref item = record->items[i];
            const std::optional<TypeTable::Entry> number =
                item->kind == Kind::Bits ? std::optional(numberEntry(item->type, item->text.size())) : std::nullopt;
            const bool isInline = number && !number->type;
            members.push_back({nameOfField(record, i), isInline ? number->datatype : spell::referenceType()});
            data.append(isInline ? Draft(item->text) : referenceTo(item));
        }
        if (members.empty())
            return {emptyEntry(m_types.typeOf(record))};
        return {{spell::compoundType(members), m_types.typeOf(record)}, std::move(data), record};
    }

    static TypeTable::Entry emptyEntry(Ref type)
    {
        return {.datatype = spell::opaqueType(1), .type = type, .isEmpty = true};
    }

    /// Format 0.2.0 names the fields that have no data too, for a Julia that lacks the struct's definition.
    Draft fieldListOf(const Object* record)
    {
        const bool omitsAny = record && record->fields && std::ranges::count(record->fields->omitted, true) > 0;
        if (!omitsAny || !m_source || !m_source->decoder().encodings().listsAllFields())
            return {};
        Draft names;
        Draft types;
        for (std::size_t i = 0; i < record->items.size(); ++i) {
            const std::string name = nameOfField(record, i);
            names.append(m_file->onHeap(name.size(), Draft(name)));
            record->omits(i) ? types.address(m_table.commit(emptyEntry(m_types.typeOf(record->items[i]))))
                             : types.zeros(sizeof(Address));
        }
        const Dataspace list = listOf(record->items.size());
        return spell::attribute("field_names", TypeUse::plain(spell::textType()), list, names)
            .append(spell::attribute("field_types", TypeUse::plain(spell::referenceType()), list, types));
    }

    Scalar unionOf(const Object* object)
    {
        Ref type = m_graph.type("Core.Union");
        if (object->form == Form::AsVector) {
            Draft records;
            for (Ref member : object->items)
                records.append(m_table.recordOf(member));
            return {{spell::sequenceType(TypeTable::recordDatatype()), type},
                    m_file->onHeap(object->items.size(), records)};
        }
        Refs plain;
        Refs parametric;
        for (Ref member : object->items)
            (member->kind == Kind::Type ? plain : parametric).push_back(member);
        const std::string references = spell::sequenceType(spell::referenceType());
        const auto members = std::to_array<spell::Member>(
            {{"description", spell::textType()}, {"datatype", references}, {"unionall", references}});
        Draft data = m_file->onHeap(type->text.size(), Draft(type->text)); // JLD2 does not read the description.
        data.append(m_table.referencesTo(plain)).append(m_table.referencesTo(parametric));
        return {{spell::compoundType(members), type}, std::move(data)};
    }

    Graph& m_graph;
    const ReadFile* m_source;
    TypeOracle m_types;
    std::shared_ptr<Assembler> m_file = std::make_shared<Assembler>();
    TypeTable m_table;
    std::unordered_map<Ref, Label> m_labels;
    std::deque<Ref> m_pending;
    std::deque<Ref> m_pendingParameters;
    std::deque<Ref>* m_queue = &m_pending; ///< What a parameter holds is written with the parameters.
    std::size_t m_depth = 0;
};

std::string textHeaderFor(const ReadFile* source)
{
    if (source && !source->textHeader().empty())
        return source->textHeader();
    // JLD2 0.4 cannot load a named tuple from a later format. An unclosed file shows its own only by its attributes.
    const bool isLater = source && source->decoder().encodings().listsAllFields();
    return std::string(textSignature) + (isLater ? "0.2.0" : "0.1.1");
}

} // namespace

void planFile(Contents& contents, const ReadFile* source, WritePlan& plan)
{
    auto [file, root] = Writer(contents.graph, source).assemble(contents.root);
    plan.size = file->fileSize();
    plan.files.push_back({.write = [assembled = std::move(file), rootGroup = root, text = textHeaderFor(source)](
                                       ByteSink& sink) { assembled->write(text, rootGroup, sink); }});
}

} // namespace ckpt::jld2

#include "model/formats/dcp_metadata.h"

#include "model/codecs/pickle/reader.h"
#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/formats/python/imports.h"
#include "model/formats/python/library.h"
#include "model/io/checked.h"

#include <map>

namespace ckpt {
namespace {

using pickle::Kind;
using pickle::Object;

class DcpMetadataReader {
public:
    explicit DcpMetadataReader(pickle::Graph& graph) : m_graph(graph) {}

    DcpMetadata read(const Object& root)
    {
        if (!fieldOf(root, "state_dict_metadata").exists())
            throw Error(ErrorKind::Malformed, "It is not the metadata of a torch.distributed.checkpoint.");
        for (const auto& [index, place] : fieldOf(root, "storage_data").entries())
            addItem(*index, *place);
        for (const auto& [name, path] : fieldOf(root, "planner_data").entries())
            m_paths[textOf(*name)] = path;

        DcpMetadata metadata;
        for (const auto& [name, description] : fieldOf(root, "state_dict_metadata").entries())
            metadata.entries.push_back(entryOf(textOf(*name), *description));
        return metadata;
    }

private:
    const Object& fieldOf(const Object& object, std::string_view name)
    {
        m_graph.charge(object.state().entries().size() / 8); // Any number of objects can share a long state.
        return object.state().get(name);
    }

    std::string textOf(const Object& text)
    {
        if (!text.isString())
            throw Error(ErrorKind::Malformed, "A name in it is not text.");
        m_textBytes.spend(text.byteCount());
        return text.bytes()->readText();
    }

    void addItem(const Object& index, const Object& place)
    {
        DcpMetadata::Item item = {
            textOf(fieldOf(place, "relative_path")),
            {python::countIn(fieldOf(place, "offset")), python::countIn(fieldOf(place, "length"))},
            {}};
        checkedAdd(item.range.offset, item.range.size);
        for (const Object* transform : fieldOf(place, "transform_descriptors").items()) {
            m_graph.charge(1);
            item.transforms.push_back(textOf(*transform));
        }
        const Object& offset = fieldOf(index, "offset");
        const bool hasOffset = offset.exists() && !offset.is(Kind::None);
        m_items[{textOf(fieldOf(index, "fqn")), hasOffset ? python::shapeIn(offset) : Shape()}] = std::move(item);
    }

    DcpMetadata::Chunk chunkAt(const std::string& name, const Shape& offset, Shape shape)
    {
        m_graph.charge(1);
        auto item = m_items.extract({name, offset});
        return {offset, std::move(shape), item ? std::optional(std::move(item.mapped())) : std::nullopt};
    }

    /// Keys can have dots of their own, so the flat name does not give the path.
    std::vector<Segment> pathOf(const std::string& name)
    {
        const auto known = m_paths.find(name);
        if (known == m_paths.end() || known->second->items().empty())
            return {Segment::key(name)};
        limits::nesting.enforce(known->second->items().size());
        std::vector<Segment> path;
        for (const Object* step : known->second->items())
            path.push_back(step->integer() ? Segment::index(python::countIn(*step)) : Segment::key(textOf(*step)));
        return path;
    }

    DcpMetadata::Entry entryOf(const std::string& name, const Object& description)
    {
        DcpMetadata::Entry entry = {name, pathOf(name), fieldOf(description, "chunks").exists()};
        if (!entry.isTensor) {
            entry.chunks.push_back(chunkAt(name, {}, {}));
            return entry;
        }
        const Object& properties = fieldOf(description, "properties");
        const Object& dtype =
            properties.state().is(Kind::Tuple) ? properties.state().item(0) : fieldOf(properties, "dtype");
        entry.dtype = dtypeNamed(dtype.name()).value_or(DType::Unknown);
        entry.shape = python::shapeIn(fieldOf(description, "size"));
        for (const Object* chunk : fieldOf(description, "chunks").items()) {
            entry.chunks.push_back(
                chunkAt(name, python::shapeIn(fieldOf(*chunk, "offsets")), python::shapeIn(fieldOf(*chunk, "sizes"))));
        }
        return entry;
    }

    pickle::Graph& m_graph;
    Budget m_textBytes{limits::textBytes};
    std::map<std::pair<std::string, Shape>, DcpMetadata::Item> m_items;
    std::map<std::string, const Object*> m_paths;
};

} // namespace

bool DcpMetadata::recognises(std::string_view head)
{
    return head.starts_with('\x80') && contains(head.substr(0, 64), "torch.distributed.checkpoint.metadata");
}

DcpMetadata DcpMetadata::read(const SharedBytes& file, CheckpointBuilder& builder)
{
    pickle::Graph graph;
    const pickle::Pickle objects = pickle::read(graph, file, 0, builder.stopToken());
    python::Imports imports;
    imports.collect(graph);
    imports.report(builder);
    if (objects.damage) {
        throw Error(objects.damage->code == FindingCode::Truncated ? ErrorKind::Truncated : ErrorKind::Malformed,
                    objects.damage->message);
    }
    return DcpMetadataReader(graph).read(*objects.root);
}

} // namespace ckpt

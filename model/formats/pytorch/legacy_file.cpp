#include "model/formats/pytorch/legacy_file.h"

#include "model/formats/pytorch/rebuild_calls.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// The number 0x1950a86a20f9469cfc6c, as the binary protocols and as the text ones spell it.
constexpr std::string_view magic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view decimalMagic = "L119547037146038801333356L";

constexpr int version = 1001;
constexpr std::uint64_t countSize = sizeof(std::int64_t);

Object& systemInfo(Graph& graph)
{
    Object& sizes = graph.collection(Kind::Dict);
    graph.insert(sizes, graph.text("short"), graph.integer(2));
    graph.insert(sizes, graph.text("int"), graph.integer(4));
    graph.insert(sizes, graph.text("long"), graph.integer(4));
    Object& info = graph.collection(Kind::Dict);
    graph.insert(info, graph.text("protocol_version"), graph.integer(version));
    graph.insert(info, graph.text("little_endian"), graph.boolean(true));
    graph.insert(info, graph.text("type_sizes"), sizes);
    return info;
}

} // namespace

bool LegacyFile::recognises(std::string_view head)
{
    return head.starts_with(decimalMagic) ||
           (head.starts_with('\x80') && head.substr(0, 32).find(magic) != std::string_view::npos);
}

LegacyFile::LegacyFile(Graph& graph, const python::Payload& file, const std::stop_token& stop, std::uint64_t offset)
{
    const std::size_t firstObject = graph.size();
    for (int preamble = 0; preamble < 3; ++preamble) { // The magic number, the version, and facts about the writer.
        const pickle::Pickle part = pickle::read(graph, file.bytes, offset, stop);
        if (part.damage)
            throw Error(part.damage->code == FindingCode::Truncated ? ErrorKind::Truncated : ErrorKind::Malformed,
                        part.damage->message);
        offset = part.end;
    }
    objects = pickle::read(graph, file.bytes, offset, stop);
    const StorageRefs refs = StorageRef::allIn(graph, firstObject);
    const pickle::Pickle keys = objects.damage ? objects : pickle::read(graph, file.bytes, objects.end, stop);
    damage = keys.damage;
    if (!damage)
        locateStorages(refs, file, keys);
    else if (damage->code == FindingCode::Truncated)
        measureCut(refs, file.bytes->size());
}

/// The cut is in a pickle, so the list of keys and all the storages that the objects have named so far are gone too.
void LegacyFile::measureCut(const StorageRefs& refs, std::uint64_t fileSize)
{
    std::uint64_t keysEnd = objects.end;
    std::uint64_t storageBytes = 0;
    for (const auto& [key, ref] : refs) {
        keysEnd += key.size();
        storageBytes = checkedAdd(storageBytes, checkedAdd(countSize, ref.size));
    }
    const std::uint64_t picklesEnd = std::max(keysEnd, damage->extent ? damage->extent->range.end() : fileSize);
    damage = Finding::cutShort(checkedAdd(picklesEnd, storageBytes), fileSize);
    if (objects.damage)
        objects.damage = damage;
}

void LegacyFile::locateStorages(const StorageRefs& refs, const python::Payload& file, const pickle::Pickle& keys)
{
    const ByteSource& bytes = *file.bytes;
    std::uint64_t offset = keys.end;
    std::string previous;
    for (const Object* key : keys.root->items()) {
        const auto ref = refs.find(StorageRef::keyIn(*key));
        const bool isReadable = bytes.contains({offset, countSize});
        if (ref == refs.end() || (isReadable && load<std::uint64_t>(bytes.read({offset, countSize})) !=
                                                    ref->second.size / sizeOf(ref->second.dtype))) {
            damage = {.code = FindingCode::BadOffsets,
                      .message = "A storage is not where the ones before it end, so bytes were changed, added or lost.",
                      .extent = Extent{.range = {offset, countSize}}};
            // The change may lie inside the storage before it, so that one is not trusted either.
            storages.erase(previous);
            return;
        }
        const ByteRange range = {checkedAdd(offset, countSize), ref->second.size};
        offset = checkedAdd(range.offset, range.size);
        storages[ref->first].storage = file.storageAt(range);
        previous = ref->first;
    }
    end = offset;
    if (end > bytes.size())
        damage = Finding::cutShort(end, bytes.size());
}

void LegacyFile::convertForZip(Graph& graph)
{
    constexpr std::size_t viewIndex = StorageRef::countIndex + 1;
    const std::size_t count = graph.size();

    // Before PyTorch 0.4 a storage could be a part of another. The tensor's own offset can say the same.
    for (std::size_t index = 0; index < count; ++index) {
        Object& call = graph[index];
        const std::optional<std::int64_t> start = call.argument(0).id().item(viewIndex).item(1).integer();
        if (start && RebuildCall::formOf(call.callee()) == RebuildCall::Form::Strided) {
            const std::uint64_t offset = checkedAdd(checkedUnsigned(*start), python::countIn(call.argument(1)));
            graph.setArgument(call, 1, graph.integer(static_cast<std::int64_t>(offset)));
        }
    }
    for (std::size_t index = 0; index < count; ++index) {
        Object& object = graph[index];
        const Graph::Objects fields = object.id().items();
        if (StorageRef::matches(object) && fields.size() > viewIndex)
            object.become(graph.persistentId(graph.collection(Kind::Tuple, fields.first(viewIndex))));
        else if (object.id().item(0).text() == "module" && object.id().item(1).is(Kind::Global))
            object.become(object.id().item(1)); // ("module", class, path, source)
    }
}

SharedBytes LegacyFile::assemble(const SavedObjects& saved)
{
    Graph graph;
    auto out = std::make_shared<pickle::Splice>();
    for (Object* part : {&graph.literal(Kind::BigInteger, magic), &graph.integer(version), &systemInfo(graph)})
        pickle::write(*out, {.root = part});
    out->append(saved.pickle);

    Object& keys = graph.collection(Kind::List);
    for (const SavedObjects::Record& record : saved.records)
        graph.append(keys, graph.text(record.key));
    pickle::write(*out, {.root = &keys});
    for (const SavedObjects::Record& record : saved.records) {
        out->appendNumber<std::uint64_t>(record.elementCount);
        out->append(record.bytes);
    }
    return out;
}

} // namespace ckpt::pytorch

#include "model/formats/pytorch/storages.h"

#include "model/core/name_table.h"
#include "model/core/text.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

constexpr auto storageClasses = nameTable<DType>({
    {"BoolStorage", DType::Bool},
    {"CharStorage", DType::Int8},
    {"ShortStorage", DType::Int16},
    {"IntStorage", DType::Int32},
    {"LongStorage", DType::Int64},
    {"ByteStorage", DType::UInt8},
    {"UntypedStorage", DType::UInt8},
    {"_UntypedStorage", DType::UInt8},
    {"HalfStorage", DType::Float16},
    {"BFloat16Storage", DType::BFloat16},
    {"FloatStorage", DType::Float32},
    {"DoubleStorage", DType::Float64},
    {"ComplexFloatStorage", DType::Complex64},
    {"ComplexDoubleStorage", DType::Complex128},
    {"QInt8Storage", DType::QInt8},
    {"QUInt8Storage", DType::QUInt8},
    {"QInt32Storage", DType::QInt32},
});

/// Those that `torch.load` can restore a storage to, with the vendors' extensions.
constexpr auto deviceKinds = std::to_array<std::string_view>(
    {"cpu", "cuda", "mps", "xpu", "hpu", "mtia", "xla", "npu", "mlu", "musa", "maia", "ipu", "privateuseone"});

} // namespace

std::string StorageRef::keyIn(const Object& key)
{
    return key.integer() ? std::to_string(*key.integer()) : std::string(key.text());
}

StorageRef StorageRef::of(const Object& persistentId)
{
    const Object& fields = persistentId.id();
    const Object& key = fields.item(keyIndex);
    const std::optional<Placement> placement = Placement::parse(fields.item(locationIndex).text());
    if (!matches(persistentId) || !fields.item(1).is(Kind::Global) || !placement ||
        (key.text().empty() && !key.integer()))
        throw Error(ErrorKind::Malformed, "A tensor's storage is not described as it should be.");

    StorageRef ref = {.key = keyIn(key), .className = std::string(fields.item(1).name()), .placement = *placement};
    ref.dtype = storageClasses.meaningOf(ref.className).value_or(DType::Unknown);
    ref.size = checkedMultiply(python::countIn(fields.item(countIndex)), sizeOf(ref.dtype));
    if (const Object& view = fields.item(countIndex + 1); view.isSequence())
        ref.viewOffset = checkedMultiply(python::countIn(view.item(1)), sizeOf(ref.dtype));
    return ref;
}

std::map<std::string, StorageRef> StorageRef::allIn(Graph& graph, std::size_t first)
{
    std::map<std::string, StorageRef> refs;
    for (std::size_t index = first; index < graph.size(); ++index) {
        if (!matches(graph[index]))
            continue;
        ignoreDamage([&] {
            const StorageRef ref = of(graph[index]);
            refs.try_emplace(ref.key, ref);
        });
    }
    return refs;
}

std::string_view storageClassOf(DType dtype)
{
    return storageClasses.nameOf(dtype);
}

std::string locationOf(const Placement& placement)
{
    if (std::ranges::find(deviceKinds, placement.kind) == deviceKinds.end())
        throw Error(ErrorKind::Refused, "A PyTorch file cannot record the device " + placement.toString() +
                                            (placement.kind == "rocm" ? ". PyTorch calls AMD's GPUs cuda." : "."));
    return placement.toString();
}

Object& makeStorageId(Graph& graph, Container container, std::string_view key, DType dtype, std::uint64_t size,
                      std::string_view location)
{
    const bool isTyped = !storageClassOf(dtype).empty();
    std::vector<Object*> fields = {&graph.word("storage"),
                                   isTyped ? &graph.global("torch", storageClassOf(dtype))
                                           : &graph.global("torch.storage", "UntypedStorage"),
                                   &graph.text(key), &graph.word(location),
                                   &graph.integer(static_cast<std::int64_t>(isTyped ? size / sizeOf(dtype) : size))};
    if (container == Container::Legacy)
        fields.push_back(&graph.none());
    return graph.persistentId(graph.collection(Kind::Tuple, fields));
}

void renameKeys(Graph& graph, std::size_t first, const std::function<std::string(const std::string&)>& rename)
{
    for (std::size_t index = first, count = graph.size(); index < count; ++index) {
        Object& object = graph[index];
        const Object& key = object.id().item(StorageRef::keyIndex);
        if (!StorageRef::matches(object) || !key.exists())
            continue;
        Object& renamed = graph.text(rename(StorageRef::keyIn(key)));
        object.become(graph.persistentId(graph.withItem(object.id(), StorageRef::keyIndex, renamed)));
    }
}

const StoredBytes* requireValues(const StorageTable& table, const StorageRef& ref)
{
    const auto stored = table.find(ref.key);
    if (ref.size > 0 && (stored == table.end() || !stored->second.storage.bytes))
        throw Error(ErrorKind::Refused, "The values of the storage " + printable(ref.key) +
                                            " are lost, and something that cannot be left out refers to it.");
    return stored == table.end() ? nullptr : &stored->second;
}

Object& addStorage(Graph& graph, StorageTable& table, Container container, DType dtype, SharedBytes bytes,
                   const Placement& placement)
{
    std::string key = "new " + std::to_string(table.size());
    while (table.contains(key))
        key += "'";
    const std::uint64_t size = bytes->size();
    table[key].storage = {.bytes = std::move(bytes), .size = size};
    return makeStorageId(graph, container, key, dtype, size, locationOf(placement));
}

std::uint64_t SavedObjects::size() const
{
    constexpr std::uint64_t overhead = 200;
    std::uint64_t sum = pickle->size();
    for (const Record& record : records)
        sum = checkedAdd(sum, record.bytes->size() + overhead);
    return sum;
}

SavedObjects SavedObjects::of(const pickle::Pickle& pickle, const StorageTable& table)
{
    SavedObjects saved;
    saved.records.reserve(table.size());
    std::unordered_map<const StoredBytes*, std::size_t> numbers;
    std::optional<Graph> ofOneId; // It is written at once, so there is no need to keep it.
    const auto renumber = [&](Object& persistentId) -> Object& {
        if (!StorageRef::matches(persistentId))
            return persistentId.id();
        const StorageRef ref = StorageRef::of(persistentId);
        const StoredBytes* known = requireValues(table, ref);
        const auto [number, isNew] = numbers.try_emplace(known, saved.records.size());
        if (isNew || !known) {
            number->second = saved.records.size();
            const Storage storage = known ? known->storage : Storage();
            const SharedBytes bytes = storage.bytes ? storage.bytes : inMemory({});
            const std::uint64_t count = bytes->size() / sizeOf(ref.dtype);
            const std::uint64_t size = count * sizeOf(ref.dtype);
            saved.records.push_back(
                {std::to_string(number->second), size == bytes->size() ? bytes : slice(bytes, {0, size}), count,
                 size == storage.size && storage.crcKind == CrcKind::Zip ? storage.crc32 : std::nullopt});
        }
        const Record& record = saved.records[number->second];
        std::vector<Object*> fields(persistentId.id().items().begin(), persistentId.id().items().end());
        Graph& graph = ofOneId.emplace();
        fields[StorageRef::keyIndex] = &graph.text(record.key);
        fields[StorageRef::countIndex] =
            &graph.integer(static_cast<std::int64_t>(record.bytes->size() / sizeOf(ref.dtype)));
        return graph.collection(Kind::Tuple, fields);
    };
    auto out = std::make_shared<pickle::Splice>();
    pickle::write(*out, pickle, renumber);
    saved.pickle = std::move(out);
    return saved;
}

} // namespace ckpt::pytorch

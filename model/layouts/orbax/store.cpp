#include "model/layouts/orbax/store.h"

#include "model/core/text.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::layouts::orbax {
namespace {

constexpr auto descriptionKeys = std::to_array<std::string_view>({"/.zarray", "/zarr.json"});

} // namespace

Finding causeOf(const Error& error, const std::string& subject)
{
    if (const auto* loss = dynamic_cast<const Loss*>(&error))
        return loss->cause();
    if (!error.isDamage())
        throw error;
    Finding cause = Finding::from(error);
    cause.message = subject + ": " + cause.message;
    return cause;
}

bool isProcessFolder(std::string_view name)
{
    return name.starts_with("ocdbt.process_");
}

std::string keyIn(const std::string& array, std::string_view part)
{
    return (array.empty() ? "" : array + "/") + std::string(part);
}

bool isArrayFolder(const std::string& path)
{
    return std::ranges::any_of(descriptionKeys,
                               [&](std::string_view key) { return stampOf(path + std::string(key)).has_value(); });
}

Blob Blob::part(ByteRange range) const
{
    Blob inner = {slice(bytes, range), extent};
    if (extent)
        inner.extent->range = {extent->range.offset + range.offset, range.size};
    return inner;
}

Store::Store(Place place, Assembly& assembly, bool isDatabase)
    : m_place(std::move(place)), m_assembly(assembly), m_isDatabase(isDatabase)
{
    if (isDatabase)
        readDatabase();
}

std::string Store::nameOf(const std::string& key) const
{
    return printable(m_place.nameOf(key));
}

Blob Store::open(const std::string& name, std::optional<ByteRange> range)
{
    const auto [entry, isNew] = m_files.try_emplace(name);
    DataFile& data = entry->second;
    if (isNew) {
        data.failure = m_assembly.readRaw(m_place, name, [&](const SharedFile& file, FileId id) {
            data.whole = {file, Extent{id, {0, file->size()}}};
        });
    }
    if (data.failure)
        throw Loss(*data.failure);
    if (!range)
        return data.whole;
    if (checkedAdd(range->offset, range->size) > data.whole.bytes->size()) {
        // The message leaves out how far this value reaches, so that all that the cut took share one finding.
        const std::uint64_t size = data.whole.bytes->size();
        throw Loss({.code = FindingCode::Truncated,
                    .message = nameOf(name) + ": The file was cut short: it ends after " + counted(size, "byte") + ".",
                    .extent = Extent{data.whole.extent->file, {size, range->end() - size}}});
    }
    return data.whole.part(*range);
}

void Store::noteDamage(const std::string& file, const std::function<void()>& read)
{
    try {
        read();
    } catch (const Error& error) {
        const Finding damage = causeOf(error, nameOf(file));
        m_damage = m_damage.value_or(damage);
        m_assembly.report(m_place, damage);
    }
}

void Store::readNode(const ocdbt::Child& child, std::uint64_t heightAbove)
{
    throwIfCancelled(m_assembly.builder().stopToken());
    ocdbt::TreeNode node;
    noteDamage(child.location.file, [&] {
        ocdbt::TreeNode parsed = m_parser.parseNode(open(child.location.file, child.location.range).bytes, child);
        if (parsed.height >= heightAbove)
            throw Error(ErrorKind::Malformed, "The index of the arrays leads back into itself.");
        node = std::move(parsed);
    });
    m_entries.insert(std::move_iterator(node.entries.begin()), std::move_iterator(node.entries.end()));
    for (const ocdbt::Child& below : node.children)
        readNode(below, node.height);
}

void Store::readTree(const std::string& folder)
{
    const std::string name = folder + std::string(ocdbt::manifestName);
    std::optional<ocdbt::Child> root;
    noteDamage(name, [&] { root = m_parser.parseManifest(open(name).bytes, folder); });
    if (root)
        readNode(*root, UINT64_MAX);
}

/// Each process writes a database of its own, and the last step of a save merges their trees. So those can stand in
/// for a merged tree that is damaged, or was never written.
void Store::readDatabase()
{
    readTree("");
    if (!m_damage)
        return;
    const Listing listing = m_assembly.list(m_place);
    for (const std::string& name : listing.folders()) {
        if (isProcessFolder(name))
            readTree(name + "/");
    }
}

bool Store::has(const std::string& key) const
{
    if (m_isDatabase)
        return m_entries.contains(key);
    return !staysInFolder(key) || !isMissing(m_assembly.pathOf(m_place, key)); // `open` refuses the first kind.
}

std::optional<Blob> Store::find(const std::string& key)
{
    if (!has(key)) {
        if (m_damage)
            throw Loss(*m_damage);
        return std::nullopt;
    }
    if (!m_isDatabase)
        return open(key);
    const ocdbt::Location& location = m_entries.at(key);
    return location.node ? Blob{slice(location.node, location.range)} : open(location.file, location.range);
}

Loss Store::lackOf(const std::string& key) const
{
    return {FindingCode::MissingShard,
            nameOf(key) + (m_isDatabase ? " is missing from the database." : " is missing.")};
}

std::vector<std::string> Store::arrayNames() const
{
    std::vector<std::string> names;
    for (const auto& [key, location] : m_entries) {
        if (std::ranges::any_of(descriptionKeys, [&key](std::string_view end) { return key.ends_with(end); }))
            names.push_back(key.substr(0, key.rfind('/')));
    }
    if (!m_isDatabase) {
        const Listing listing = m_assembly.list(m_place);
        std::ranges::copy_if(listing.folders(), std::back_inserter(names),
                             [&](const std::string& name) { return isArrayFolder(listing.pathOf(name)); });
    }
    return names;
}

} // namespace ckpt::layouts::orbax

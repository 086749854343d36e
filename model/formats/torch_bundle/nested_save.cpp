#include "model/formats/torch_bundle/nested_save.h"

#include "model/codecs/compression/crc32.h"
#include "model/formats/pytorch/legacy_file.h"
#include "model/formats/pytorch/zip_file.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// The CRC-32 of a whole file, from those that its storages state. The scan checks these, so no value is read twice.
std::uint32_t crc32Around(const StorageTable& storages, const SharedBytes& file, const std::stop_token& stop)
{
    std::map<std::uint64_t, const Storage*> byOffset;
    for (const auto& [key, stored] : storages) {
        if (stored.storage.crc32 && stored.storage.extent->range.size == stored.storage.size)
            byOffset[stored.storage.extent->range.offset] = &stored.storage;
    }
    std::uint32_t sum = 0;
    std::uint64_t done = 0;
    const auto readUpTo = [&](std::uint64_t end) {
        const SharedBytes gap = slice(file, {done, end - std::min(done, end)});
        sum = joinCrc32(sum, crc32Of(*gap, stop), gap->size());
    };
    for (const auto& [offset, storage] : byOffset) {
        readUpTo(offset);
        sum = joinCrc32(sum, *storage->crc32, storage->size);
        done = offset + storage->size;
    }
    readUpTo(file->size());
    return sum;
}

bool lacksChecksum(const StorageTable::value_type& entry)
{
    return !entry.second.storage.crc32 && entry.second.storage.size > 0;
}

Finding wrongChecksum()
{
    Finding finding = {.code = FindingCode::ChecksumMismatch,
                       .message = "It fails its checksum, in bytes that hold neither names nor values."};
    zip::setCurable(finding, true);
    return finding;
}

} // namespace

NestedSave::NestedSave(std::string name, Members& members, Graph& graph, StorageTable& table,
                       const std::stop_token& stop)
    : m_name(std::move(name))
{
    const zip::Entry& entry = *members.find(m_name);
    const bool isInPlace = entry.method == zip::Entry::Method::Stored && entry.state != zip::Entry::State::Misplaced;
    const SharedBytes bytes = isInPlace ? members.archive().open(entry) : members.read(m_name);
    if (!bytes)
        return;

    const std::size_t firstObject = graph.size();
    CheckpointBuilder findings(m_name, stop);
    StorageTable storages;
    members.attemptOn(m_name, [&] { storages = read(bytes, graph, findings); });
    for (const Finding& finding : findings.draft().findings())
        members.report(m_name, finding);
    renameKeys(graph, firstObject, [&](const std::string& key) { return m_name + "/" + key; });

    if (isInPlace && std::ranges::none_of(storages, lacksChecksum)) {
        members.claim(m_name);
        const bool looksSound = m_objects.root && findings.draft().findings().empty();
        if (looksSound && entry.crc32.value_or(0) != 0 && crc32Around(storages, bytes, stop) != entry.crc32)
            members.report(m_name, wrongChecksum());
    }
    for (auto& [key, stored] : storages) {
        if (std::optional<Extent>& extent = stored.storage.extent; extent && isInPlace)
            extent->range.offset = checkedAdd(extent->range.offset, entry.range.offset);
        else if (extent)
            extent->range = entry.range;
        table[m_name + "/" + key] = std::move(stored);
    }
}

StorageTable NestedSave::read(const SharedBytes& bytes, Graph& graph, CheckpointBuilder& findings)
{
    const auto take = [&](auto& file) {
        m_objects = file.objects;
        for (const std::optional<Finding>& damage : {file.damage, file.objects.damage}) {
            if (damage)
                findings.report(*damage);
        }
        return std::move(file.storages);
    };
    m_isLegacy = LegacyFile::recognises(bytes->readText(kibibyte));
    if (m_isLegacy) {
        LegacyFile file(graph, {bytes, ByteRange{0, bytes->size()}}, findings.stopToken());
        return take(file);
    }
    ZipFile file(graph, bytes, findings);
    m_layout = file.layout;
    m_byteOrder = file.byteOrder;
    return take(file);
}

Members::Content NestedSave::content(const StorageTable& table) const
{
    const SavedObjects saved = SavedObjects::of(m_objects, table);
    const std::uint64_t roomForHeaders = kibibyte + m_layout.alignment + 2 * m_layout.folder.size();
    std::uint64_t mostBytes = saved.size() + (saved.records.size() + 2) * roomForHeaders;
    for (const ZipLayout::Record& record : m_layout.records)
        mostBytes = checkedAdd(mostBytes, record.bytes->size() + 2 * record.name.size() + roomForHeaders);
    return {mostBytes, [saved, layout = m_layout](ByteSink& sink) { layout.write(sink, saved); }};
}

} // namespace ckpt::pytorch

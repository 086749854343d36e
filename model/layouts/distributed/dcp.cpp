#include "model/analysis/statistics/parallel.h"
#include "model/codecs/compression/decompressed.h"
#include "model/core/text.h"
#include "model/formats/dcp_metadata.h"
#include "model/formats/registry.h"
#include "model/io/error.h"
#include "model/layouts/distributed/gathering.h"

#include <algorithm>

/// torch.distributed.checkpoint: each rank's file is `torch.save` archives end to end, and an index places them.
namespace ckpt::layouts {
namespace {

bool isDcpIndex(std::string_view name)
{
    return name == ".metadata" || (name.starts_with("__") && name.ends_with(".metadata"));
}

bool isDcpFile(std::string_view name)
{
    return isDcpIndex(name) || (name.ends_with(".distcp") && !name.starts_with('.'));
}

std::uint32_t rankOfDcpFile(const std::string& name)
{
    return NumberedName::behind(name, "__").value_or(NumberedName()).number;
}

class DcpReader {
public:
    DcpReader(const Place& place, Assembly& assembly)
        : m_place(place), m_assembly(assembly), m_builder(assembly.builder())
    {
    }

    void read(const Save& save)
    {
        readIndexes(save);
        for (const DcpMetadata::Entry& entry : m_entries) {
            for (const DcpMetadata::Chunk& chunk : entry.chunks) {
                if (chunk.item)
                    openData(*chunk.item);
            }
        }
        for (auto& [name, data] : m_files)
            reportIfCut(name, data);
        for (const DcpMetadata::Entry& entry : m_entries)
            addEntry(entry);
        reportUnused(save);
        m_builder.addProperty("Ranks", groupDigits(m_rankCount));
    }

private:
    struct DataFile {
        SharedFile file{};
        FileId id{};
        std::uint64_t end = 0; ///< Of its last item.
        std::optional<Finding> failure{};
    };

    /// One archive, read by itself.
    struct Archive {
        SharedCheckpoint content{};
        SharedBytes compressed{}; ///< Null if it is stored as it is.
        std::optional<Finding> failure{};
    };

    void readIndexes(const Save& save)
    {
        std::vector<std::string> names;
        std::ranges::copy_if(save.files, std::back_inserter(names), isDcpIndex);
        if (names.empty()) {
            reportNoIndex(save);
        } else if (names.front() == ".metadata") {
            names.resize(1);
        } else {
            for (const std::string& name : save.files)
                m_rankCount = std::max(m_rankCount, rankOfDcpFile(name) + 1);
            m_lackOfIndex =
                reportMissingRanks({.before = "__", .after = ".metadata"}, m_rankCount, m_place, m_assembly);
        }
        std::ranges::sort(names, naturalLess);
        for (const std::string& name : names) {
            const std::optional<Finding> damage =
                m_assembly.readRaw(m_place, name, [&](const SharedFile& file, FileId /*id*/) {
                    merge(DcpMetadata::read(file, m_builder));
                });
            if (damage)
                m_builder.report(m_lackOfIndex.emplace(*damage));
        }
    }

    void reportNoIndex(const Save& save)
    {
        for (const std::string& name : save.files)
            m_assembly.readRaw(m_place, name, [](const SharedFile& /*file*/, FileId /*id*/) {});
        if (fileNameOf(m_builder.draft().path()) == save.files.front() && save.files.size() == 1) {
            m_assembly.report(
                m_place, {FindingCode::Partial,
                          "This file holds one rank's pieces of a torch.distributed.checkpoint. "
                          "Their names and places are in .metadata, and the rest in the other ranks' .distcp files."});
            return;
        }
        m_assembly.report(m_place,
                          {FindingCode::IncompleteSave,
                           m_place.nameOf(".metadata") + " is missing, and without it the pieces have no "
                                                         "names or places. It is written last, so the save never "
                                                         "finished, or a copy left this hidden file behind.",
                           "If this is a copy, fetch .metadata too: a * in a shell does not match it. Otherwise use "
                           "the save before this one."});
    }

    /// With an index for each rank, each lists that rank's chunks, and all of them what is replicated.
    void merge(DcpMetadata metadata)
    {
        for (DcpMetadata::Entry& entry : metadata.entries) {
            const auto [known, isNew] = m_places.try_emplace(entry.name, m_entries.size());
            if (isNew)
                m_entries.push_back(std::move(entry));
            else if (entry.isTensor)
                std::ranges::move(entry.chunks, std::back_inserter(m_entries[known->second].chunks));
        }
    }

    void openData(const DcpMetadata::Item& item)
    {
        const auto [entry, isNew] = m_files.try_emplace(item.file);
        DataFile& data = entry->second;
        data.end = std::max(data.end, item.range.end());
        if (!isNew)
            return;
        m_rankCount = std::max(m_rankCount, rankOfDcpFile(item.file) + 1);
        data.failure = m_assembly.readRaw(m_place, item.file, [&](const SharedFile& file, FileId id) {
            data.file = file;
            data.id = id;
        });
    }

    void reportIfCut(const std::string& name, DataFile& data)
    {
        if (data.file && data.file->size() < data.end) {
            data.failure = Finding::cutShort(data.end, data.file->size());
            data.failure->message = printable(m_place.nameOf(name)) + ": " + data.failure->message;
            data.failure->extent->file = data.id;
        } else if (data.file && data.file->size() > data.end) {
            m_assembly.report(m_place, {FindingCode::MixedSaves,
                                        printable(m_place.nameOf(name)) +
                                            " is longer than the metadata says, so the two are from different saves."});
        }
        if (data.failure)
            m_assembly.report(m_place, *data.failure);
    }

    void reportUnused(const Save& save)
    {
        std::vector<std::string> unused;
        for (const std::string& name : save.files) {
            const bool isEmpty = stampOf(m_assembly.pathOf(m_place, name)).value_or(FileStamp()).size == 0;
            if (!isDcpIndex(name) && !m_files.contains(name) && !isEmpty)
                unused.push_back(printable(m_place.nameOf(name)));
        }
        if (!unused.empty() && !m_entries.empty() && !m_lackOfIndex) {
            m_assembly.report(
                m_place, {FindingCode::UnlistedShard,
                          "The metadata does not list " + listInWords(unused) + ", so nothing is loaded from there.",
                          "It may be left from a save with more ranks."});
        }
    }

    /// Runs on any thread.
    Archive openArchive(const DcpMetadata::Chunk& chunk) const
    {
        if (!chunk.item)
            return {.failure =
                        Finding{FindingCode::Malformed, "The metadata does not say where a piece of these lies."}};
        const DataFile& data = m_files.at(chunk.item->file);
        if (!data.file || !data.file->contains(chunk.item->range))
            return {.failure = data.failure};
        const std::vector<std::string>& transforms = chunk.item->transforms;
        if (transforms.size() > 1 || (transforms.size() == 1 && transforms.front() != "stream.zstd/1"))
            return {.failure = Finding{FindingCode::UnsupportedTensor, "These were saved through the extension " +
                                                                           printable(listInWords(transforms)) +
                                                                           ", which is not decoded here."}};

        Archive archive;
        try {
            SharedBytes bytes = slice(data.file, chunk.item->range);
            if (!transforms.empty())
                bytes = decompressedArchive(Compression::Zstd, archive.compressed = bytes, m_builder.stopToken());
            archive.content = readCheckpoint(Input(bytes, data.file->path()), m_builder.stopToken());
            const auto damage = std::ranges::find_if(
                archive.content->findings(), [](const Finding& each) { return each.verdict() >= Verdict::Corrupt; });
            if (damage != archive.content->findings().end())
                archive.failure = {damage->code == FindingCode::ChecksumMismatch ? damage->code
                                                                                 : FindingCode::Malformed,
                                   "A piece in it is damaged, or not where the metadata says."};
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            archive.failure = Finding::from(error);
        }
        if (archive.failure)
            archive.failure->message = printable(m_place.nameOf(chunk.item->file)) + ": " + archive.failure->message;
        return archive;
    }

    void reportDangers(const Archive& archive, const DcpMetadata::Item& item)
    {
        for (Finding finding : archive.content->findings()) {
            finding.message = printable(m_place.nameOf(item.file)) + ": " + finding.message;
            if (finding.code == FindingCode::DangerousImport)
                m_assembly.report(m_place, std::move(finding));
        }
    }

    void addPiece(const DcpMetadata::Chunk& chunk, const Archive& archive, Gathering& gathering)
    {
        if (archive.failure) {
            gathering.lose(archive.failure);
            return;
        }
        reportDangers(archive, *chunk.item);
        const Tensor* tensor = Branch(archive.content.get())["tensor"].tensor();
        if (!isPlainlyStored(tensor) || tensor->shape() != chunk.shape) {
            const bool isUnknown = tensor && tensor->shape() == chunk.shape;
            gathering.lose(isUnknown ? Finding{FindingCode::UnsupportedTensor,
                                               "The pieces of these are in a form that is not joined here."}
                                     : Finding{FindingCode::Malformed,
                                               printable(m_place.nameOf(chunk.item->file)) +
                                                   ": A piece in it is not the one that the metadata describes."});
            return;
        }
        Storage storage = archive.content->storage(tensor->view.storage);
        const ByteRange within = storage.extent.value_or(Extent()).range;
        storage.extent = {m_files.at(chunk.item->file).id, {chunk.item->range.offset + within.offset, within.size}};
        if (archive.compressed) {
            storage.bytes = decompressedPart(Compression::Zstd, archive.compressed, within);
            storage.extent->range = chunk.item->range;
        }
        TensorView view = tensor->view;
        view.storage = m_builder.addStorage(std::move(storage));
        gathering.add({chunk.offset, std::move(view), rankOfDcpFile(chunk.item->file)});
    }

    TensorId joinChunks(const DcpMetadata::Entry& entry)
    {
        constexpr std::size_t atOnce = 64;
        Gathering gathering(entry.dtype, entry.shape);
        std::optional<Finding> ofEmptyChunk; // It takes no values, but the tensor's record is no longer whole.
        for (std::size_t first = 0; first < entry.chunks.size(); first += atOnce) {
            std::vector<Archive> archives(std::min(atOnce, entry.chunks.size() - first));
            parallelFor(archives.size(), {m_builder.stopToken()},
                        [&](std::size_t i) { archives[i] = openArchive(entry.chunks[first + i]); });
            for (std::size_t i = 0; i < archives.size(); ++i) {
                if (elementCount(entry.chunks[first + i].shape) > 0)
                    addPiece(entry.chunks[first + i], archives[i], gathering);
                else if (!ofEmptyChunk)
                    ofEmptyChunk = archives[i].failure;
            }
        }
        gathering.lose(m_lackOfIndex);
        const TensorId id = std::move(gathering).join(m_assembly, m_rankCount);
        if (ofEmptyChunk)
            m_builder.report(*ofEmptyChunk, id);
        return id;
    }

    void addObject(const DcpMetadata::Entry& entry, NodeId parent)
    {
        const Archive archive = openArchive(entry.chunks.front());
        if (archive.failure) {
            const NodeId node = m_builder.addValue(parent, entry.path.back(), Value::opaque("lost"));
            m_assembly.report(m_place,
                              {.code = archive.failure->code, .message = archive.failure->message, .node = node});
            return;
        }
        reportDangers(archive, *entry.chunks.front().item);
        const std::span<const NodeId> top = archive.content->children(rootNode);
        const bool isBare = top.size() == 1 && archive.content->node(top.front()).name.kind == Segment::Kind::Invented;
        TreeCopier(*archive.content, m_builder).copyTree(isBare ? top.front() : rootNode, parent, entry.path.back());
    }

    void addEntry(const DcpMetadata::Entry& entry)
    {
        NodeId parent = m_place.parent;
        for (std::size_t step = 0; step + 1 < entry.path.size(); ++step) {
            const bool isList = entry.path[step + 1].kind == Segment::Kind::Index;
            parent = m_assembly.group(parent, entry.path[step], isList ? GroupKind::List : GroupKind::Dictionary);
        }
        if (entry.isTensor)
            m_builder.addName(parent, entry.path.back(), joinChunks(entry));
        else
            addObject(entry, parent);
    }

    const Place& m_place;
    Assembly& m_assembly;
    CheckpointBuilder& m_builder;
    std::vector<DcpMetadata::Entry> m_entries;
    std::map<std::string, std::size_t> m_places; ///< Of each entry, by its name.
    std::map<std::string, DataFile> m_files;
    std::optional<Finding> m_lackOfIndex;
    std::uint32_t m_rankCount = 1;
};

std::vector<Save> findDcp(const Listing& listing)
{
    std::vector<Save> saves = saveOfFiles(listing, isDcpFile);
    if (saves.empty() || !std::ranges::all_of(saves.front().files, isDcpIndex))
        return saves;
    try { // Other programs have a .metadata too.
        if (DcpMetadata::recognises(File(listing.pathOf(saves.front().files.front())).readText(kibibyte)))
            return saves;
    } catch (const Error&) {
        return {};
    }
    return {};
}

void readDcp(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("pytorch-dcp", "PyTorch distributed checkpoint");
    assembly.composition().isSplit = true;
    DcpReader(place, assembly).read(save);
    assembly.setWeights(place, place.parent);
}

} // namespace

constexpr Layout dcpLayout = {findDcp, readDcp, isDcpFile};

} // namespace ckpt::layouts

#include "model/formats/pytorch/zip_file.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/zip/archive.h"
#include "model/codecs/zip/records.h"
#include "model/core/limits.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/formats/pytorch/zip_records.h"
#include "model/io/checked.h"

#include <algorithm>
#include <charconv>

namespace ckpt::pytorch {
namespace {

using State = zip::Entry::State;

/// The record that gives away a torch.package archive.
constexpr std::string_view packageRecord = ".data/extern_modules";

/// Of the container. `torch.save` writes 3, and PyTorch refuses what is past this.
constexpr std::uint64_t latestVersion = 10;

/// The records that only describe the archive. An export can do without them, or writes them anew.
bool isBookkeeping(std::string_view name)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"version", ".data/version", ".format_version", alignmentName, ".data/serialization_id"});
    return std::ranges::count(names, name) > 0;
}

/// As `std::stoull` and Python's `int` read it. 0 for what is no number.
std::uint64_t numberIn(std::string_view text)
{
    std::uint64_t number = 0;
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

} // namespace

class ZipFile::Reader {
public:
    Reader(ZipFile& result, Graph& graph, const SharedBytes& file, CheckpointBuilder& builder)
        : m_result(result), m_graph(graph), m_file(file), m_builder(builder), m_firstObject(graph.size())
    {
    }

    void read()
    {
        m_builder.setFormat({.id = "pytorch-zip", .name = "PyTorch", .checksumsValues = true});
        zip::Archive archive(m_file, m_builder.stopToken(), std::bind_front(&Reader::expectedSize, this),
                             zip::Loader::Miniz);
        m_folder = folderOf(archive);
        archive.resolveNameMismatches([&](std::string_view name) { return isExpected(archive, name); });
        refuseRelatedFormats(archive);
        readPickle(archive);
        if (archive.damage())
            m_builder.report(m_result.damage.emplace(describeDamage(archive)));
        else if (archive.end() < m_file->size())
            m_builder.report(trailingBytes(archive.end(), m_file->size(), "torch.load"));
        reportOutsideFolder(archive, m_folder, m_builder);

        checkPickle(*archive.find(m_folder + std::string(pickleName)));
        m_result.layout.folder = m_folder;
        for (const zip::Entry& entry : archive.entries()) {
            if (!entry.name.starts_with(m_folder) || entry.name.ends_with('/') || archive.find(entry.name) != &entry)
                continue;
            const std::string name = entry.name.substr(m_folder.size());
            if (name.starts_with(storagePrefix))
                m_result.storages[name.substr(storagePrefix.size())] = storedBytesOf(archive, entry, m_hasChecksums);
            else if (name != pickleName)
                readRecord(archive, entry, name);
        }
        if (!m_hasVersion)
            m_result.layout.addText("version", "3\n", false);
        if (!m_hasVersion && !archive.damage())
            reportCurable({.code = FindingCode::Malformed,
                           .message = "The archive has no valid version record, without which PyTorch refuses it."});
    }

private:
    void reportCurable(Finding damage)
    {
        zip::setCurable(damage, true);
        m_builder.report(std::move(damage));
    }

    const std::map<std::string, StorageRef>& refs(const zip::Archive& archive)
    {
        if (!m_refs) {
            readPickle(archive);
            m_refs = StorageRef::allIn(m_graph, m_firstObject);
        }
        return *m_refs;
    }

    /// What data.pkl says of the record with this name, if it is a storage's.
    const StorageRef* refFor(const zip::Archive& archive, std::string_view name)
    {
        const std::string prefix = m_folder + std::string(storagePrefix);
        const zip::Entry* objects = archive.find(m_folder + std::string(pickleName));
        if (!name.starts_with(prefix) || !objects || objects->state == State::Misplaced)
            return nullptr;
        const auto ref = refs(archive).find(std::string(name.substr(prefix.size())));
        return ref == m_refs->end() ? nullptr : &ref->second;
    }

    /// Without a directory, data.pkl tells how long each storage is.
    std::optional<std::uint64_t> expectedSize(const zip::Archive& soFar, const zip::Entry& entry)
    {
        m_folder = folderOf(soFar);
        const StorageRef* ref = refFor(soFar, entry.name);
        return ref ? std::optional(ref->size) : std::nullopt;
    }

    bool isExpected(const zip::Archive& archive, std::string_view name)
    {
        if (!name.starts_with(m_folder))
            return false;
        const std::string_view record = name.substr(m_folder.size());
        return record == pickleName || record == "byteorder" || isBookkeeping(record) || refFor(archive, name);
    }

    /// data.pkl declares every storage, so it tells whether any is lost, and how long a cut file was.
    Finding describeDamage(const zip::Archive& archive)
    {
        const zip::Entry& objects = *archive.find(m_folder + std::string(pickleName));
        bool hasEveryEntry = objects.state == State::Whole && !m_result.objects.damage;
        std::uint64_t leastSize = archive.end();
        for (const auto& [key, ref] : refs(archive)) {
            const std::string name = m_folder + std::string(storagePrefix) + key;
            const zip::Entry* entry = archive.find(name);
            hasEveryEntry = hasEveryEntry && (ref.size == 0 || (entry && entry->state == State::Whole));
            if (!entry && objects.method == zip::Entry::Method::Stored)
                leastSize = checkedAdd(
                    leastSize, checkedAdd(ref.size, zip::localHeaderSize + zip::centralHeaderSize + 2 * name.size()));
        }
        Finding damage = *archive.damage();
        if (damage.code == FindingCode::Truncated && leastSize > m_file->size())
            damage = Finding::cutShort(leastSize, m_file->size());
        zip::setCurable(damage, hasEveryEntry);
        return damage;
    }

    void refuseRelatedFormats(const zip::Archive& archive)
    {
        if (archive.find(m_folder + std::string(packageRecord))) {
            m_builder.setFormat({.id = "pytorch-package", .name = "torch.package"});
            throw Error(ErrorKind::Unsupported, "This is a torch.package archive, which is not read here. Load it with "
                                                "torch.package.PackageImporter.");
        }
        if (archive.isFollowedByAnother()) {
            m_builder.setFormat({.id = "pytorch-dcp", .name = "torch.distributed.checkpoint"});
            throw Error(ErrorKind::Unsupported,
                        "The file holds several PyTorch archives, one after the other, as torch.distributed.checkpoint "
                        "writes them. Give it back its name, such as __0_0.distcp, and open its folder.");
        }
    }

    void readPickle(const zip::Archive& archive)
    {
        const zip::Entry* entry = archive.find(m_folder + std::string(pickleName));
        if ((!entry || entry->state == State::Misplaced) && archive.damage())
            throw Error(archive.damage()->code == FindingCode::Truncated ? ErrorKind::Truncated : ErrorKind::Malformed,
                        archive.damage()->message);
        if (!entry)
            throw Error(ErrorKind::Malformed, "The archive has no data.pkl, which holds the names and shapes.");
        if (m_result.objects.root) // Only now: it may have been read from entries that the archive later set aside.
            return;
        SharedBytes bytes = archive.open(*entry);
        if (bytes->seeksCheaply()) {
            m_result.objectOffset = entry->range.offset;
        } else {
            limits::headerBytes.enforce(bytes->size());
            bytes = inMemory(bytes->read({0, bytes->size()}));
        }
        m_result.objects = pickle::read(m_graph, bytes, 0, m_builder.stopToken());
        m_result.objectBytes = std::move(bytes);
    }

    void checkPickle(const zip::Entry& entry)
    {
        // With set_crc32_options(False) every CRC is 0, and the file is sound.
        m_hasChecksums = entry.crc32 != 0U;
        if (!m_hasChecksums)
            m_builder.setFormat({.id = "pytorch-zip", .name = "PyTorch"});

        std::optional<Finding>& fault = m_result.objects.damage;
        if (entry.state == State::Cut && m_result.damage) {
            fault = fault ? m_result.damage : std::nullopt;
        } else if (entry.crc32.value_or(0) != 0 &&
                   crc32Of(*m_result.objectBytes, m_builder.stopToken()) != entry.crc32) {
            fault = {.code = FindingCode::ChecksumMismatch,
                     .message = "data.pkl fails its checksum, so names, shapes and plain values may be wrong.",
                     .extent = Extent{.range = entry.range}};
        } else if (fault) {
            if (fault->code == FindingCode::Truncated)
                fault = {.code = FindingCode::Malformed, .message = "data.pkl ends before its objects are complete."};
            fault->extent = Extent{.range = entry.range};
        }
    }

    void takeByteOrder(const std::string& text)
    {
        m_result.byteOrder = byteOrderNamed(text);
        m_builder.addProperty("Byte order", text);
    }

    void takeAlignment(std::string_view text)
    {
        if (text.empty() || text.find_first_not_of("0123456789 \n") != std::string_view::npos)
            throw Error(ErrorKind::Malformed, "The archive's alignment is not a number.");
        ZipLayout& layout = m_result.layout;
        if (const std::uint64_t alignment = numberIn(text); alignment > 0 && alignment <= 0x8000)
            layout.alignment = alignment;
        layout.addText(alignmentName, std::to_string(layout.alignment), m_result.storages.empty());
    }

    void readRecord(const zip::Archive& archive, const zip::Entry& entry, const std::string& name)
    {
        const bool isVersion = name == "version" || name == ".data/version";
        try {
            SharedBytes bytes = archive.open(entry);
            const bool isSmall = entry.size <= mebibyte || entry.state == State::Cut;
            const std::string text(isSmall ? asText(archive.read(entry)) : "");
            if (isVersion && (numberIn(text) == 0 || numberIn(text) > latestVersion))
                return;
            if (name == alignmentName) {
                takeAlignment(text);
                return;
            }
            if (name == "byteorder")
                takeByteOrder(text);
            m_result.layout.records.push_back({name, std::move(bytes), m_result.storages.empty()});
            m_hasVersion = m_hasVersion || isVersion;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            if (entry.state != State::Cut && isBookkeeping(name))
                reportCurable(Finding::from(error));
            else if (entry.state != State::Cut)
                m_builder.report(Finding::from(error));
        }
    }

    ZipFile& m_result;
    Graph& m_graph;
    const SharedBytes& m_file;
    CheckpointBuilder& m_builder;
    std::size_t m_firstObject; ///< Those before it belong to other files.
    std::string m_folder;
    std::optional<std::map<std::string, StorageRef>> m_refs;
    bool m_hasChecksums = true;
    bool m_hasVersion = false;
};

ZipFile::ZipFile(Graph& graph, const SharedBytes& file, CheckpointBuilder& builder)
{
    Reader(*this, graph, file, builder).read();
}

bool ZipFile::recognises(const Input& input)
{
    const FirstRecord first(input);
    if (first.name.empty() || first.name.ends_with(".npy"))
        return false;
    if (first.isPickle())
        return true;

    // Other programs' archives can hold a data.pkl too, so ask for a second sign.
    const zip::Archive archive(input.bytes, {}, {}, zip::Loader::Miniz);
    const std::string folder(folderOf(archive));
    if (folder.empty())
        return false;
    const auto has = [&](std::string_view name) { return archive.find(folder + std::string(name)) != nullptr; };
    const bool hasVersion = has("version") || has(".data/version");
    return (has(pickleName) && (hasVersion || has("data/0") || first.isPadded)) || (hasVersion && has("data/0")) ||
           (first.isPadded && has(packageRecord));
}

} // namespace ckpt::pytorch

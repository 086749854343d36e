#include "model/formats/torch_bundle/members.h"

#include "model/codecs/zip/writer.h"
#include "model/core/text.h"
#include "model/formats/contract/plain_copy.h"
#include "model/formats/contract/trailing_bytes.h"
#include "model/io/checked.h"

#include <algorithm>

namespace ckpt::pytorch {

Members::Content Members::Content::of(const SharedBytes& bytes, std::optional<std::uint32_t> crc32)
{
    return {bytes->size(), [bytes](ByteSink& sink) { sink.copy(*bytes); }, crc32};
}

Members::Members(const SharedBytes& file, zip::Loader loader, CheckpointBuilder& builder)
    : m_builder(builder),
      m_archive(file, builder.stopToken(), {}, loader),
      m_folder(loader == zip::Loader::Miniz ? folderOf(m_archive) : "")
{
    for (const zip::Entry& entry : m_archive.entries()) {
        if (entry.name.starts_with(m_folder) && !entry.name.ends_with('/'))
            m_entries[entry.name.substr(m_folder.size())] = m_archive.find(entry.name);
    }
    if (const std::optional<Finding>& damage = m_archive.damage()) {
        m_hasLoss = mayHaveTakenEntries(*damage);
        builder.report(*damage);
    } else if (m_archive.end() < file->size()) {
        builder.report(trailingBytes(m_archive.end(), file->size(), "the loader"));
    }
    if (loader == zip::Loader::Miniz)
        readPyTorchRecords();
}

void Members::readPyTorchRecords()
{
    reportOutsideFolder(m_archive, m_folder, m_builder);
    if (!find(".data/version"))
        require("version");
    if (const std::optional<std::string> order = readText("byteorder")) {
        attemptOn("byteorder", [&] { m_byteOrder = byteOrderNamed(*order); });
        m_builder.addProperty("Byte order", abridged(*order));
    }
}

std::vector<std::string> Members::names(std::string_view prefix, std::string_view suffix) const
{
    std::vector<std::pair<const zip::Entry*, std::string>> found;
    for (auto each = m_entries.lower_bound(prefix); each != m_entries.end() && each->first.starts_with(prefix);
         ++each) {
        if (std::string_view(each->first).substr(prefix.size()).ends_with(suffix))
            found.emplace_back(each->second, each->first);
    }
    std::ranges::sort(found);
    std::vector<std::string> inOrder(found.size());
    std::ranges::transform(found, inOrder.begin(), [](auto& each) { return std::move(each.second); });
    return inOrder;
}

const zip::Entry* Members::find(std::string_view name) const
{
    const auto found = m_entries.find(name);
    return found == m_entries.end() ? nullptr : found->second;
}

const zip::Entry* Members::claim(std::string_view name)
{
    return *m_claimed.insert(find(name)).first;
}

void Members::require(std::string_view name)
{
    if (find(name) || (m_hasLoss && m_archive.damage()))
        return;
    m_hasLoss = true;
    m_builder.report({.code = FindingCode::Malformed,
                      .message = "The archive has no " + printable(name) + ", without which it does not load."});
}

SharedBytes Members::read(std::string_view name)
{
    const zip::Entry* entry = claim(name);
    SharedBytes bytes;
    if (!entry)
        return bytes;
    attemptOn(name, [&] {
        const SharedBytes source = m_archive.open(*entry);
        m_bytesRead.spend(source->size());
        bytes = inMemory(entry->state == zip::Entry::State::Cut ? source->read({0, source->size()})
                                                                : m_archive.read(*entry));
    });
    return bytes;
}

std::optional<std::string> Members::readText(std::string_view name)
{
    const SharedBytes bytes = read(name);
    return bytes && find(name)->state == zip::Entry::State::Whole ? std::optional(bytes->readText()) : std::nullopt;
}

void Members::attemptOn(std::string_view name, const std::function<void()>& action)
{
    try {
        action();
    } catch (const Error& error) {
        if (!error.isDamage())
            throw;
        report(name, Finding::from(error));
    }
}

void Members::report(std::string_view name, Finding finding)
{
    const zip::Entry& entry = *find(name);
    m_hasLoss = m_hasLoss || mayHaveTakenEntries(finding);
    if (entry.state == zip::Entry::State::Cut && m_archive.damage())
        return;                                 // The cut explains it.
    if (finding.code == FindingCode::Truncated) // The file itself goes on.
        finding = {.code = FindingCode::Malformed, .message = "It ends before its content is complete."};
    if (!finding.message.starts_with("The zip record " + printable(entry.name)))
        finding.message = printable(name) + ": " + finding.message;
    finding.extent = Extent{.range = entry.range};
    m_builder.report(std::move(finding));
}

void Members::checkTheRest()
{
    for (const auto& [name, entry] : m_entries) {
        if (isClaimed(*entry) || entry->state == zip::Entry::State::Cut)
            continue;
        StoredBytes stored = storedBytesOf(m_archive, *entry, false);
        if (stored.fault)
            report(name, *stored.fault);
        else
            m_builder.addStorage(std::move(stored.storage));
    }
}

void Members::planCopy(WritePlan& plan)
{
    constexpr std::uint64_t roomForHeaders = 256;
    std::vector<std::pair<std::string, Content>> members;
    const auto add = [&](const std::string& name, std::optional<Content> content) {
        if (!content)
            return;
        plan.size = checkedAdd(plan.size, checkedAdd(content->mostBytes, roomForHeaders));
        members.emplace_back(m_folder + name, std::move(*content));
    };
    for (const std::string& name : names("")) {
        const zip::Entry& entry = *find(name);
        auto change = m_changes.extract(name);
        add(name, change ? std::move(change.mapped())
                         : Content::of(m_archive.open(entry), entry.crc32 == 0U ? std::nullopt : entry.crc32));
    }
    for (auto& [name, content] : m_changes)
        add(name, std::move(content));

    plan.files.push_back({.write = [members = std::move(members)](ByteSink& sink) {
        zip::Writer copy(sink);
        for (const auto& [name, content] : members)
            copy.add(name, content.mostBytes, content.write, content.crc32);
        copy.finish();
    }});
}

} // namespace ckpt::pytorch

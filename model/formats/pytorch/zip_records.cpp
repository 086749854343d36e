#include "model/formats/pytorch/zip_records.h"

#include "model/core/text.h"
#include "model/formats/pytorch/zip_layout.h"

#include <algorithm>

namespace ckpt::pytorch {
namespace {

/// Whether both ends are zeros. The middle is not read, since the caller also asks for a CRC of 0.
bool looksBlank(const ByteSource& bytes)
{
    const std::uint64_t reach = std::min(bytes.size(), kibibyte);
    const auto isBlank = [&](std::uint64_t offset) {
        return asText(bytes.read({offset, reach})).find_first_not_of('\0') == std::string_view::npos;
    };
    return isBlank(0) && (!bytes.seeksCheaply() || isBlank(bytes.size() - reach));
}

Finding skippedData()
{
    return {.code = FindingCode::PointerOnly,
            .message = "The file was saved under torch.serialization.skip_data, which leaves zeros where the values "
                       "should be. It loads without complaint, but the weights are not in it.",
            .remedy = "Save again outside the skip_data block, or fill the values from another checkpoint.",
            .snippet = "# Not inside `with torch.serialization.skip_data():`\n"
                       "torch.save(model.state_dict(), \"model.pt\")"};
}

} // namespace

FirstRecord::FirstRecord(const Input& input) : name(zip::firstName(input.head()))
{
    if (!folderOf(name).empty())
        record = name.substr(folderOf(name).size());
    isPadded = !name.empty() && input.head().substr(name.data() + name.size() - input.head().data()).starts_with("FB");
}

bool FirstRecord::isPickle() const
{
    return isPadded && record == pickleName;
}

std::string_view folderOf(std::string_view name)
{
    return name.substr(0, name.find('/') + 1);
}

std::string_view folderOf(const zip::Archive& archive)
{
    const auto tells = [](const zip::Entry& entry) {
        return entry.state != zip::Entry::State::Misplaced && !zip::isMacMetadata(entry.name);
    };
    const std::span<const zip::Entry> entries = archive.entries();
    const auto first = std::ranges::find_if(entries, tells);
    return entries.empty() ? "" : folderOf(first == entries.end() ? entries.front().name : first->name);
}

std::endian byteOrderNamed(std::string_view text)
{
    if (text != "big" && text != "little")
        throw Error(ErrorKind::Malformed, "The archive's byte order is neither little nor big.");
    return text == "big" ? std::endian::big : std::endian::little;
}

void reportOutsideFolder(const zip::Archive& archive, std::string_view folder, CheckpointBuilder& builder)
{
    std::vector<std::string> names;
    bool areMacMetadata = true;
    for (const zip::Entry& entry : archive.entries()) {
        if (entry.name.starts_with(folder))
            continue;
        names.push_back(printable(entry.name));
        areMacMetadata = areMacMetadata && zip::isMacMetadata(entry.name);
    }
    if (names.empty())
        return;
    Finding damage = {.code = FindingCode::Malformed,
                      .message = "PyTorch refuses an archive with members outside its folder, and this one has " +
                                 listInWords(names, 3) + "."};
    zip::setCurable(damage, areMacMetadata);
    builder.report(std::move(damage));
}

StoredBytes storedBytesOf(const zip::Archive& archive, const zip::Entry& entry, bool mayBeSkipped)
{
    StoredBytes stored = {.storage = {.size = entry.size, .extent = Extent{.range = entry.range}}};
    if (entry.state == zip::Entry::State::Misplaced) {
        stored.fault = Finding{.code = FindingCode::BadOffsets,
                               .message = "The zip record of the values is damaged, or not where it should be.",
                               .extent = stored.storage.extent};
        return stored;
    }
    const SharedBytes bytes = archive.open(entry);
    if (entry.state == zip::Entry::State::Cut)
        stored.storage.size = UINT64_MAX; // It is replaced by the size that the pickle gives.
    else if (mayBeSkipped && entry.crc32 == 0U && entry.size > 0 && looksBlank(*bytes))
        stored.fault = skippedData();
    else if (entry.crc32 != 0U)
        stored.storage.crc32 = entry.crc32;
    if (!stored.fault)
        stored.storage.bytes = bytes;
    return stored;
}

} // namespace ckpt::pytorch

#include "model/codecs/zip/records.h"

#include "model/io/checked.h"

namespace ckpt::zip {
namespace {

void expect(Cursor& cursor, std::string_view signature)
{
    const std::uint64_t offset = cursor.position();
    if (asText(cursor.peek(signatureSize)) != signature)
        throw Error(ErrorKind::Malformed, "The zip archive has no header at offset " + std::to_string(offset) + ".");
}

/// The run of fields that both kinds of header have.
struct CommonFields {
    explicit CommonFields(Cursor& cursor) : flags(cursor.read<std::uint16_t>())
    {
        const auto method = cursor.read<std::uint16_t>();
        if ((flags & encryptedFlag) || (method != 0 && method != 8))
            entry.method = Entry::Method::Other;
        else if (method == 8)
            entry.method = Entry::Method::Deflated;
        cursor.skip(4); // Time and date.
        entry.crc32 = cursor.read<std::uint32_t>();
        entry.range.size = cursor.read<std::uint32_t>();
        entry.size = cursor.read<std::uint32_t>();
        nameSize = cursor.read<std::uint16_t>();
        extraSize = cursor.read<std::uint16_t>();
    }

    Entry entry;
    std::uint16_t flags;
    std::uint16_t nameSize = 0;
    std::uint16_t extraSize = 0;
};

/// Replaces each marker among `numbers` by the next number of the zip64 field.
void widen(ByteSpan extra, std::initializer_list<std::uint64_t*> numbers)
{
    for (Cursor fields(extra); fields.remaining() >= 4;) {
        const auto id = fields.read<std::uint16_t>();
        const std::uint64_t size = fields.read<std::uint16_t>();
        Cursor field(fields.take(std::min(size, fields.remaining())));
        for (std::uint64_t* number : numbers) {
            if (id == zip64FieldId && *number == zip64Marker && field.remaining() >= sizeof *number)
                *number = field.read<std::uint64_t>();
        }
    }
}

} // namespace

LocalHeader readLocalHeader(Cursor& cursor)
{
    expect(cursor, localHeaderSignature);
    return readLocalFields(cursor);
}

LocalHeader readLocalFields(Cursor& cursor)
{
    const std::uint64_t offset = cursor.skip(signatureSize + 2).offset; // With the version needed.
    CommonFields fields(cursor);
    Entry& entry = fields.entry;
    entry.headerOffset = offset;
    entry.name = cursor.readText(fields.nameSize);
    widen(cursor.take(fields.extraSize), {&entry.size, &entry.range.size});
    entry.range.offset = cursor.position();
    checkedAdd(entry.range.offset, entry.range.size);
    return {std::move(entry), (fields.flags & dataDescriptorFlag) != 0};
}

CentralHeader readCentralHeader(Cursor& cursor)
{
    expect(cursor, centralHeaderSignature);
    cursor.skip(signatureSize + 2); // With the version that made it.
    const auto versionNeeded = static_cast<std::uint8_t>(cursor.read<std::uint16_t>());
    CommonFields fields(cursor);
    Entry& entry = fields.entry;
    const auto commentSize = cursor.read<std::uint16_t>();
    const auto disk = cursor.read<std::uint16_t>();
    cursor.skip(2); // The internal attributes.
    const bool hasFolderAttribute = (cursor.read<std::uint32_t>() & 0x10U) != 0;
    entry.headerOffset = cursor.read<std::uint32_t>();
    entry.name = cursor.readText(fields.nameSize);
    widen(cursor.take(fields.extraSize), {&entry.size, &entry.range.size, &entry.headerOffset});
    cursor.skip(commentSize);
    return {std::move(entry), versionNeeded, fields.flags, disk, hasFolderAttribute};
}

bool hasSignature(const ByteSource& bytes, std::uint64_t offset, std::string_view signature)
{
    const ByteRange range = {offset, signature.size()};
    return bytes.contains(range) && asText(bytes.read(range)) == signature;
}

} // namespace ckpt::zip

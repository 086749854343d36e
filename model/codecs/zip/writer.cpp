#include "model/codecs/zip/writer.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/zip/records.h"
#include "model/core/text.h"
#include "model/io/error.h"

#include <utility>

namespace ckpt::zip {
namespace {

constexpr std::uint16_t zip64Version = 45;
constexpr std::uint16_t firstOfJanuary1980 = 0x21;
constexpr std::string_view paddingFieldId = "FB";
constexpr std::uint64_t fieldHeaderSize = 4;

void writeNarrow(ByteSink& sink, std::uint64_t number)
{
    sink.writeNumber<std::uint32_t>(static_cast<std::uint32_t>(std::min(number, zip64Marker)));
}

void writeShort(ByteSink& sink, std::uint64_t number)
{
    sink.writeNumber<std::uint16_t>(static_cast<std::uint16_t>(std::min<std::uint64_t>(number, 0xFFFF)));
}

/// Empty where both numbers fit their narrow fields.
Bytes zip64Field(std::uint64_t size, std::uint64_t headerOffset)
{
    MemorySink numbers;
    for (const std::uint64_t number : {size, size, headerOffset}) {
        if (number >= zip64Marker)
            numbers.writeNumber<std::uint64_t>(number);
    }
    MemorySink field;
    if (numbers.size() > 0) {
        writeShort(field, zip64FieldId);
        writeShort(field, numbers.size());
        field.write(numbers.bytes());
    }
    return field.take();
}

/// The run of fields that both kinds of header have.
struct EntryFields {
    bool isZip64;
    bool hasDescriptor;
    std::uint64_t nameSize;
    std::uint64_t extraSize = 0;
    std::uint32_t crc32 = 0;
    std::uint64_t size = 0;

    void write(ByteSink& sink) const
    {
        writeShort(sink, isZip64 ? zip64Version : 20);
        writeShort(sink, utf8Flag | (hasDescriptor ? dataDescriptorFlag : 0));
        sink.writeZeros(4); // Stored, at midnight.
        writeShort(sink, firstOfJanuary1980);
        sink.writeNumber<std::uint32_t>(crc32);
        writeNarrow(sink, size);
        writeNarrow(sink, size);
        writeShort(sink, nameSize);
        writeShort(sink, extraSize);
    }
};

/// Passes an entry's bytes on, and sums them.
class EntrySink final : public ByteSink {
public:
    explicit EntrySink(ByteSink& archive) : m_archive(archive), m_start(archive.size()) {}

    std::uint32_t crc32() const { return m_crc32; }
    std::uint64_t size() const override { return m_archive.size() - m_start; }
    void overwrite(std::uint64_t /*offset*/, ByteSpan /*bytes*/) override { assert(false); }

    void write(ByteSpan bytes) override
    {
        m_crc32 = crc32Of(bytes, m_crc32);
        m_archive.write(bytes);
    }

    bool clone(const ByteSource& source, ByteRange range) override
    {
        if (!m_archive.clone(source, range))
            return false;
        Bytes block(source.preferredReadSize());
        for (std::uint64_t offset = range.offset; offset < range.end(); offset += block.size()) {
            m_archive.write({}); // That is where a cancelled export stops.
            block.resize(std::min<std::uint64_t>(block.size(), range.end() - offset));
            source.read(offset, block);
            m_crc32 = crc32Of(block, m_crc32);
        }
        return true;
    }

private:
    ByteSink& m_archive;
    std::uint64_t m_start;
    std::uint32_t m_crc32 = 0;
};

} // namespace

Writer::Writer(ByteSink& sink, std::uint64_t alignment) : m_sink(sink), m_alignment(alignment)
{
    assert(alignment > 0 && alignment <= 0x8000);
}

void Writer::placeNextLike(const ByteSource& bytes)
{
    const std::optional<PlaceInFile> place = bytes.placeInFile();
    if (place && place->offset % m_alignment == 0 && ByteSink::sharedBlockSize % m_alignment == 0)
        m_offsetToKeep = place->offset;
}

void Writer::add(std::string_view name, const ByteSource& bytes, std::optional<std::uint32_t> expectedCrc32)
{
    add(name, bytes.size(), [&](ByteSink& entry) { entry.copy(bytes); }, expectedCrc32);
}

void Writer::add(std::string_view name, std::uint64_t mostBytes, const std::function<void(ByteSink&)>& write,
                 std::optional<std::uint32_t> expectedCrc32)
{
    const std::uint64_t headerOffset = m_sink.size();
    Bytes zip64 = zip64Field(mostBytes, headerOffset);
    const std::uint64_t unpadded = headerOffset + localHeaderSize + name.size() + zip64.size() + fieldHeaderSize;
    const std::uint64_t padding = m_offsetToKeep
                                      ? (*std::exchange(m_offsetToKeep, {}) - unpadded) % ByteSink::sharedBlockSize
                                      : (m_alignment - unpadded % m_alignment) % m_alignment;
    EntryFields fields = {!zip64.empty(), mostBytes > 0, name.size(), zip64.size() + fieldHeaderSize + padding};

    MemorySink header;
    header.writeText(localHeaderSignature);
    fields.write(header);
    header.writeText(name);
    header.write(zip64);
    header.writeText(paddingFieldId);
    writeShort(header, padding);
    header.writeZeros(padding);
    m_sink.write(header.bytes());

    EntrySink entry(m_sink);
    write(entry);
    assert(entry.size() <= mostBytes);
    zip64 = zip64Field(entry.size(), headerOffset);
    fields.crc32 = entry.crc32();
    fields.size = entry.size();
    fields.extraSize = zip64.size();
    if (expectedCrc32 && fields.crc32 != expectedCrc32)
        throw Error(ErrorKind::BadChecksum, "The record " + printable(name) + " fails its checksum in the source.");

    if (fields.hasDescriptor) {
        MemorySink descriptor;
        descriptor.writeText(dataDescriptorSignature);
        descriptor.writeNumber<std::uint32_t>(fields.crc32);
        const ByteSpan size = std::as_bytes(std::span(&fields.size, 1)).first(fields.isZip64 ? 8 : 4);
        descriptor.write(size);
        descriptor.write(size);
        m_sink.write(descriptor.bytes());
    }

    m_directory.writeText(centralHeaderSignature);
    writeShort(m_directory, zip64Version);
    fields.write(m_directory);
    m_directory.writeZeros(10); // No comment, the first disk, no attributes.
    writeNarrow(m_directory, headerOffset);
    m_directory.writeText(name);
    m_directory.write(zip64);
    ++m_count;
}

void Writer::finish()
{
    const ByteRange directory = {m_sink.size(), m_directory.size()};
    m_sink.write(m_directory.bytes());

    MemorySink end;
    end.writeText(zip64EndRecordSignature);
    end.writeNumber<std::uint64_t>(zip64EndRecordSize - 12); // What follows this field.
    writeShort(end, zip64Version);
    writeShort(end, zip64Version);
    end.writeZeros(8); // Disk numbers, here and below.
    for (const std::uint64_t number : {m_count, m_count, directory.size, directory.offset})
        end.writeNumber<std::uint64_t>(number);

    end.writeText(zip64LocatorSignature);
    end.writeZeros(4);
    end.writeNumber<std::uint64_t>(directory.end());
    writeNarrow(end, 1);

    end.writeText(endRecordSignature);
    end.writeZeros(4);
    writeShort(end, m_count);
    writeShort(end, m_count);
    writeNarrow(end, directory.size);
    writeNarrow(end, directory.offset);
    writeShort(end, 0); // No comment.
    m_sink.write(end.bytes());
}

} // namespace ckpt::zip

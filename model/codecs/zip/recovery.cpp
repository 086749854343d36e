#include "model/codecs/zip/recovery.h"

#include "model/io/checked.h"

namespace ckpt::zip {
namespace {

constexpr std::uint64_t longestDescriptor = 24;

} // namespace

Recovery::Recovery(const ByteSource& archive, SizeOf expectedSize, std::stop_token stop)
    : m_archive(archive), m_cursor(archive), m_expectedSize(std::move(expectedSize)), m_stop(std::move(stop))
{
}

std::optional<Entry> Recovery::next()
{
    std::optional<LocalHeader> header = nextHeader();
    if (!header)
        return std::nullopt;
    Entry& entry = header->entry;

    // A writer that seeks back to fill in the sizes leaves zeros if it is killed first.
    if (entry.range.size == 0 &&
        (header->hasDescriptor || !isBoundary(entry.range.offset) || entry.range.offset == m_archive.size())) {
        findEnd(entry, header->hasDescriptor);
        return std::move(entry);
    }
    m_next = entry.range.end();
    if (header->hasDescriptor && !readDescriptor(entry, m_next))
        entry.crc32.reset();
    if (!m_archive.contains(entry.range))
        entry.state = Entry::State::Cut;
    else if (entry.method == Entry::Method::Stored && entry.size != entry.range.size)
        entry.state = Entry::State::Misplaced;
    return std::move(entry);
}

std::optional<LocalHeader> Recovery::nextHeader()
{
    if (signatureAt(m_next) == centralHeaderSignature)
        return std::nullopt;
    for (std::uint64_t from = m_next; const std::optional<std::uint64_t> offset = search(localHeaderSignature, from);) {
        try {
            m_cursor.seek(*offset);
            LocalHeader header = readLocalHeader(m_cursor);
            m_hasSkipped = m_hasSkipped || *offset != m_next;
            return header;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            from = std::max(*offset + signatureSize, m_cursor.position());
        }
    }
    return std::nullopt;
}

void Recovery::findEnd(Entry& entry, bool hasDescriptor)
{
    entry.crc32.reset();
    const bool canAsk = m_expectedSize && entry.method == Entry::Method::Stored;
    const std::optional<std::uint64_t> expected = canAsk ? m_expectedSize(entry) : std::nullopt;
    if (expected && endsAfter(entry, *expected, hasDescriptor))
        return;

    for (std::uint64_t from = entry.range.offset; hasDescriptor && !m_descriptorsRanOut;) {
        const std::optional<std::uint64_t> offset = search(dataDescriptorSignature, from);
        if (offset && readDescriptor(entry, *offset))
            return;
        // With a size to go by, later entries can still be found. They must not search this far again.
        m_descriptorsRanOut = !offset;
        from = offset.value_or(0) + signatureSize;
    }

    const std::uint64_t left = m_archive.size() - entry.range.offset;
    entry.size = entry.range.size = expected.value_or(left);
    m_next = checkedAdd(entry.range.offset, entry.range.size);
    entry.state = expected && *expected <= left ? Entry::State::Misplaced : Entry::State::Cut;
}

bool Recovery::endsAfter(Entry& entry, std::uint64_t size, bool hasDescriptor)
{
    if (!m_archive.contains({entry.range.offset, size}))
        return false;
    const std::uint64_t end = entry.range.offset + size;
    if (hasDescriptor && readDescriptor(entry, end))
        return true;
    const std::uint64_t left = m_archive.size() - end;
    const bool descriptorIsCut =
        hasDescriptor && left < longestDescriptor && signatureAt(end) == dataDescriptorSignature;
    if (!descriptorIsCut && !isBoundary(end))
        return false;
    entry.size = entry.range.size = size;
    m_next = end;
    return true;
}

/// Values can spell a signature by chance. A real descriptor also states its own distance from the start of the data.
bool Recovery::readDescriptor(Entry& entry, std::uint64_t offset)
{
    if (signatureAt(offset) != dataDescriptorSignature)
        return false;
    const std::uint64_t distance = offset - entry.range.offset;
    for (const std::size_t width : {8U, 4U}) {
        m_cursor.seek(offset + signatureSize);
        if (m_cursor.remaining() < sizeof(std::uint32_t) + 2 * width)
            continue;
        const auto crc32 = m_cursor.read<std::uint32_t>();
        const std::uint64_t storedSize = m_cursor.readUnsigned(width);
        const std::uint64_t size = m_cursor.readUnsigned(width);
        if (storedSize == distance && (entry.method != Entry::Method::Stored || size == distance)) {
            entry.crc32 = crc32;
            entry.range.size = storedSize;
            entry.size = size;
            m_next = m_cursor.position();
            return true;
        }
    }
    return false;
}

/// Shorter than a signature where the archive ends. The cursor's buffer spares each entry several system calls.
std::string_view Recovery::signatureAt(std::uint64_t offset)
{
    m_cursor.seek(std::min(offset, m_archive.size()));
    return asText(m_cursor.peek(std::min(signatureSize, m_cursor.remaining())));
}

/// Whether another record starts here, as far as the archive goes.
bool Recovery::isBoundary(std::uint64_t offset)
{
    const std::string_view start = signatureAt(offset);
    return localHeaderSignature.starts_with(start) || centralHeaderSignature.starts_with(start) ||
           (start.size() < signatureSize && dataDescriptorSignature.starts_with(start));
}

std::optional<std::uint64_t> Recovery::search(std::string_view signature, std::uint64_t from)
{
    for (std::uint64_t reach = 64; m_archive.contains({from, signatureSize}); reach = std::min(4 * reach, mebibyte)) {
        throwIfCancelled(m_stop);
        m_cursor.seek(from);
        const std::string_view window = asText(m_cursor.peek(std::min(reach, m_cursor.remaining())));
        if (const std::size_t found = window.find(signature); found != std::string_view::npos)
            return from + found;
        from += window.size() - (signatureSize - 1);
    }
    return std::nullopt;
}

} // namespace ckpt::zip

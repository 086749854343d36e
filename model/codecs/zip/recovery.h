#pragma once

#include "model/codecs/zip/records.h"

#include <functional>
#include <stop_token>

namespace ckpt::zip {

/// Finds the entries of an archive that has lost its directory, by walking from one local header to the next.
class Recovery {
public:
    /// The size that a stored entry should have, from what else is known. It is asked where the header has none.
    using SizeOf = std::function<std::optional<std::uint64_t>(const Entry& entry)>;

    Recovery(const ByteSource& archive, SizeOf expectedSize, std::stop_token stop);

    std::optional<Entry> next();

    /// Where the entries that were found so far end.
    std::uint64_t position() const { return m_next; }

    /// Whether bytes had to be skipped to find one of them.
    bool hasSkipped() const { return m_hasSkipped; }

private:
    std::optional<LocalHeader> nextHeader();
    void findEnd(Entry& entry, bool hasDescriptor);
    bool endsAfter(Entry& entry, std::uint64_t size, bool hasDescriptor);
    bool readDescriptor(Entry& entry, std::uint64_t offset);
    std::string_view signatureAt(std::uint64_t offset);
    bool isBoundary(std::uint64_t offset);
    std::optional<std::uint64_t> search(std::string_view signature, std::uint64_t from);

    const ByteSource& m_archive;
    Cursor m_cursor;
    SizeOf m_expectedSize;
    std::stop_token m_stop;
    std::uint64_t m_next = 0;
    bool m_hasSkipped = false;
    bool m_descriptorsRanOut = false;
};

} // namespace ckpt::zip

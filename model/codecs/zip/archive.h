#pragma once

#include "model/codecs/zip/entry.h"
#include "model/core/finding.h"

#include <functional>
#include <map>
#include <stop_token>

namespace ckpt::zip {

/// Whether `head`, the start of a file, is that of an archive's first entry.
bool startsLikeZip(std::string_view head);

/// The name of that entry, as far as `head` has it. Empty if it is not an archive's.
std::string_view firstName(std::string_view head);

/// The entries of a zip archive, whole or damaged.
class Archive {
public:
    /// Streamed entries state their size only after their data. Where the directory is lost, this can tell the size
    /// of a stored one from the entries before it or from its first bytes, which saves reading through it.
    using SizeHint = std::function<std::optional<std::uint64_t>(const Archive& soFar, const Entry& entry)>;

    /// Reads the directory, or walks the entries where that is lost. Damage does not throw; see `damage`.
    explicit Archive(SharedBytes bytes, const std::stop_token& stop = {}, const SizeHint& hint = {});

    std::span<const Entry> entries() const { return m_entries; }

    /// Null if there is none. Of two with one name, the later.
    const Entry* find(std::string_view name) const;

    /// Why the entries had to be found without the directory, if they had to. The ones after a cut are missing.
    const std::optional<Finding>& damage() const { return m_damage; }

    /// Whether a second archive starts right after this one's end record.
    bool isFollowedByAnother() const;

    /// The decompressed bytes, read on demand and not checked; of a cut entry, those that are left.
    /// Throws `ErrorKind::Malformed` for a misplaced entry and `ErrorKind::Unsupported` for an unknown method.
    SharedBytes open(const Entry& entry) const;

    /// All of a small entry. Also throws if it is cut or fails its CRC, unless that is 0.
    Bytes read(const Entry& entry) const;

private:
    void indexNames();
    void recover(const std::stop_token& stop, const SizeHint& hint);
    Finding describeLoss(bool hasEndRecord) const;

    SharedBytes m_bytes;
    std::vector<Entry> m_entries;
    std::map<std::string, std::size_t, std::less<>> m_positions;
    std::size_t m_indexedCount = 0;
    std::optional<Finding> m_damage;
};

} // namespace ckpt::zip

#pragma once

#include "model/codecs/zip/directory.h"
#include "model/core/finding.h"

#include <functional>
#include <map>
#include <stop_token>

namespace ckpt::zip {

/// Sets the cure and the remedy: with every entry there, any export mends the damage, and otherwise none does.
void setCurable(Finding& damage, bool hasEveryEntry);

/// Whether `head`, the start of a file, is that of an archive's first entry.
bool startsLikeZip(std::string_view head);

/// The name of that entry, as far as `head` has it. Empty if it is not an archive's.
std::string_view firstName(std::string_view head);

/// What a Mac adds to an archive that it packs.
bool isMacMetadata(std::string_view name);

/// The entries of a zip archive, whole or damaged.
class Archive {
public:
    /// Streamed entries state their size only after their data. Where the directory is lost, this can tell the size
    /// of a stored one from the entries before it or from its first bytes, which saves reading through it.
    using SizeHint = std::function<std::optional<std::uint64_t>(const Archive& soFar, const Entry& entry)>;

    /// Reads the directory, or walks the entries where that is lost. Damage does not throw; see `damage`.
    explicit Archive(SharedBytes bytes, const std::stop_token& stop = {}, const SizeHint& hint = {},
                     Loader loader = Loader::Zipfile);

    std::span<const Entry> entries() const { return m_entries; }

    /// Null if there is none. Of two with one name, the later.
    const Entry* find(std::string_view name) const;

    /// Why the loader refuses the archive, apart from the state of its entries. It has a cure if every entry was found.
    const std::optional<Finding>& damage() const { return m_damage; }

    /// Where the archive ends, which may be before its file does. Of a cut one, the least that its entries call for.
    std::uint64_t end() const { return m_end; }

    /// An entry whose two headers give different names counts as misplaced. If `isExpected` takes just one of them,
    /// this makes it whole under that name. It may look at the entries before it.
    void resolveNameMismatches(const std::function<bool(std::string_view name)>& isExpected);

    /// Whether a second archive starts right after this one's end record.
    bool isFollowedByAnother() const;

    /// The decompressed bytes, read on demand and not checked; of a cut entry, those that are left.
    /// Throws `ErrorKind::Malformed` for a misplaced entry and `ErrorKind::Unsupported` for an unknown method.
    SharedBytes open(const Entry& entry) const;

    /// All of a small entry. Also throws if it is cut or fails its CRC, unless that is 0.
    Bytes read(const Entry& entry) const;

private:
    void indexNames();
    bool readDirectory(std::uint64_t endRecord, const std::stop_token& stop);
    void resolveChecksumMismatch(Entry& entry, std::uint32_t other, const std::stop_token& stop);
    bool recover(const std::stop_token& stop, const SizeHint& hint);
    void recoverMisplaced(const std::stop_token& stop, const SizeHint& hint);
    void replaceEntries(std::vector<Entry> entries);
    void noteFlaw(ByteRange range, bool hasEveryEntry = true);
    void describeLoss(bool hasEndRecord, bool hasEveryEntry);

    SharedBytes m_bytes;
    Loader m_loader;
    std::vector<Entry> m_entries;
    std::vector<Directory::Mismatch> m_nameMismatches;
    std::map<std::string, std::size_t, std::less<>> m_positions;
    std::size_t m_indexedCount = 0;
    std::uint64_t m_entriesEnd = 0;
    std::uint64_t m_end = 0;
    std::optional<Finding> m_damage;
};

} // namespace ckpt::zip

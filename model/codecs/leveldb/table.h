#pragma once

#include "model/core/finding.h"
#include "model/core/limits.h"
#include "model/core/storage.h"

#include <functional>
#include <stop_token>

/// LevelDB's sorted table, in which TensorFlow keeps a checkpoint's entries.
namespace ckpt::leveldb {

/// The CRC-32C behind a stored one, which is disguised so that checksums can themselves be summed.
std::uint32_t unmasked(std::uint32_t stored);

/// Whether a block has no checksum, or passes it.
bool passesChecksum(const Storage& block);

class Table {
public:
    /// `value` is within the block, and reaches past its bytes where the file was cut.
    using Visitor = std::function<void(const std::string& key, ByteRange value)>;

    static bool hasFooter(const ByteSource& file);

    /// Finds the blocks by the index at the end. If that is lost, it walks them from the front.
    Table(SharedBytes file, std::stop_token stop);

    /// Decompressed, with checksums that are yet to be checked.
    std::span<const Storage> blocks() const { return m_blocks; }

    /// Why blocks may be missing.
    const std::optional<Finding>& damage() const { return m_damage; }

    /// Returns where the entries end. Throws for damage.
    std::uint64_t forEachEntry(const ByteSource& block, const Visitor& visit);

private:
    Storage storedBlockAt(ByteRange contents) const;
    Storage blockAt(ByteRange contents);
    void followIndex();
    void walkFromFront();

    SharedBytes m_file;
    std::stop_token m_stop;
    std::vector<Storage> m_blocks;
    std::optional<Finding> m_damage;
    Budget m_decompressed{limits::headerBytes};
    Budget m_keyBytes{limits::textBytes};
    Budget m_entries{limits::objects};
};

} // namespace ckpt::leveldb

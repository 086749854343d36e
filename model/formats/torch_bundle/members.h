#pragma once

#include "model/formats/pytorch/zip_records.h"

namespace ckpt::pytorch {

/// Whether the name ends in a number, as those of storages do.
inline bool isNumbered(std::string_view name)
{
    return !name.empty() && name.back() >= '0' && name.back() <= '9';
}

/// The members of a zip archive by their names within its folder, and a copy of it in which some are replaced.
/// Damage goes to the builder.
class Members {
public:
    /// What a member of the copy holds.
    struct Content {
        std::uint64_t mostBytes = 0;
        std::function<void(ByteSink&)> write{};
        std::optional<std::uint32_t> crc32{}; ///< What the source says that the bytes sum to.

        static Content of(const SharedBytes& bytes, std::optional<std::uint32_t> crc32 = {});
    };

    /// An archive for miniz is PyTorch's own, with a folder. One for Python's `zipfile` has none.
    Members(const SharedBytes& file, zip::Loader loader, CheckpointBuilder& builder);

    const zip::Archive& archive() const { return m_archive; }
    std::endian byteOrder() const { return m_byteOrder; }

    /// In the order of the archive.
    std::vector<std::string> names(std::string_view prefix, std::string_view suffix = {}) const;

    const zip::Entry* find(std::string_view name) const;

    /// The same, for a caller that checks the member's bytes itself.
    const zip::Entry* claim(std::string_view name);

    bool isClaimed(const zip::Entry& entry) const { return m_claimed.contains(&entry); }

    /// Reports a member that the loader needs, if it is missing.
    void require(std::string_view name);

    /// In memory, and checked. Null if it is missing or damaged; of one that is cut, what is left.
    SharedBytes read(std::string_view name);

    /// Empty unless it is whole.
    std::optional<std::string> readText(std::string_view name);

    /// For a member that is there.
    void report(std::string_view name, Finding finding);

    /// Runs `action`, and reports the damage that it meets.
    void attemptOn(std::string_view name, const std::function<void()>& action);

    /// Leaves the checksums of the members that nothing has read or claimed to the scan.
    void checkTheRest();

    /// Whether damage has taken anything but the values of tensors.
    bool hasLoss() const { return m_hasLoss; }

    /// A name that is new comes last.
    void replace(const std::string& name, Content content) { m_changes[name] = std::move(content); }
    void replaceText(const std::string& name, std::string_view text) { replace(name, Content::of(textInMemory(text))); }
    void remove(const std::string& name) { m_changes[name] = std::nullopt; }

    void planCopy(WritePlan& plan);

private:
    void readPyTorchRecords();

    CheckpointBuilder& m_builder;
    zip::Archive m_archive;
    std::string m_folder;
    std::endian m_byteOrder = std::endian::little;
    bool m_hasLoss = false;
    Budget m_bytesRead{limits::headerBytes};
    std::set<const zip::Entry*> m_claimed;
    std::map<std::string, const zip::Entry*, std::less<>> m_entries;
    std::map<std::string, std::optional<Content>> m_changes;
};

} // namespace ckpt::pytorch

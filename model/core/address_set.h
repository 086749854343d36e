#pragma once

#include <bitset>
#include <cstdint>
#include <unordered_map>

namespace ckpt {

/// The records of a file that a walk has been to, so that neither a shared one nor a loop is followed twice.
class AddressSet {
public:
    explicit AddressSet(std::uint64_t fileSize) : m_fileSize(fileSize) {}

    /// True once for each record. Never true outside the file, which keeps the set small beside it.
    bool insert(std::uint64_t address)
    {
        if (address >= m_fileSize)
            return false;
        const std::uint64_t slot = address / smallestRecord;
        auto mark = m_runs[slot / slotsInRun][slot % slotsInRun];
        const bool isNew = !mark;
        mark = true;
        return isNew;
    }

private:
    static constexpr std::uint64_t smallestRecord = 16;

    /// A set of millions of single addresses would miss the processor's cache at each look.
    static constexpr std::size_t slotsInRun = 512;

    std::uint64_t m_fileSize;
    std::unordered_map<std::uint64_t, std::bitset<slotsInRun>> m_runs;
};

} // namespace ckpt

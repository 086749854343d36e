#pragma once

#include "model/core/limits.h"
#include "model/core/value.h"
#include "model/io/checked.h"

namespace ckpt {

/// What a file will put into the tree, counted before it is decoded. The builder holds the tree to the same limits, but
/// meets them only after the seconds and gigabytes that a tree of that size takes. Adding throws past a limit.
class Tally {
public:
    void addEntries(std::uint64_t count) { limits::nodes.enforce(m_entries = checkedAdd(m_entries, count)); }

    /// Numbers and strings, whether each is an entry or an item of a plain list.
    void addValues(std::uint64_t count)
    {
        limits::textBytes.enforce(checkedMultiply(m_values = checkedAdd(m_values, count), sizeof(Value)));
    }

    std::uint64_t entries() const { return m_entries; }
    std::uint64_t values() const { return m_values; }

private:
    std::uint64_t m_entries = 0;
    std::uint64_t m_values = 0;
};

} // namespace ckpt

#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace ckpt {

template <typename Meaning>
struct Named {
    std::string_view name;
    Meaning meaning;
};

/// A format's words for something, such as its dtypes, to be looked up in either direction.
template <typename Meaning, std::size_t Size>
class NameTable {
public:
    constexpr explicit NameTable(const std::array<Named<Meaning>, Size>& rows) : m_rows(rows) {}

    constexpr std::optional<Meaning> meaningOf(std::string_view name) const
    {
        const auto* row = std::ranges::find(m_rows, name, &Named<Meaning>::name);
        return row == m_rows.end() ? std::nullopt : std::optional(row->meaning);
    }

    /// The first, where there are several. Empty where there is none.
    constexpr std::string_view nameOf(Meaning meaning) const
    {
        const auto* row = std::ranges::find(m_rows, meaning, &Named<Meaning>::meaning);
        return row == m_rows.end() ? std::string_view() : row->name;
    }

private:
    std::array<Named<Meaning>, Size> m_rows;
};

template <typename Meaning, std::size_t Size>
constexpr auto nameTable(const Named<Meaning> (&rows)[Size]) // NOLINT(modernize-avoid-c-arrays): it counts the rows.
{
    return NameTable<Meaning, Size>(std::to_array(rows));
}

} // namespace ckpt

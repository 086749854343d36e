#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Text for a terminal. Names from files are made `printable` here, so no caller can forget.
namespace ckpt {

enum class Ink : std::uint8_t { Plain, Strong, Faint, Good, Warning, Bad };

struct TextStyle {
    bool colour = false;

    std::string paint(std::string_view text, Ink ink = Ink::Plain) const;
};

/// Each of the lines after `indent`.
std::string indented(std::string_view lines, std::string_view indent, const TextStyle& style, Ink ink);

/// Four significant digits.
std::string shortNumber(double number);

class TextTable {
public:
    enum class Align : std::uint8_t { Left, Right };

    struct Column {
        std::string heading;
        Align align = Align::Left;
    };

    struct Cell {
        std::string text{};
        Ink ink = Ink::Plain;
    };

    explicit TextTable(std::vector<Column> columns) : m_columns(std::move(columns)), m_widths(m_columns.size()) {}

    /// In a row with fewer cells than columns, the last cell runs on without widening its column.
    void addRow(const std::vector<Cell>& cells);
    bool isEmpty() const { return m_rowEnds.empty(); }

    /// Columns with no text below their heading are left out.
    std::string toString(const TextStyle& style, std::string_view indent = {}) const;

private:
    /// A cell that has text. It is small, since a table can have a million.
    struct Filled {
        std::uint32_t size;
        std::uint8_t width; ///< On the screen, as far as a column can be wide.
        std::uint8_t column;
        Ink ink;
        bool runsOn;
    };

    void appendRows(std::string& text, const std::vector<std::size_t>& widths, const TextStyle& style,
                    std::string_view indent) const;

    std::vector<Column> m_columns;
    std::vector<std::size_t> m_widths;
    std::string m_text; ///< Of all the cells.
    std::vector<Filled> m_cells;
    std::vector<std::size_t> m_rowEnds;
};

} // namespace ckpt

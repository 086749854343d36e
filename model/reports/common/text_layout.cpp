#include "model/reports/common/text_layout.h"

#include "model/core/ids.h"
#include "model/core/text.h"
#include "model/io/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ckpt {
namespace {

/// One very long name sticks out, rather than pushing every other row across the screen.
constexpr std::size_t widestColumn = 72;

} // namespace

std::string TextStyle::paint(std::string_view text, Ink ink) const
{
    constexpr std::array codes = {"", "1", "2", "32", "33", "1;31"};
    if (!colour || ink == Ink::Plain || text.empty())
        return printable(text);
    return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(indexOf(ink)), printable(text));
}

std::string indented(std::string_view lines, std::string_view indent, const TextStyle& style, Ink ink)
{
    std::string text;
    while (!lines.empty()) {
        const std::size_t end = std::min(lines.find('\n'), lines.size());
        text.append(indent).append(style.paint(lines.substr(0, end), ink)).push_back('\n');
        lines.remove_prefix(std::min(end + 1, lines.size()));
    }
    return text;
}

std::string shortNumber(double number)
{
    return fmt::format("{:.4g}", number);
}

void TextTable::addRow(const std::vector<Cell>& cells)
{
    for (std::size_t column = 0; column < cells.size(); ++column) {
        if (cells[column].text.empty())
            continue;
        const std::string text = printable(cells[column].text);
        const std::size_t width = std::min(displayWidth(text), widestColumn);
        const bool runsOn = column + 1 == cells.size() && cells.size() < m_columns.size();
        m_widths[column] = std::max(m_widths[column], runsOn ? 0 : width);
        m_text += text;
        m_cells.push_back({static_cast<std::uint32_t>(text.size()), static_cast<std::uint8_t>(width),
                           static_cast<std::uint8_t>(column), cells[column].ink, runsOn});
    }
    m_rowEnds.push_back(m_cells.size());
}

std::string TextTable::toString(const TextStyle& style, std::string_view indent) const
{
    std::vector<Cell> headings;
    headings.reserve(m_columns.size());
    for (std::size_t column = 0; column < m_columns.size(); ++column)
        headings.push_back({m_widths[column] > 0 ? m_columns[column].heading : "", Ink::Faint});
    TextTable head(m_columns);
    head.m_widths = m_widths;
    head.addRow(headings);

    std::string text;
    head.appendRows(text, head.m_widths, style, indent);
    appendRows(text, head.m_widths, style, indent);
    return text;
}

void TextTable::appendRows(std::string& text, const std::vector<std::size_t>& widths, const TextStyle& style,
                           std::string_view indent) const
{
    constexpr std::size_t gap = 2;
    std::string_view rest = m_text;
    std::size_t next = 0;
    for (const std::size_t end : m_rowEnds) {
        const std::size_t lineStart = text.size();
        text += indent;
        for (std::size_t column = 0; next < end; ++column) {
            const Filled& cell = m_cells[next];
            if (cell.column != column) {
                text.append(widths[column] > 0 ? widths[column] + gap : 0, ' ');
                continue;
            }
            const std::size_t padding = widths[column] - std::min<std::size_t>(widths[column], cell.width);
            const std::size_t before = m_columns[column].align == Align::Right && !cell.runsOn ? padding : 0;
            text.append(before, ' ').append(style.paint(rest.substr(0, cell.size), cell.ink));
            text.append(padding - before + gap, ' ');
            rest.remove_prefix(cell.size);
            ++next;
        }
        text.resize(std::max(text.find_last_not_of(' ') + 1, lineStart));
        text += '\n';
    }
}

} // namespace ckpt

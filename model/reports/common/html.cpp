#include "model/reports/common/html.h"

#include "model/core/text.h"

#include <fmt/core.h>

namespace ckpt {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --base: #fff; --text: #1d2229; --muted: #666a6f; --line: #e3e5e8;
        --accent: #2563d4; --good: #1a7f45; --warning: #a86400; --bad: #c92f34; }
@media (prefers-color-scheme: dark) {
  :root { --base: #1a1c21; --text: #e2e5ea; --muted: #a1a4a9; --line: #33363c;
          --accent: #6ca0f8; --good: #57c785; --warning: #e8b04b; --bad: #f47c7c; }
}
body { background: var(--base); color: var(--text); font: 14px/1.5 system-ui, sans-serif; margin: 2rem; }
h1 { font-size: 1.4rem; margin: 0 0 .5rem; }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
p { margin: .2rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid var(--line); padding: .25rem .75rem; text-align: left; }
th { background: var(--base); color: var(--muted); font-weight: 500; position: sticky; top: 0; }
.figure { text-align: right; white-space: nowrap; }
.bar { background: var(--accent); border-radius: 2px; height: 8px; }
.muted, .identical { color: var(--muted); }
.changed { color: var(--accent); }
.added { color: var(--good); }
.reshaped, .caution { color: var(--warning); }
.removed, .incomparable { color: var(--bad); }
.marked { outline: 2px solid var(--bad); outline-offset: -2px; }
</style>
)";

/// A stack with more would be mostly empty cells, and could make the page enormous.
constexpr std::size_t mostKinds = 64;

} // namespace

std::string escaped(std::string_view raw)
{
    std::string text;
    for (const char letter : printable(raw)) {
        switch (letter) {
        case '&': text += "&amp;"; break;
        case '<': text += "&lt;"; break;
        case '>': text += "&gt;"; break;
        case '"': text += "&quot;"; break;
        case '\'': text += "&#39;"; break;
        default: text += letter;
        }
    }
    return text;
}

std::string htmlPage(std::string_view title, const std::string& body)
{
    return fmt::format("{}<title>{}</title>\n</head>\n<body>\n{}</body>\n</html>\n", head, escaped(title), body);
}

std::string layerGridHtml(std::string_view heading, const LayerMap& map,
                          const std::function<HtmlCell(std::size_t)>& cellAt)
{
    std::string html = map.cells().empty() ? "" : fmt::format("<h2>{}</h2>\n", escaped(heading));
    for (std::size_t place = 0; place < map.cells().size();) {
        const std::size_t number = map.cells()[place].stack;
        const LayerMap::Stack& stack = map.stacks()[number];
        const std::size_t kinds = std::min(stack.kinds.size(), mostKinds);
        html += "<table>\n<tr><th>" + escaped(stack.name) + "</th>";
        for (std::size_t kind = 0; kind < kinds; ++kind)
            html += R"(<th class="figure">)" + escaped(stack.kinds[kind]) + "</th>";
        for (std::size_t layer = 0; layer < stack.layers.size(); ++layer) {
            std::vector<std::string> cells(kinds, "<td></td>");
            for (;
                 place < map.cells().size() && map.cells()[place].stack == number && map.cells()[place].layer == layer;
                 ++place) {
                const HtmlCell cell = cellAt(place);
                if (const std::size_t kind = map.cells()[place].kind; kind < kinds)
                    cells[kind] =
                        fmt::format(R"html(<td class="figure{}" style="background:rgba(37,99,212,{:.2f})">{}</td>)html",
                                    cell.isMarked ? " marked" : "", 0.6 * cell.shade, escaped(cell.text));
            }
            html += "</tr>\n<tr><td>" + escaped(stack.layers[layer]) + "</td>" + join(cells, "");
        }
        html += "</tr>\n</table>\n";
        if (kinds < stack.kinds.size())
            html += fmt::format("<p class=\"muted\">{} more kinds are not shown.</p>\n", stack.kinds.size() - kinds);
    }
    return html;
}

} // namespace ckpt

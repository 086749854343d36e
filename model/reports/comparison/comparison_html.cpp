#include "model/analysis/compare/wording.h"
#include "model/core/text.h"
#include "model/reports/comparison/comparison_report.h"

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
</style>
)";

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

std::string leadingCells(const NamePair& pair, Change change)
{
    return fmt::format(R"(<tr><td class="{0}">{0}</td><td>{1}</td>)", nameOf(change), escaped(pair.name));
}

std::string tensorTable(const Comparison& comparison)
{
    constexpr double widestBar = 120;
    const ChangeScale scale(comparison);
    std::string html = R"(<h2>Tensors</h2>
<table>
<tr><th>Change</th><th>Name</th><th></th><th class="figure">Elements</th><th class="figure">Relative L2</th>
<th class="figure">L2</th><th class="figure">Cosine</th><th class="figure">Largest</th><th class="figure">At</th>
<th>Remarks</th></tr>
)";
    for (const TensorPair* pair : comparison.ranked()) {
        html += leadingCells(*pair, pair->change);
        html += fmt::format(R"(<td><div class="bar" style="width:{:.0f}px"></div></td>)",
                            pair->difference ? widestBar * scale.shareOf(*pair->difference) : 0);
        for (const std::string& figure : figuresOf(comparison, *pair))
            html += fmt::format(R"(<td class="figure">{}</td>)", figure);
        html += fmt::format("<td class=\"muted\">{}</td></tr>\n", escaped(remarksOn(comparison, *pair)));
    }
    return html + "</table>\n";
}

std::string differingValues(std::span<const ValuePair> values, std::string_view heading)
{
    std::string rows;
    for (const ValuePair& pair : values) {
        if (pair.change != Change::Identical)
            rows += fmt::format("{}<td>{}</td></tr>\n", leadingCells(pair, pair.change), escaped(remarksOn(pair)));
    }
    return rows.empty() ? "" : fmt::format("<h2>{}</h2>\n<table>\n{}</table>\n", heading, rows);
}

} // namespace

std::string comparisonHtml(const Comparison& comparison)
{
    std::string html(head);
    html += fmt::format("<title>{0} and {1}</title>\n</head>\n<body>\n<h1>{2}</h1>\n"
                        "<p><b>A</b> {0}</p>\n<p><b>B</b> {1}</p>\n<p class=\"muted\">{3}</p>\n",
                        escaped(comparison.a.checkpoint->path()), escaped(comparison.b.checkpoint->path()),
                        escaped(headlineOf(comparison)), escaped(pairingSummary(comparison)));
    for (const std::string& caution : cautionsOf(comparison))
        html += fmt::format("<p class=\"caution\">{}</p>\n", escaped(caution));
    return html + tensorTable(comparison) + differingValues(comparison.values, "Plain values") +
           differingValues(comparison.metadata, "Metadata, which is not a difference") + "</body>\n</html>\n";
}

} // namespace ckpt

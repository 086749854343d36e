#include "model/analysis/compare/digest.h"
#include "model/analysis/compare/wording.h"
#include "model/core/text.h"
#include "model/reports/common/html.h"
#include "model/reports/comparison/comparison_report.h"

#include <fmt/core.h>

namespace ckpt {
namespace {

std::string leadingCells(const NamePair& pair, Change change)
{
    return fmt::format(R"(<tr><td class="{0}">{0}</td><td>{1}</td>)", nameOf(change), escaped(pair.name));
}

std::string changeGrid(const Comparison& comparison)
{
    const ChangeScale scale(comparison);
    return layerGridHtml("Relative change by layer", comparison.layers, [&](std::size_t cell) {
        const Difference difference = changeOf(comparison, comparison.layers.cells()[cell]).difference;
        return HtmlCell{difference.changed > 0 ? fmt::format("{:.2g}", difference.relativeL2()) : "",
                        scale.shareOf(difference), difference.newNonFinite > 0};
    });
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
    std::string html = fmt::format("<h1>{2}</h1>\n<p>{4}</p>\n"
                                   "<p><b>A</b> {0}</p>\n<p><b>B</b> {1}</p>\n<p class=\"muted\">{3}</p>\n",
                                   escaped(comparison.a.checkpoint->path()), escaped(comparison.b.checkpoint->path()),
                                   escaped(headlineOf(comparison)), escaped(pairingSummary(comparison)),
                                   escaped(summaryByKind(comparison)));
    for (const std::string& caution : cautionsOf(comparison))
        html += fmt::format("<p class=\"caution\">{}</p>\n", escaped(caution));
    html += changeGrid(comparison) + tensorTable(comparison) + differingValues(comparison.values, "Plain values") +
            differingValues(comparison.metadata, "Metadata, which is not a difference");
    return htmlPage(comparison.a.checkpoint->path() + " and " + comparison.b.checkpoint->path(), html);
}

} // namespace ckpt

#include "model/reports/overview/overview_report.h"

#include "model/analysis/structure/shading.h"
#include "model/core/text.h"
#include "model/reports/common/html.h"
#include "model/reports/common/json_writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace ckpt {
namespace {

/// More would not fit a terminal.
constexpr std::size_t mostColumns = 24;

struct ShareList {
    std::string_view key;
    std::string_view title;
    const std::vector<Overview::Share>& shares;
};

std::array<ShareList, 3> shareListsOf(const Overview& overview)
{
    return {{{"roles", "Role", overview.roles},
             {"kinds", "Kind of weight", overview.families},
             {"dtypes", "Precision", overview.dtypes}}};
}

std::string measureText(const std::optional<double>& value)
{
    return value ? fmt::format("{:.3g}", *value) : "?";
}

std::string gridText(const OverviewReport& report, std::size_t number, const TextStyle& style)
{
    const LayerMap& map = report.overview.layers;
    const LayerMap::Stack& stack = map.stacks()[number];
    std::vector<TextTable::Column> columns = {{stack.name}};
    for (std::size_t kind = 0; kind < std::min(stack.kinds.size(), mostColumns); ++kind)
        columns.push_back({stack.kinds[kind], TextTable::Align::Right});
    std::vector<std::vector<TextTable::Cell>> rows(stack.layers.size(), std::vector<TextTable::Cell>(columns.size()));
    for (const LayerMap::Cell& cell : std::ranges::equal_range(map.cells(), number, {}, &LayerMap::Cell::stack)) {
        const Overview::Figures& figures = report.overview.figures[&cell - map.cells().data()];
        const bool isMarked = figures.severity > Severity::Note;
        rows[cell.layer].front() = {stack.layers[cell.layer]};
        if (cell.kind < mostColumns)
            rows[cell.layer][cell.kind + 1] = {(isMarked ? "! " : "") + measureText(figures[report.measure]),
                                               isMarked ? Ink::Bad : Ink::Plain};
    }
    TextTable table(std::move(columns));
    for (std::vector<TextTable::Cell>& row : rows)
        table.addRow(row);
    const std::size_t others = stack.kinds.size() - std::min(stack.kinds.size(), mostColumns);
    return table.toString(style, "  ") + (others > 0 ? "  The JSON has " + counted(others, "more kind") + ".\n" : "");
}

void writeGrid(JsonWriter& json, const OverviewReport& report)
{
    const LayerMap& map = report.overview.layers;
    json.key("stacks").beginArray();
    for (std::size_t number = 0; number < map.stacks().size(); ++number) {
        const LayerMap::Stack& stack = map.stacks()[number];
        json.beginObject()
            .field("name", stack.name)
            .arrayField("layers", stack.layers)
            .arrayField("kinds", stack.kinds);
        json.key("cells").beginArray();
        for (const LayerMap::Cell& cell : std::ranges::equal_range(map.cells(), number, {}, &LayerMap::Cell::stack)) {
            const Overview::Figures& figures = report.overview.figures[&cell - map.cells().data()];
            json.beginObject().field("layer", stack.layers[cell.layer]).field("kind", stack.kinds[cell.kind]);
            json.field("path", report.checkpoint.pathOf(figures.weight)).field("tensors", cell.members.size());
            json.field("parameters", figures.parameters);
            for (const Measure measure : allMeasures) {
                if (figures[measure])
                    json.field(nameOf(measure), *figures[measure]);
            }
            if (!figures.finding.empty())
                json.field("finding", figures.finding);
            json.endObject();
        }
        json.endArray().endObject();
    }
    json.endArray();
}

} // namespace

std::string OverviewReport::toText(const TextStyle& style) const
{
    std::string text = style.paint(checkpoint.path()) + ": " + style.paint(overview.headline(), Ink::Strong) + "\n";
    for (const std::string& line : {overview.trainingText(), diagnosis.headline})
        text += line.empty() ? "" : "  " + style.paint(line) + "\n";
    constexpr TextTable::Align right = TextTable::Align::Right;
    for (const auto& [key, title, shares] : shareListsOf(overview)) {
        TextTable table({{std::string(title)}, {"Tensors", right}, {"Elements", right}, {"Size", right}});
        for (const auto& [name, totals] : shares)
            table.addRow(
                {{name}, {groupDigits(totals.tensors)}, {groupDigits(totals.elements)}, {readableSize(totals.bytes)}});
        text += table.isEmpty() ? "" : "\n" + table.toString(style, "  ");
    }
    for (std::size_t number = 0; number < overview.layers.stacks().size(); ++number)
        text += "\n" + (number == 0 ? style.paint(titleOf(measure), Ink::Strong) + "\n" : "") +
                gridText(*this, number, style);
    if (!overview.standouts.empty())
        text += "\n" + style.paint("What stands out", Ink::Strong) + "\n";
    for (const Overview::Standout& standout : overview.standouts)
        text += "  " + style.paint(overview.describe(standout)) + "\n";
    return text;
}

std::string OverviewReport::toJson() const
{
    JsonWriter json;
    json.beginObject()
        .field("schema", reportSchema)
        .field("file", checkpoint.path())
        .field("format", checkpoint.format().id);
    json.field("verdict", nameOf(diagnosis.verdict)).field("summary", diagnosis.headline);
    json.field("parameters", overview.parameters);
    if (!overview.architecture.empty())
        json.field("architecture", overview.architecture);
    const TrainingRecord& run = overview.training;
    if (run.step)
        json.field("step", *run.step);
    for (const auto& [key, number] :
         {std::pair("epoch", run.epoch), {"learning_rate", run.learningRate}, {"loss", run.loss}}) {
        if (number)
            json.field(key, *number);
    }
    for (const auto& [key, title, shares] : shareListsOf(overview)) {
        json.key(key).beginArray();
        for (const auto& [name, totals] : shares) {
            json.beginObject().field("name", name).field("tensors", totals.tensors);
            json.field("elements", totals.elements).field("bytes", totals.bytes).endObject();
        }
        json.endArray();
    }
    writeGrid(json, *this);
    json.key("standouts").beginArray();
    for (const Overview::Standout& standout : overview.standouts) {
        const Overview::Figures& figures = overview.figures[standout.cell];
        json.beginObject().field("path", checkpoint.pathOf(figures.weight)).field("measure", nameOf(standout.measure));
        json.field("value", *figures[standout.measure]).field("usual", standout.usual);
        json.field("message", overview.describe(standout)).endObject();
    }
    return json.endArray().endObject().take();
}

std::string OverviewReport::toHtml() const
{
    std::string html =
        fmt::format("<h1>{}</h1>\n<p>{}</p>\n<p class=\"muted\">{}</p>\n<p>{}</p>\n", escaped(overview.headline()),
                    escaped(checkpoint.path()), escaped(overview.trainingText()), escaped(diagnosis.headline));
    if (!overview.standouts.empty())
        html += "<h2>What stands out</h2>\n";
    for (const Overview::Standout& standout : overview.standouts)
        html += "<p>" + escaped(overview.describe(standout)) + "</p>\n";

    std::vector<double> values(overview.figures.size());
    std::ranges::transform(overview.figures, values.begin(),
                           [this](const Overview::Figures& each) { return each[measure].value_or(0); });
    const Shading shading(values);
    html += layerGridHtml(titleOf(measure), overview.layers, [&](std::size_t cell) {
        const Overview::Figures& figures = overview.figures[cell];
        return HtmlCell{measureText(figures[measure]), shading.shadeOf(values[cell]),
                        figures.severity > Severity::Note};
    });
    for (const auto& [key, title, shares] : shareListsOf(overview)) {
        html += fmt::format("<h2>{}</h2>\n<table>\n<tr><th></th><th>Tensors</th><th>Elements</th><th>Size</th></tr>\n",
                            title);
        for (const auto& [name, totals] : shares)
            html += fmt::format(
                R"(<tr><td>{}</td><td class="figure">{}</td><td class="figure">{}</td><td class="figure">{}</td></tr>)",
                escaped(name), groupDigits(totals.tensors), groupDigits(totals.elements), readableSize(totals.bytes));
        html += "\n</table>\n";
    }
    return htmlPage(checkpoint.path(), html);
}

} // namespace ckpt

#include "model/reports/common/json_writer.h"
#include "model/reports/overview/overview_report.h"

#include <algorithm>

namespace ckpt {

std::string HealthReport::toText(const TextStyle& style) const
{
    HealthLines lines = linesOf(health, checkpoint.conventions().firstIndex);
    if (spectrum)
        std::ranges::move(linesOf(*spectrum), std::back_inserter(lines));
    const Tensor& tensor = checkpoint.tensor(checkpoint.tensorAt(name));
    TextTable table({{checkpoint.pathOf(name)}, {std::string(tensor.dtypeName()) + " " + shapeText(tensor.shape())}});
    for (const auto& [label, text] : lines)
        table.addRow({{label}, {text}});
    return table.isEmpty() ? "There is nothing to say of a vector that is not of floats.\n" : table.toString(style);
}

std::string HealthReport::toJson() const
{
    JsonWriter json;
    json.beginObject()
        .field("schema", reportSchema)
        .field("file", checkpoint.path())
        .field("path", checkpoint.pathOf(name));
    const auto asIndex = [this](std::uint64_t channel) { return channel + checkpoint.conventions().firstIndex; };
    for (const auto& [key, channels] : {std::pair("rows", &health.rows), {"columns", &health.columns}}) {
        if (!*channels)
            continue;
        json.key(key).beginObject().field("count", (*channels)->count).arrayField("dead", (*channels)->dead, asIndex);
        json.arrayField("outliers", (*channels)->outliers, asIndex)
            .field("largest_ratio", (*channels)->largestRatio)
            .endObject();
    }
    json.key("casts").beginArray();
    for (const Health::CastLoss& loss : health.casts) {
        json.beginObject().field("dtype", nameOf(loss.dtype)).field("overflows", loss.overflows);
        json.field("underflows", loss.underflows).field("relative_l2", loss.relativeError).endObject();
    }
    json.endArray();
    if (spectrum) {
        json.arrayField("singular_values", spectrum->values).field("estimated", spectrum->isEstimated());
        json.field("effective_rank", spectrum->effectiveRank).field("stable_rank", spectrum->stableRank);
    }
    return json.endObject().take();
}

} // namespace ckpt

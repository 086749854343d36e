#include "model/analysis/compare/digest.h"
#include "model/analysis/compare/wording.h"
#include "model/reports/common/json_writer.h"
#include "model/reports/comparison/comparison_report.h"

namespace ckpt {
namespace {

void beginReport(JsonWriter& json, std::string_view pathA, std::string_view pathB, bool isIdentical)
{
    json.beginObject().field("schema", reportSchema).field("a", pathA).field("b", pathB);
    json.field("identical", isIdentical);
}

void beginPair(JsonWriter& json, const Comparison& comparison, const NamePair& pair, Change change)
{
    const auto writePath = [&](const char* key, const ComparedFile& file, std::optional<NodeId> node) {
        if (node)
            json.field(key, file.checkpoint->pathOf(*node));
        else
            json.key(key).null();
    };
    json.beginObject();
    writePath("a", comparison.a, pair.a);
    writePath("b", comparison.b, pair.b);
    json.field("change", nameOf(change));
}

void writeFigures(JsonWriter& json, const Comparison& comparison, const TensorPair& pair)
{
    const Difference& difference = *pair.difference;
    json.field("elements_changed", difference.changed).field("max_abs", difference.maxAbs);
    json.field("l2", difference.l2()).field("relative_l2", difference.relativeL2());
    if (const std::optional<double> cosine = difference.cosine())
        json.field("cosine", *cosine);
    else
        json.key("cosine").null();
    if (pair.cost) {
        json.field("snr_db", pair.cost->signalToNoise()).field("worse_than_encoding", pair.cost->isExcessive());
        if (pair.cost->usualError > 0)
            json.field("usual_relative_l2", pair.cost->usualError);
    }
    json.field("elements", difference.elements);
    if (difference.maxAbs > 0)
        json.arrayField("max_abs_index", indexInA(comparison, pair, difference.maxAbsAt));
    json.field("new_non_finite", difference.newNonFinite);
    if (difference.nonFiniteChanged > 0) {
        json.field("non_finite_changed", difference.nonFiniteChanged);
        json.arrayField("non_finite_index", indexInA(comparison, pair, difference.nonFiniteAt));
    }
}

void writeSide(JsonWriter& json, const ComparedFile& file, NodeId name, const Shape& shape, const std::string& suffix)
{
    const Tensor& tensor = file.tensorAt(name);
    json.field("dtype" + suffix, tensor.dtypeName());
    if (tensor.packing)
        json.field("encoding" + suffix, tensor.packing->encoding);
    if (tensor.shapeIsKnown)
        json.arrayField("shape" + suffix, shape);
    json.field("placement" + suffix, file.placementAt(name).toString());
}

void writeExplanations(JsonWriter& json, const TensorPair& pair)
{
    if (pair.rounding)
        json.field(pair.rounding->isOfA ? "b_is_a_cast_to" : "a_is_b_cast_to", nameOf(pair.rounding->dtype));
    if (pair.update)
        json.field("rank", pair.update->rank).field("scale", pair.update->scale);
    if (pair.common) {
        json.key("common").beginObject().field("elements", pair.common->elements);
        json.field("elements_changed", pair.common->changed)
            .field("relative_l2", pair.common->relativeL2())
            .endObject();
    }
}

void writeDigest(JsonWriter& json, const Comparison& comparison)
{
    json.field("summary_by_kind", summaryByKind(comparison)).key("kinds").beginArray();
    for (const auto& [family, change] : changesByFamily(comparison)) {
        json.beginObject().field("kind", nameOf(family)).field("tensors", change.counts.total());
        json.field("different", change.counts.different())
            .field("relative_l2", change.difference.relativeL2())
            .endObject();
    }
    json.endArray().key("layers").beginArray();
    for (const auto& [layer, change] : layersByChange(comparison))
        json.beginObject().field("layer", layer).field("relative_l2", change).endObject();
    json.endArray();
}

void writeTensors(JsonWriter& json, const Comparison& comparison)
{
    json.key("pairs").beginArray();
    for (const TensorPair* pair : comparison.ranked()) {
        beginPair(json, comparison, *pair, pair->change);
        if (pair->difference)
            writeFigures(json, comparison, *pair);
        writeExplanations(json, *pair);
        if (!pair->obstacle.empty())
            json.field("reason", pair->obstacle);
        if (pair->transposed)
            json.field("transposed", true);
        if (pair->a)
            writeSide(json, comparison.a, *pair->a, comparison.shapeInA(*pair), "_a");
        if (pair->b)
            writeSide(json, comparison.b, *pair->b, comparison.shapeInB(*pair), "_b");
        json.endObject();
    }
    json.endArray();
}

void writeDifferingValues(JsonWriter& json, const Comparison& comparison, std::span<const ValuePair> values)
{
    json.beginArray();
    for (const ValuePair& pair : values) {
        if (pair.change == Change::Identical)
            continue;
        beginPair(json, comparison, pair, pair.change);
        if (pair.a)
            json.field("value_a", pair.textA);
        if (pair.b)
            json.field("value_b", pair.textB);
        json.endObject();
    }
    json.endArray();
}

} // namespace

std::string comparisonJson(const Comparison& comparison)
{
    JsonWriter json;
    beginReport(json, comparison.a.checkpoint->path(), comparison.b.checkpoint->path(), comparison.isIdentical());
    json.field("summary", headlineOf(comparison)).key("counts").beginObject();
    const ChangeCounts counts = comparison.tensorCounts();
    for (const Change change : allChanges)
        json.field(nameOf(change), counts[change]);
    json.endObject();
    json.field("atol", comparison.options.tolerance.absolute).field("rtol", comparison.options.tolerance.relative);

    json.key("inferred").beginArray();
    for (const Inference& inference : comparison.inferences) {
        json.beginObject().field("a", inference.inA).field("b", inference.inB);
        if (!inference.method.empty())
            json.field("method", inference.method);
        json.field("matches", inference.matches).endObject();
    }
    json.endArray();
    json.arrayField("warnings", cautionsOf(comparison));

    writeDigest(json, comparison);
    writeTensors(json, comparison);
    writeDifferingValues(json.key("values"), comparison, comparison.values);
    writeDifferingValues(json.key("metadata"), comparison, comparison.metadata);
    return json.endObject().take();
}

std::string failedComparisonJson(std::string_view pathA, std::string_view pathB, std::string_view reason)
{
    JsonWriter json;
    beginReport(json, pathA, pathB, false);
    json.field("error", reason).key("pairs").beginArray().endArray().key("values").beginArray().endArray();
    return json.endObject().take();
}

} // namespace ckpt

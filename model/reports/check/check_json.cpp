#include "model/analysis/roles/state_links.h"
#include "model/analysis/roles/training_record.h"
#include "model/core/totals.h"
#include "model/reports/check/check_report.h"
#include "model/reports/common/remedy_text.h"

namespace ckpt {
namespace {

void writeFigures(JsonWriter& json, const TensorResult& result)
{
    const Summary& summary = *result.summary;
    if (summary.hasFinite()) {
        json.field("min", summary.min()).field("max", summary.max());
        json.field("mean", summary.mean()).field("std", summary.deviation());
    }
    json.field("nan", summary.nan()).field("inf", summary.inf()).field("zeros", summary.zeros());
    if (result.histogram)
        json.arrayField("histogram", result.histogram->counts);
}

void writeTensor(JsonWriter& json, const CheckReport& report, const StateLinks& links, NodeId name)
{
    const Manifest& checkpoint = report.checkpoint;
    const TensorId id = checkpoint.tensorAt(name);
    const Tensor& tensor = checkpoint.tensor(id);
    json.beginObject().field("path", checkpoint.pathOf(name));
    if (name != tensor.mainName)
        json.field("same_as", checkpoint.pathOf(id));
    if (checkpoint.node(name).role == NodeRole::Part) {
        NodeId whole = name;
        while (checkpoint.node(whole).role == NodeRole::Part)
            whole = checkpoint.node(whole).parent;
        json.field("part_of", checkpoint.pathOf(whole));
    }
    json.field("dtype", tensor.dtypeName());
    if (tensor.packing)
        json.field("encoding", tensor.packing->encoding);
    if (const std::optional<double> bits = bitsPerWeight(tensor))
        json.field("bits_per_weight", *bits);
    if (tensor.shapeIsKnown)
        json.arrayField("shape", tensor.shape());
    else
        json.key("shape").null();
    json.field("placement", checkpoint.placementOf(id).toString());
    if (tensor.rankCount > 0)
        json.field("pieces", std::uint64_t{tensor.pieces.size()});
    json.field("status", nameOf(report.results.statusOf(checkpoint, id)));
    if (report.results.summaryOf(id))
        writeFigures(json, *report.results.find(id));
    json.field("role", nameOf(report.diagnosis.roles.of(id)));
    if (const std::optional<NodeId> weight = links.weightOf(name))
        json.field("state_of", checkpoint.pathOf(*weight));
    json.endObject();
}

void writeFinding(JsonWriter& json, const Finding& finding, std::string_view path, bool isFirst)
{
    json.beginObject().field("code", nameOf(finding.code)).field("severity", nameOf(finding.severity()));
    json.field("path", path).field("message", finding.message).field("remedy", finding.remedy);
    if (isFirst && !finding.snippet.empty())
        json.field("snippet", finding.snippet);
    if (isFirst && finding.extent)
        json.field("offset", finding.extent->range.offset);
    json.endObject();
}

void writeRemedies(JsonWriter& json, const CheckReport& report)
{
    if (const Remedy* cure = report.diagnosis.cure())
        json.field("cure", commandFor(*cure, report.checkpoint.path()));
    json.key("actions").beginArray();
    for (const Remedy& remedy : report.diagnosis.remedies) {
        json.beginObject().field("action", nameOf(remedy.action));
        if (remedy.node)
            json.field("path", report.checkpoint.pathOf(*remedy.node));
        if (!remedy.target.empty())
            json.field("target", remedy.target);
        if (const std::string flags = flagsOf(remedy); !flags.empty())
            json.field("flags", flags);
        json.endObject();
    }
    json.endArray();
}

void writeComposition(JsonWriter& json, const CheckReport& report)
{
    json.field("parameters", parameterCount(report.checkpoint, report.diagnosis.roles));
    json.arrayField("files", report.checkpoint.files(), &FileInfo::path);
    if (const std::optional<std::uint64_t> step =
            TrainingRecord::of(report.checkpoint, report.diagnosis.roles, report.results).step)
        json.field("step", *step);
    if (report.diagnosis.weightsLoad && report.diagnosis.canResume)
        json.field("weights_load", *report.diagnosis.weightsLoad).field("can_resume", *report.diagnosis.canResume);
}

void writeDigests(JsonWriter& json, const CheckReport& report)
{
    const std::span<const FileDigest> digests = report.results.digests();
    if (digests.empty())
        return;
    if (digests.front().file == FileId() && report.checkpoint.files().front().path == report.checkpoint.path())
        json.field("sha256", digests.front().sha256);
    json.key("digests").beginArray();
    for (const FileDigest& digest : digests) {
        json.beginObject().field("file", report.checkpoint.fileInfo(digest.file).path);
        json.field("sha256", digest.sha256).field("confirmed", digest.isConfirmed).endObject();
    }
    json.endArray();
}

} // namespace

void writeFindings(JsonWriter& json, const Manifest& checkpoint, std::span<const Finding> findings)
{
    json.key("findings").beginArray();
    for (const Finding& finding : findings) {
        // A device is a fact about the file, and each tensor's row already has its placement.
        if (finding.tensors.empty() || finding.code == FindingCode::DeviceTagged) {
            const NodeId first = finding.tensors.empty() ? rootNode : checkpoint.tensor(finding.tensors[0]).mainName;
            writeFinding(json, finding, checkpoint.pathOf(finding.node.value_or(first)), true);
            continue;
        }
        for (const TensorId id : finding.tensors)
            writeFinding(json, finding, checkpoint.pathOf(id), id == finding.tensors.front());
    }
    json.endArray();
}

std::string CheckReport::toJson() const
{
    JsonWriter json;
    json.beginObject().field("schema", reportSchema).field("file", checkpoint.path());
    json.field("format", checkpoint.format().id).field("verdict", nameOf(diagnosis.verdict));
    json.field("summary", diagnosis.headline);
    writeComposition(json, *this);
    writeRemedies(json, *this);
    writeDigests(json, *this);

    json.arrayField("devices", checkpoint.devices(), &Placement::toString);

    const std::vector<NodeId> nodes = checkpoint.subtree();
    const StateLinks links(checkpoint, diagnosis.roles);
    json.key("tensors").beginArray();
    for (const NodeId id : nodes) {
        if (checkpoint.node(id).kind == NodeKind::Tensor)
            writeTensor(json, *this, links, id);
    }
    json.endArray();

    json.key("values").beginArray();
    for (const NodeId id : nodes) {
        if (checkpoint.node(id).kind != NodeKind::Value)
            continue;
        json.beginObject().field("path", checkpoint.pathOf(id));
        json.field("text", checkpoint.valueAt(id).toString()).endObject();
    }
    json.endArray();

    writeFindings(json, checkpoint, diagnosis.findings);
    return json.endObject().take();
}

} // namespace ckpt

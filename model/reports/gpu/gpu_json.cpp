#include "model/reports/common/json_writer.h"
#include "model/reports/gpu/gpu_report.h"

#include <fmt/core.h>

namespace ckpt {
namespace {

void writeDevice(JsonWriter& json, const gpu::Device& device)
{
    json.beginObject().field("index", device.index).field("name", device.name);
    json.field("compute_capability", device.computeCapability());
    if (device.freeBytes)
        json.field("free_bytes", *device.freeBytes);
    else
        json.field("trouble", device.unavailableReason);
    json.field("total_bytes", device.totalBytes).endObject();
}

void writeFailure(JsonWriter& json, const std::optional<gpu::Failure>& failure)
{
    if (!failure)
        return;
    json.key("error").beginObject().field("code", nameOf(failure->problem));
    json.field("message", failure->message).endObject();
}

void writeNumber(JsonWriter& json, const Value& number)
{
    if (number.kind == Value::Kind::Real)
        json.value(number.real);
    else if (number.dtype == DType::UInt64)
        json.value(static_cast<std::uint64_t>(number.integer));
    else
        json.value(number.integer);
}

void writeTensor(JsonWriter& json, const Manifest& checkpoint, NodeId name, const gpu::TensorCheck& check)
{
    const Tensor& tensor = checkpoint.tensor(checkpoint.tensorAt(name));
    json.beginObject().field("path", checkpoint.pathOf(name));
    if (name != tensor.mainName)
        json.field("same_as", checkpoint.pathOf(tensor.mainName));
    json.field("dtype", tensor.dtypeName()).field("result", nameOf(check.outcome));
    if (!check.reason.empty())
        json.field("reason", check.reason);
    if (const std::optional<gpu::Figures>& figures = check.figures) {
        json.field("checksum", fmt::format("{:016x}", figures->checksum));
        json.field("nan", figures->nan).field("inf", figures->inf);
        if (figures->min) {
            writeNumber(json.key("min"), *figures->min);
            writeNumber(json.key("max"), *figures->max);
        }
    }
    json.endObject();
}

} // namespace

std::string DevicesReport::toJson() const
{
    JsonWriter json;
    json.beginObject().field("schema", reportSchema).key("devices").beginArray();
    for (const gpu::Device& device : machine.devices)
        writeDevice(json, device);
    json.endArray();
    writeFailure(json, machine.failure);
    return json.endObject().take();
}

std::string VerifyReport::toJson() const
{
    JsonWriter json;
    json.beginObject().field("schema", reportSchema).field("file", checkpoint.path());
    json.field("device", Placement::cuda(device).toString());
    json.field("result", nameOf(verification.outcome())).field("summary", verification.headline());
    writeFailure(json, verification.failure);
    if (verification.device)
        writeDevice(json.key("gpu"), *verification.device);

    json.field("bytes_to_load", verification.bytesToLoad);
    if (const std::optional<bool> fits = verification.fits())
        json.field("fits", *fits);
    if (const gpu::Transfer& transfer = verification.transfer; transfer.bytes > 0) {
        json.field("bytes_uploaded", transfer.bytes).field("upload_bytes_per_second", transfer.uploadRate());
        json.field("overall_bytes_per_second", transfer.overallRate());
    }
    if (verification.mismatch)
        json.arrayField("missing_devices", verification.mismatch->missing, &Placement::toString);

    json.key("tensors").beginArray();
    for (const NodeId id : checkpoint.subtree()) {
        if (checkpoint.node(id).kind != NodeKind::Tensor)
            continue;
        if (const gpu::TensorCheck* check = verification.find(checkpoint.tensorAt(id)))
            writeTensor(json, checkpoint, id, *check);
    }
    return json.endArray().endObject().take();
}

} // namespace ckpt

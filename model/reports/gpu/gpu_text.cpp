#include "model/core/text.h"
#include "model/core/totals.h"
#include "model/reports/gpu/gpu_report.h"

namespace ckpt {
namespace {

using enum TextTable::Align;

TextTable::Cell cellOf(gpu::Outcome outcome)
{
    switch (outcome) {
    case gpu::Outcome::Passed: return {"passed", Ink::Good};
    case gpu::Outcome::Failed: return {"failed", Ink::Bad};
    case gpu::Outcome::NotChecked: break;
    }
    return {"not checked", Ink::Warning};
}

std::string tensorTable(const VerifyReport& report, const TextStyle& style)
{
    TextTable table({{"Tensor"}, {"Type"}, {"Size", Right}, {"Result"}, {""}});
    for (const TensorId id : report.checkpoint.tensorIds()) {
        const Tensor& tensor = report.checkpoint.tensor(id);
        if (const gpu::TensorCheck* check = report.verification.find(id)) {
            table.addRow({{report.checkpoint.pathOf(id)},
                          {std::string(tensor.dtypeName())},
                          {readableSize(storedBytes(tensor))},
                          cellOf(check->outcome),
                          {check->reason}});
        }
    }
    return table.toString(style, "  ");
}

} // namespace

std::string DevicesReport::toText(const TextStyle& style) const
{
    if (machine.failure)
        return "No GPU is available. " + style.paint(machine.failure->message) + "\n";
    TextTable table({{"Device"}, {"Name"}, {"Compute"}, {"Free", Right}, {"Total", Right}, {""}});
    for (const gpu::Device& each : machine.devices) {
        table.addRow({{Placement::cuda(each.index).toString(), Ink::Strong},
                      {each.name},
                      {each.computeCapability()},
                      {each.freeBytes ? readableSize(*each.freeBytes) : "?"},
                      {readableSize(each.totalBytes)},
                      {each.unavailableReason, Ink::Warning}});
    }
    return table.toString(style);
}

std::string VerifyReport::toText(const TextStyle& style) const
{
    if (!verification.device)
        return {};
    std::string text = verification.tensors.empty() ? "" : tensorTable(*this, style) + "\n";
    const TextTable::Cell outcome = cellOf(verification.outcome());
    text += style.paint(checkpoint.path(), Ink::Strong) + ": " + style.paint(outcome.text, outcome.ink) + "\n";
    for (const std::string& line : {verification.failure ? "" : verification.headline(), verification.details()}) {
        if (!line.empty())
            text += "  " + style.paint(line) + "\n";
    }
    return text;
}

} // namespace ckpt

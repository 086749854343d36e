#include "model/export/casting.h"

#include "model/analysis/roles/roles.h"
#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

/// The least magnitude that rounds to infinity.
double overflowOf(DType dtype)
{
    if (dtype == DType::Float16)
        return 65520;
    return dtype == DType::BFloat16 ? 0x1.FFp127 : 0x1.FFFFFFp127;
}

void requireNoOverflow(const Checkpoint& source, const ScanResults& results, const Edits& edits)
{
    for (const auto& [id, dtype] : edits.casts) {
        const bool isFilled = edits.fills.contains(id);
        const Summary* known = isFilled ? nullptr : results.summaryOf(id);
        const Summary summary = known ? *known : summarize(isFilled ? edits.fills.at(id) : TensorReader(source, id));
        const double largest = std::max(std::abs(summary.min()), std::abs(summary.max()));
        if (largest >= overflowOf(dtype))
            throw Refusal(
                fmt::format("{} reaches {:.4g}, which would become infinite in {}. Choose a dtype with more range.",
                            printable(source.pathOf(id)), largest, nameOf(dtype)));
    }
}

} // namespace

bool staysPacked(const Tensor& tensor, const ExportRequest& request, const Format& target, Route route)
{
    return tensor.packing && !request.dtype &&
           (route == Route::Edit || (target.writesPackedArrays && tensor.packing->hasNamedArrays()));
}

void decideCasts(const Checkpoint& source, const ScanResults& results, std::span<const TensorId> tensors,
                 const ExportRequest& request, const Format& target, Route route, Decisions& decisions,
                 ExportPreview& preview)
{
    const Roles roles = request.dtype ? Roles(source) : Roles();
    const DType dtype = request.dtype.value_or(DType::Float32);
    std::uint64_t kept = 0;
    Totals unpacked;
    for (const TensorId id : tensors) {
        const auto given = decisions.donorTensors.find(id);
        const Tensor& tensor =
            given == decisions.donorTensors.end() ? source.tensor(id) : decisions.donor->tensor(given->second);
        const bool hasValues = decisions.edits.fills.contains(id) || results.statusOf(source, id) == TensorStatus::Ok;
        if (decisions.edits.drops.contains(id))
            continue;
        if (staysPacked(tensor, request, target, route)) {
            ++kept;
        } else if (hasValues && tensor.packing) {
            decisions.edits.casts[id] = dtype;
            unpacked.add(tensor);
        } else if (hasValues && request.dtype && kindOf(tensor.dtype()) == DTypeKind::Float &&
                   tensor.dtype() != dtype && !tensor.sparsity && isWeight(roles.of(id)) &&
                   (route == Route::Rebuild || target.castsInEdit(source, id))) {
            decisions.edits.casts[id] = dtype;
        }
    }
    if (request.dtype)
        requireNoOverflow(source, results, decisions.edits);

    if (kept > 0)
        preview.notes.push_back(fmt::format("Kept packed, bit for bit: {}.", counted(kept, "quantized weight")));
    if (unpacked.tensors > 0)
        preview.notes.push_back(
            fmt::format("Unpacked to {}: {}, from {} to {}. That does not undo what quantizing lost.", nameOf(dtype),
                        counted(unpacked.tensors, "quantized weight"), readableSize(unpacked.bytes),
                        readableSize(unpacked.elements * sizeOf(dtype))));
    if (const std::uint64_t others = decisions.edits.casts.size() - unpacked.tensors; others > 0)
        preview.notes.push_back(
            fmt::format("Cast to {}: {}.", nameOf(dtype), counted(others, "floating-point weight")));
    else if (request.dtype && unpacked.tensors == 0)
        preview.notes.push_back(
            fmt::format("No weight is cast: none that may become {} is in another dtype.", nameOf(dtype)));
}

} // namespace ckpt

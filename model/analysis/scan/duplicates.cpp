#include "model/analysis/scan/duplicates.h"

#include "model/io/error.h"
#include "model/values/element.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

/// The most by which rounding to the dtype, in either direction, changes a number of this magnitude.
double roundingOf(DType dtype, double magnitude)
{
    switch (dtype) {
    case DType::Float64: return 0;
    case DType::Float32: return std::max(magnitude * 0x1p-23, 0x1p-126);
    case DType::BFloat16: return std::max(magnitude * 0x1p-7, 0x1p-126);
    case DType::Float16: return std::max(magnitude * 0x1p-10, 0x1p-24);
    default: return kindOf(dtype) == DTypeKind::Float ? std::max(magnitude * 0x1p-2, 0x1p-9) : 0;
    }
}

bool agreeButForRounding(DType leftType, ByteSpan leftBytes, DType rightType, ByteSpan rightBytes)
{
    std::vector<double> left(leftBytes.size() / sizeOf(leftType));
    std::vector<double> right(left.size());
    decodeElements(leftType, leftBytes, left);
    decodeElements(rightType, rightBytes, right);
    const DType coarser = sizeOf(leftType) < sizeOf(rightType) || rightType == DType::Float16 ? leftType : rightType;
    const DType other = coarser == leftType ? rightType : leftType;
    return std::ranges::equal(left, right, [&](double a, double b) {
        const double magnitude = std::min(std::abs(a), std::abs(b));
        return a == b || std::abs(a - b) <= roundingOf(coarser, magnitude) ||
               std::abs(a - b) <= roundingOf(other, magnitude) || (std::isnan(a) && std::isnan(b));
    });
}

bool agree(const Duplicate::Elements& a, const Duplicate::Elements& b, const std::stop_token& stop)
{
    constexpr std::uint64_t blockElements = 32 * kibibyte;
    const std::uint64_t count = a.bytes->size() / sizeOf(a.dtype);
    for (std::uint64_t first = 0; first < count; first += blockElements) {
        throwIfCancelled(stop);
        const auto blockOf = [&](const Duplicate::Elements& each) {
            return each.bytes->read(
                {first * sizeOf(each.dtype), std::min(blockElements, count - first) * sizeOf(each.dtype)});
        };
        const Bytes left = blockOf(a);
        const Bytes right = blockOf(b);
        if (a.dtype == b.dtype ? asText(left) != asText(right) : !agreeButForRounding(a.dtype, left, b.dtype, right))
            return false;
    }
    return true;
}

} // namespace

std::vector<Finding> compareDuplicates(const Checkpoint& checkpoint, std::span<const SharedTensorResult> tensors,
                                       const Execution& execution)
{
    struct Comparison {
        const Duplicate* duplicate;
        bool agrees = false;
    };
    std::vector<Comparison> comparisons;
    for (const SharedTensorResult& result : tensors) {
        for (const Duplicate& each :
             std::ranges::equal_range(checkpoint.duplicates(), result->id, {}, &Duplicate::tensor)) {
            if (!result->fault)
                comparisons.push_back({&each});
        }
    }
    parallelFor(comparisons.size(), execution, [&](std::size_t i) {
        const Duplicate& each = *comparisons[i].duplicate;
        ignoreDamage([&] { comparisons[i].agrees = agree(each.original, each.copy, execution.stop); });
    });

    // The first copy that differs speaks for a tensor, or one rank that is out of line would be reported once for
    // every other.
    std::vector<Finding> findings;
    for (const auto& [duplicate, agrees] : comparisons) {
        if (agrees || (!findings.empty() && findings.back().tensors.front() == duplicate->tensor))
            continue;
        findings.push_back(*duplicate->ifDifferent);
        findings.back().tensors = {duplicate->tensor};
    }
    return findings;
}

} // namespace ckpt

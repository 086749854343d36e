#include "model/analysis/scan/peaks.h"
#include "model/analysis/scan/rules/rules.h"
#include "model/core/words.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

namespace ckpt::rules {
namespace {

/// How large values must be, by themselves and against the largest of the rest. A ratio alone proves nothing: dead
/// channels decay to almost zero beside a few ordinary ones.
struct Threshold {
    double magnitude;
    double ratio;
};

/// The top bit of an exponent multiplies a weight by 2^128, or by 2^16 in float16, and the next by 2^64.
constexpr Threshold forParameters = {Peaks::floor, 1e4};
constexpr Threshold forFloat16 = {Peaks::floor, 1e3};

/// The variance of one raw feature, or a bias in the units of its target, can be nearly anything.
constexpr Threshold forAnyWeight = {1e19, 1e9};

constexpr std::uint64_t fewestPeers = 256;
constexpr std::uint64_t fewestElements = 4;

/// What people write to rule something out: -1e4, -1e9, or the lowest number that a dtype has.
bool isMaskValue(double number, DType dtype)
{
    const auto isNear = [&](double magnitude) { return std::abs(number + magnitude) <= magnitude / 128; };
    return number < 0 &&
           (isNear(std::pow(10, std::round(std::log10(-number)))) || isNear(std::numeric_limits<float>::max()) ||
            isNear(std::numeric_limits<double>::max()) || (dtype == DType::Float16 && isNear(65504)));
}

Threshold thresholdFor(const Tensor& tensor, Role role)
{
    if (tensor.elementCount() < fewestPeers)
        return forAnyWeight;
    if (tensor.dtype() == DType::Float16 && (role == Role::Parameter || isMatrix(tensor.shape())))
        return forFloat16;
    return role == Role::Parameter ? forParameters : forAnyWeight;
}

} // namespace

std::optional<Finding> judgeOutliers(const Evidence& evidence, TensorId id)
{
    const Tensor& tensor = evidence.checkpoint.tensor(id);
    const std::vector<double>& peaks = evidence.results.find(id)->peaks;
    const Role role = evidence.roles.of(id);
    if (peaks.empty() || !isWeight(role) || (role != Role::Parameter && tensor.elementCount() < fewestElements))
        return std::nullopt;

    // Masks go by many names, "bias" among them, but never by that of a matrix of weights.
    const std::string path = evidence.checkpoint.pathOf(id);
    const bool mayBeMask = role != Role::Parameter || !isMatrix(tensor.shape()) || mentions(ownNameIn(path), {"bias"});
    if (mayBeMask && isMaskValue(peaks.front(), tensor.dtype()))
        return std::nullopt;

    const Threshold threshold = thresholdFor(tensor, role);
    for (std::size_t count = 1; count < peaks.size() && std::abs(peaks[count - 1]) >= threshold.magnitude; ++count) {
        const double rest = std::abs(peaks[count]);
        if (rest == 0 || std::abs(peaks[count - 1]) < threshold.ratio * rest)
            continue;
        const std::string subject = count == 1 ? "One value is" : fmt::format("{} values reach", count);
        return Finding{.code = FindingCode::Outlier,
                       .message = fmt::format("{} {:.3g}, and no other is beyond ±{:.3g}, as after a flipped bit.",
                                              subject, peaks.front(), rest)};
    }
    if (role != Role::Parameter || std::abs(peaks.front()) < forAnyWeight.magnitude)
        return std::nullopt;
    return Finding{.code = FindingCode::Outlier,
                   .message = fmt::format("Values reach {:.3g}, which no trained weight does.", peaks.front())};
}

} // namespace ckpt::rules

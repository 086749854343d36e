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

/// Looser, because a huge bias can rule out a token, and a matrix that is not named as a weight can hold data.
constexpr Threshold forBiasesAndMatrices = {1e10, 1e9};

/// The loosest, because a buffer can hold the variance of a raw feature, which can be nearly anything.
constexpr Threshold forAnyWeight = {1e19, 1e9};

constexpr std::uint64_t fewestPeers = 256;
constexpr std::uint64_t fewestElements = 4;

/// Whether the largest values were written on purpose, to rule something out or to stand for no bound.
bool areSentinels(std::span<const double> peaks, DType dtype, std::string_view path)
{
    const double magnitude = std::abs(peaks[0]);
    const auto isNear = [&](double round) { return std::abs(magnitude - round) <= round / 128; };
    if (isNear(std::numeric_limits<float>::max()) || isNear(std::numeric_limits<double>::max()) ||
        (dtype == DType::Float16 && isNear(65504)) || mentions(ownNameIn(path), {"mask", "masked", "masks"}))
        return true;

    // One flipped exponent in a hundred lands near a power of ten, above 1e20. A value that large must also repeat.
    const bool isPowerOfTen = isNear(std::pow(10, std::round(std::log10(magnitude))));
    const bool isRepeated = peaks[1] == peaks[0];
    return magnitude > 1e20 ? isPowerOfTen && isRepeated : isRepeated || (isPowerOfTen && peaks[0] < 0);
}

Threshold thresholdFor(const Tensor& tensor, Role role, bool isBias)
{
    if (role != Role::Parameter && !isMatrix(tensor.shape()))
        return forAnyWeight;
    if (tensor.elementCount() < fewestPeers)
        return forBiasesAndMatrices;
    if (tensor.dtype() == DType::Float16 || tensor.packing) // Scales are mostly float16.
        return forFloat16;
    return role == Role::Parameter && !isBias ? forParameters : forBiasesAndMatrices;
}

} // namespace

std::optional<Finding> judgeOutliers(const Evidence& evidence, TensorId id)
{
    const Tensor& tensor = evidence.checkpoint.tensor(id);
    const std::vector<double>& peaks = evidence.results.find(id)->peaks;
    const Role role = evidence.roles.of(id);
    if (peaks.empty() || !isWeight(role) || (role != Role::Parameter && tensor.elementCount() < fewestElements))
        return std::nullopt;

    // Masks go by many names, "bias" among them. The only other parameters that hold any are a CRF's transitions.
    const std::string path = evidence.checkpoint.pathOf(id);
    const bool isBias = mentions(ownNameIn(path), {"bias"});
    const bool mayBeMask =
        role != Role::Parameter || isBias || mentions(path, {"crf", "trans", "transitions", "criterion"});
    if (mayBeMask && areSentinels(peaks, tensor.dtype(), path))
        return std::nullopt;

    const Threshold threshold = thresholdFor(tensor, role, isBias);
    for (std::size_t count = 1; count < peaks.size() && std::abs(peaks[count - 1]) >= threshold.magnitude; ++count) {
        const double rest = std::abs(peaks[count]);
        if (rest == 0 || std::abs(peaks[count - 1]) < threshold.ratio * rest)
            continue;
        std::string subject = count == 1 ? "One value is" : fmt::format("{} values reach", count);
        if (tensor.packing)
            subject = "A block of values reaches";
        return Finding{.code = FindingCode::Outlier,
                       .message = fmt::format("{} {:.3g}, and no other is beyond ±{:.3g}, as after a flipped bit.",
                                              subject, peaks.front(), rest)};
    }
    if ((role != Role::Parameter && !isMatrix(tensor.shape())) || std::abs(peaks.front()) < forAnyWeight.magnitude)
        return std::nullopt;
    return Finding{.code = FindingCode::Outlier,
                   .message = fmt::format("Values reach {:.3g}, which no trained weight does.", peaks.front())};
}

} // namespace ckpt::rules

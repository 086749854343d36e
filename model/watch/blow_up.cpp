#include "model/watch/blow_up.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace ckpt::watch {
namespace {

constexpr double leastGrowth = 100;
constexpr double leastGrowthOverRun = 1e4;

/// A layer that starts at zero grows by any factor, so the size that it reaches must be unusual too.
constexpr double leastRmsOfMost = 1;
constexpr double leastRmsOfOne = 10;

struct Jump {
    TensorId tensor;
    double before;
    double after;
};

double rmsOf(const TensorFigures& figures)
{
    return std::hypot(figures.mean, figures.deviation);
}

bool isWeightMatrix(const TensorFigures& figures)
{
    return figures.isMatrix && isWeight(figures.role);
}

/// The matrices that grew so many times, if that is half of them, or else the parameters that also became very large.
std::vector<Jump> jumpsBetween(const Save& earlier, const Save& later, double growth)
{
    // A bias or a running statistic grows with the scale of the data, so vectors count only where there is no matrix.
    const bool hasMatrix = std::ranges::any_of(later.figures, isWeightMatrix);
    const auto isCompared = [&](const TensorFigures& figures) {
        return figures.count > 1 && (hasMatrix ? isWeightMatrix(figures) : figures.role == Role::Parameter);
    };
    std::unordered_map<std::string_view, const TensorFigures*> known;
    for (std::size_t i = 0; i < earlier.figures.size(); ++i)
        known.emplace((*earlier.names)[i], &earlier.figures[i]);

    std::size_t compared = 0;
    std::vector<Jump> jumps;
    std::vector<Jump> farJumps;
    for (std::size_t i = 0; i < later.figures.size(); ++i) {
        const TensorFigures& figures = later.figures[i];
        const auto before = known.find((*later.names)[i]);
        if (!isCompared(figures) || before == known.end() || !isCompared(*before->second))
            continue;
        ++compared;
        const Jump jump = {figures.tensor, rmsOf(*before->second), rmsOf(figures)};
        if (jump.before == 0 || jump.after < std::max(growth * jump.before, leastRmsOfMost))
            continue;
        jumps.push_back(jump);
        if (figures.role == Role::Parameter && jump.after >= leastRmsOfOne)
            farJumps.push_back(jump);
    }
    return jumps.size() > 1 && 2 * jumps.size() >= compared ? jumps : farJumps;
}

} // namespace

std::optional<Finding> blowUpOf(const Save& save, const HealthyNeighbours& neighbours)
{
    SharedSave earlier = neighbours.previous;
    if (!earlier)
        return std::nullopt;
    std::vector<Jump> jumps = jumpsBetween(*earlier, save, leastGrowth);
    if (jumps.empty()) {
        earlier = neighbours.first;
        jumps = jumpsBetween(*earlier, save, leastGrowthOverRun);
    }
    if (jumps.empty())
        return std::nullopt;

    const Jump worst = std::ranges::max(jumps, {}, [](const Jump& jump) { return jump.after / jump.before; });
    Finding finding = {
        .code = FindingCode::BlownUp,
        .message = fmt::format("The weights have blown up since {}: the RMS of {} grew up to {:.3g} times, from {:.3g} "
                               "to {:.3g}.",
                               printable(earlier->candidate.name), counted(jumps.size(), "tensor"),
                               worst.after / worst.before, worst.before, worst.after)};
    for (const Jump& jump : jumps)
        finding.tensors.push_back(jump.tensor);
    return finding;
}

} // namespace ckpt::watch

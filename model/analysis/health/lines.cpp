#include "model/analysis/health/health.h"
#include "model/core/text.h"

#include <fmt/core.h>

namespace ckpt {
namespace {

std::string channelsText(std::span<const std::uint64_t> channels, std::uint64_t of, std::uint64_t firstIndex)
{
    constexpr std::size_t mostNamed = 6;
    if (channels.empty())
        return "None of " + groupDigits(of);
    std::vector<std::string> numbers(channels.size());
    for (std::size_t i = 0; i < std::min(channels.size(), mostNamed); ++i)
        numbers[i] = std::to_string(channels[i] + firstIndex);
    return fmt::format("{} of {}: {}", groupDigits(channels.size()), groupDigits(of), listInWords(numbers, mostNamed));
}

std::string lossText(const Health::CastLoss& loss)
{
    std::vector<std::string> parts;
    if (loss.overflows > 0)
        parts.push_back(counted(loss.overflows, "value") + " would overflow");
    if (loss.underflows > 0)
        parts.push_back(counted(loss.underflows, "value") + " would become 0");
    if (loss.relativeError > 0)
        parts.push_back(fmt::format("the relative error would be {:.2g}", loss.relativeError));
    return parts.empty() ? "Nothing would be lost" : capitalised(listInWords(parts));
}

} // namespace

HealthLines linesOf(const Health& health, std::uint64_t firstIndex)
{
    HealthLines lines;
    for (const auto& [noun, channels] : {std::pair("rows", &health.rows), {"columns", &health.columns}}) {
        if (!*channels)
            continue;
        const Health::Channels& each = **channels;
        lines.emplace_back(fmt::format("Dead {}", noun), channelsText(each.dead, each.count, firstIndex));
        lines.emplace_back(fmt::format("Outlier {}", noun),
                           fmt::format("{}. The largest is {:.3g} times the median.",
                                       channelsText(each.outliers, each.count, firstIndex), each.largestRatio));
    }
    for (const Health::CastLoss& loss : health.casts)
        lines.emplace_back(fmt::format("As {}", nameOf(loss.dtype)), lossText(loss));
    return lines;
}

HealthLines linesOf(const Spectrum& spectrum)
{
    const std::string about = spectrum.isEstimated() ? "About " : "";
    const std::string values =
        spectrum.isEstimated() ? fmt::format("Estimated, and only the first {}: from {:.3g} to {:.3g}",
                                             spectrum.values.size(), spectrum.values.front(), spectrum.values.back())
                               : fmt::format("From {:.4g} to {:.4g}", spectrum.values.front(), spectrum.values.back());
    return {{"Singular values", values},
            {"Effective rank",
             fmt::format("{}{:.1f} of {}", about, spectrum.effectiveRank, groupDigits(spectrum.fullRank))},
            {"Stable rank", fmt::format("{}{:.1f}", about, spectrum.stableRank)}};
}

} // namespace ckpt

#include "model/analysis/compare/quantization_cost.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <cmath>

namespace ckpt {
namespace {

std::optional<QuantizationCost> costOf(const Tensor& a, const Tensor& b, const Difference& difference)
{
    const auto usualErrorOf = [](const Tensor& tensor) { return tensor.packing ? tensor.packing->usualError : 0; };
    const bool isAExact = !a.packing || (b.packing && usualErrorOf(a) < usualErrorOf(b));
    const long double signal = isAExact ? difference.squaresA : difference.squaresB;
    if ((!a.packing && !b.packing) || a.dtypeName() == b.dtypeName() || difference.squaredGaps == 0 || signal == 0)
        return std::nullopt;
    const bool isUnforeseeable = (a.packing && usualErrorOf(a) == 0) || (b.packing && usualErrorOf(b) == 0);
    return QuantizationCost{static_cast<double>(std::sqrt(difference.squaredGaps / signal)),
                            isUnforeseeable ? 0 : std::hypot(usualErrorOf(a), usualErrorOf(b))};
}

} // namespace

void judgeQuantization(Comparison& comparison)
{
    for (TensorPair& pair : comparison.tensors) {
        if (pair.change == Change::Changed && !pair.update)
            pair.cost = costOf(comparison.a.tensorAt(*pair.a), comparison.b.tensorAt(*pair.b), *pair.difference);
    }

    std::vector<std::string> excessive;
    std::size_t judged = 0;
    std::size_t unjudged = 0;
    for (const TensorPair* pair : comparison.ranked()) {
        if (!pair->cost)
            continue;
        ++(pair->cost->usualError > 0 ? judged : unjudged);
        if (pair->cost->isExcessive())
            excessive.push_back(printable(pair->name));
    }
    if (!excessive.empty()) {
        comparison.warnings.push_back(fmt::format(
            "Far worse than the encoding explains: {}.{}", listInWords(excessive, 3),
            2 * excessive.size() > judged ? " That is most of them, so it may have been made from another model."
                                          : ""));
    }
    if (unjudged > 0)
        comparison.warnings.emplace_back("AWQ rescales the channels of weights and norms before it rounds, so these "
                                         "errors say little about the model's quality.");
}

} // namespace ckpt

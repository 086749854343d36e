#include "model/analysis/health/health.h"

#include "model/analysis/roles/roles.h"
#include "model/analysis/statistics/blocks.h"
#include "model/io/error.h"

#include <algorithm>
#include <cmath>

namespace ckpt {
namespace {

/// Their sums take sixteen bytes each, since the squares of float64 need a wider exponent.
constexpr std::uint64_t mostChannels = 4'000'000;

struct NarrowFloat {
    DType dtype;
    int mantissaBits;
    int leastExponent;
    double largest;
};

constexpr auto narrowFloats = std::to_array<NarrowFloat>({{DType::BFloat16, 7, -126, 0x1.FEp127},
                                                          {DType::Float16, 10, -14, 65504},
                                                          {DType::Float8E4M3Fn, 3, -6, 448},
                                                          {DType::Float8E5M2, 2, -14, 57344}});

class CastTrial {
public:
    explicit CastTrial(const NarrowFloat& type) : m_type(type), m_loss{type.dtype} {}

    void add(std::span<const double> numbers)
    {
        const double leastPower = std::ldexp(1, m_type.leastExponent);
        const double shift = std::ldexp(1, 52 - m_type.mantissaBits);
        for (const double number : numbers) {
            // Beside a number whose last bit is the narrow type's step, the processor rounds as the cast would.
            const double magnitude = std::abs(number);
            const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) >> 52 << 52);
            const double large = std::max(power, leastPower) * shift;
            const double rounded = (magnitude + large) - large;
            const bool fits = rounded <= m_type.largest;
            m_loss.overflows += fits ? 0 : 1;
            m_loss.underflows += rounded == 0 && magnitude > 0 ? 1 : 0;
            m_squaredErrors += fits ? square(rounded - magnitude) : 0;
            m_squares += fits ? square(magnitude) : 0;
        }
    }

    Health::CastLoss loss() const
    {
        Health::CastLoss loss = m_loss;
        loss.relativeError = m_squares > 0 ? static_cast<double>(std::sqrt(m_squaredErrors / m_squares)) : 0;
        return loss;
    }

private:
    static long double square(long double number) { return number * number; }

    NarrowFloat m_type;
    Health::CastLoss m_loss;
    long double m_squaredErrors = 0;
    long double m_squares = 0;
};

Health::Channels judgeChannels(const std::vector<long double>& squares)
{
    std::vector<long double> living;
    std::ranges::copy_if(squares, std::back_inserter(living), [](long double sum) { return sum > 0; });
    std::ranges::sort(living);
    const long double median = living.empty() ? 1 : living[(living.size() - 1) / 2];
    Health::Channels channels = {.count = squares.size()};
    for (std::uint64_t channel = 0; channel < squares.size(); ++channel) {
        const auto ratio = static_cast<double>(std::sqrt(squares[channel] / median));
        channels.largestRatio = std::max(channels.largestRatio, ratio);
        if (ratio < Health::Channels::deadBelow)
            channels.dead.push_back(channel);
        else if (ratio > Health::Channels::outlierAbove)
            channels.outliers.push_back(channel);
    }
    std::ranges::stable_sort(channels.outliers, std::greater(),
                             [&](std::uint64_t channel) { return squares[channel]; });
    return channels;
}

} // namespace

Health healthOf(const TensorReader& tensor, const Execution& execution)
{
    if (kindOf(tensor.dtype()) == DTypeKind::Complex)
        throw Error(ErrorKind::Refused, "This is only for real numbers.");
    tensor.requireWalkable();
    const std::uint64_t count = tensor.elementCount();
    const std::uint64_t rows = isMatrix(tensor.shape()) && count > 0 ? tensor.shape().front() : 1;
    const bool hasChannels = rows > 1 && rows + count / rows <= mostChannels;
    std::vector<long double> ofRows(hasChannels ? rows : 0);
    std::vector<long double> ofColumns(hasChannels ? count / rows : 0);
    std::vector<CastTrial> trials;
    for (const NarrowFloat& type : narrowFloats) {
        if (kindOf(tensor.dtype()) == DTypeKind::Float && type.dtype != tensor.dtype() &&
            sizeOf(type.dtype) <= sizeOf(tensor.dtype()))
            trials.emplace_back(type);
    }

    const std::uint64_t step = tensor.asBytes()->preferredReadSize() / sizeof(float);
    std::vector<double> numbers;
    for (std::uint64_t first = 0, row = 0, column = 0; first < count; first += step) {
        throwIfCancelled(execution.stop);
        numbers.resize(std::min(step, count - first));
        tensor.readNumbers(first, numbers);
        std::ranges::replace_if(numbers, [](double number) { return !std::isfinite(number); }, 0);
        for (CastTrial& trial : trials)
            trial.add(numbers);
        for (const long double number : hasChannels ? numbers : std::span<const double>()) {
            ofRows[row] += number * number;
            ofColumns[column] += number * number;
            if (++column == ofColumns.size()) {
                column = 0;
                ++row;
            }
        }
    }

    Health health = hasChannels ? Health{judgeChannels(ofRows), judgeChannels(ofColumns)} : Health();
    std::ranges::transform(trials, std::back_inserter(health.casts), &CastTrial::loss);
    return health;
}

} // namespace ckpt

#pragma once

#include "model/analysis/statistics/parallel.h"
#include "model/core/dtype.h"

#include <optional>
#include <string>
#include <vector>

namespace ckpt {

class TensorReader;

/// What a tensor's figures do not show. As a matrix, its first axis is the rows, and all the others are the columns.
struct Health {
    /// The rows, or the columns. Each is judged by its RMS, against the median of those that are not all zero.
    struct Channels {
        static constexpr double deadBelow = 1e-3;
        static constexpr double outlierAbove = 6;

        std::uint64_t count = 0;
        std::vector<std::uint64_t> dead{};
        std::vector<std::uint64_t> outliers{}; ///< The largest first.
        double largestRatio = 0;
    };

    /// Of a plain cast, with no scale.
    struct CastLoss {
        DType dtype{};
        std::uint64_t overflows = 0;
        std::uint64_t underflows = 0; ///< Values that become zero.
        double relativeError = 0;     ///< L2, over the values that do not overflow.
    };

    std::optional<Channels> rows{}; ///< Empty for a vector.
    std::optional<Channels> columns{};
    std::vector<CastLoss> casts{}; ///< To the narrower float types, for a tensor of floats.
};

/// NaN and Inf count as 0. Throws `ErrorKind::Refused` for complex numbers.
Health healthOf(const TensorReader& tensor, const Execution& execution = {});

struct Spectrum {
    std::vector<double> values{}; ///< The largest first.
    std::uint64_t fullRank = 0;   ///< How many there are in all. With fewer `values`, those are estimates.

    /// The exponential of the entropy of the singular values, taken as shares of their sum (Roy and Vetterli).
    double effectiveRank = 0;
    double stableRank = 0; ///< The sum of their squares, over the largest square.

    bool isEstimated() const { return values.size() < fullRank; }
};

/// Of the same matrix. Throws `ErrorKind::Refused` for a vector, and for NaN or Inf.
Spectrum spectrumOf(const TensorReader& tensor, const Execution& execution = {});

/// Labels and sentences, for the window and the terminal. Indices count from `firstIndex`.
using HealthLines = std::vector<std::pair<std::string, std::string>>;

HealthLines linesOf(const Health& health, std::uint64_t firstIndex);
HealthLines linesOf(const Spectrum& spectrum);

} // namespace ckpt

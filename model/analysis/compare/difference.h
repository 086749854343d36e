#pragma once

#include <cstdint>
#include <optional>

namespace ckpt {

/// An element has changed if |b - a| > absolute + relative * |a|. Between two integer tensors, any gap is a change.
struct Tolerance {
    double absolute = 0;
    double relative = 0;

    bool operator==(const Tolerance&) const = default;
};

/// How a tensor B differs from a tensor A of the same shape.
///
/// NaN equals NaN. The distances cover the elements that are finite on both sides, within the tolerance or not.
struct Difference {
    std::uint64_t elements = 0;
    std::uint64_t changed = 0;
    std::uint64_t nonFiniteChanged = 0; ///< Changed, with a NaN or an Inf on either side.
    std::uint64_t newNonFinite = 0;     ///< Of those, the ones that are finite in A.

    double maxAbs = 0;
    std::uint64_t maxAbsAt = 0;    ///< A position in row-major order, if `maxAbs` is above zero.
    std::uint64_t nonFiniteAt = 0; ///< That of one of the `nonFiniteChanged`, if there are any.

    // The wider exponent lets the squares of float64's extremes add up without overflow.
    long double squaresA = 0;
    long double squaresB = 0;
    long double squaredGaps = 0;
    long double products = 0;

    double changedShare() const { return static_cast<double>(changed) / static_cast<double>(elements); }
    double l2() const;
    double relativeL2() const;            ///< Over the norm of A. Infinite where only A is all zeros.
    std::optional<double> cosine() const; ///< Empty where a side is all zeros.

    /// The element to look at first: one that became or stopped being NaN or Inf, or else the largest difference.
    std::optional<std::uint64_t> worstPosition() const;

    /// Also adds up the tensors of a layer, though the positions then mean nothing.
    void merge(const Difference& other);
};

} // namespace ckpt

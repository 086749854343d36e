#pragma once

#include <span>

namespace ckpt {

/// How a grid's values turn into shades. It is logarithmic where they span orders of magnitude.
class Shading {
public:
    Shading() = default;

    /// A few extreme values get the darkest or lightest shade, and do not wash out the rest.
    explicit Shading(std::span<const double> values);

    double low() const { return m_low; }
    double high() const { return m_high; }

    /// From 0 to 1.
    double shadeOf(double value) const;

private:
    double m_low = 0;
    double m_high = 0;
    bool m_isLogarithmic = false;
};

} // namespace ckpt

#pragma once

#include "model/analysis/statistics/summary.h"

#include <array>

namespace ckpt {

/// The finite values of a tensor that are largest in magnitude, the largest first.
///
/// Those from `floor` up are all there, as far as they fit. Of smaller ones only each block's largest is, which is
/// enough to tell how far the large ones stand out, and costs nothing in a block of ordinary weights.
class Peaks {
public:
    static constexpr double floor = 1000;
    static constexpr std::size_t most = 17;

    /// `summary` is that of `block`. Of each `stretch` of elements only the largest counts.
    void add(DType dtype, ByteSpan block, const Summary& summary, std::uint64_t stretch = 1);
    void merge(const Peaks& other);

    /// Empty unless one reaches `floor`.
    std::vector<double> values() const;

private:
    void insert(double number);

    std::array<double, most> m_values{};
};

} // namespace ckpt

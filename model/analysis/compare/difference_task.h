#pragma once

#include "model/analysis/compare/difference.h"
#include "model/analysis/compare/pair_walk.h"

namespace ckpt {

/// The comparison of two tensors, in parts that threads can share with those of other comparisons.
class DifferenceTask {
public:
    DifferenceTask(const TensorReader& a, const TensorReader& b, const Tolerance& tolerance);

    const PairWalk& walk() const { return m_walk; }

    /// Different parts may run at the same time. Returns the number of elements that it compared.
    std::uint64_t run(std::size_t part, const std::stop_token& stop);

    /// Once every part has run.
    Difference result() const;

private:
    PairWalk m_walk;
    DType m_typeA;
    DType m_typeB;
    Tolerance m_tolerance;
    std::vector<Difference> m_parts;
};

/// The shapes must be equal. Throws where a side cannot be read.
Difference compareTensors(const TensorReader& a, const TensorReader& b, const Tolerance& tolerance = {},
                          const Execution& execution = {});

/// `out[i] = b[i] - a[i]`, taken before rounding to float64. NaN less NaN is 0, as is Inf less Inf, since neither is a
/// change. With a complex side it is the magnitude of the difference.
void subtractElements(DType typeA, ByteSpan a, DType typeB, ByteSpan b, std::span<double> out);

} // namespace ckpt

#pragma once

#include "model/core/dtype.h"
#include "model/io/bytes.h"

#include <functional>

namespace ckpt {

/// How often each bit pattern of a narrow float occurs. A pattern is then decoded and judged once, and not each time.
class PatternCounts {
public:
    /// Whether the dtype is such a float, and this many elements repay a table and fit its counters.
    static bool suit(DType dtype, std::uint64_t elements);

    explicit PatternCounts(DType dtype);

    void add(ByteSpan elements);
    void merge(const PatternCounts& other);
    void forEach(const std::function<void(double number, std::uint64_t count)>& visit) const;

private:
    DType m_dtype;
    std::vector<std::uint32_t> m_tallies;
};

} // namespace ckpt

#include "model/analysis/inspect/subtraction.h"

#include "model/analysis/compare/difference_task.h"

#include <mutex>

namespace ckpt {
namespace {

class Subtraction final : public ByteSource {
public:
    Subtraction(TensorReader a, TensorReader b) : m_a(std::move(a)), m_b(std::move(b)) {}

    std::uint64_t size() const override { return m_a.elementCount() * sizeof(double); }
    bool seeksCheaply() const override { return m_a.seeksCheaply() && m_b.seeksCheaply(); }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        assert(offset % sizeof(double) == 0 && out.size() % sizeof(double) == 0);
        std::vector<double> gaps(out.size() / sizeof(double));
        Bytes a(gaps.size() * sizeOf(m_a.dtype()));
        Bytes b(gaps.size() * sizeOf(m_b.dtype()));
        m_a.read(offset / sizeof(double), a);
        m_b.read(offset / sizeof(double), b);
        subtractElements(m_a.dtype(), a, m_b.dtype(), b, gaps);
        std::memcpy(out.data(), gaps.data(), out.size());
    }

    TensorReader m_a;
    TensorReader m_b;
};

} // namespace

TensorReader subtracted(const TensorReader& a, const TensorReader& b)
{
    // The result lies in A's order, so that whoever follows its order in memory reads A straight through.
    const std::vector<std::size_t> order = a.memoryOrder();
    std::vector<std::size_t> back(order.size());
    for (std::size_t i = 0; i < order.size(); ++i)
        back[order[i]] = i;
    const TensorReader ordered = a.permuted(order);
    return TensorReader(std::make_shared<Subtraction>(ordered, b.permuted(order)), DType::Float64, ordered.shape())
        .permuted(back);
}

Histogram histogramOfDifference(const TensorReader& a, const TensorReader& b, const Bins& bins,
                                const Execution& execution)
{
    const PairWalk walk(a, b);
    Histogram histogram(bins);
    std::mutex mutex;
    parallelFor(walk.partCount(), walk.limitThreads(execution), [&](std::size_t i) {
        Histogram part(bins);
        std::vector<double> gaps;
        walk.walk(i, execution.stop, [&](const PairWalk::Block& block) {
            gaps.resize(block.a.size() / sizeOf(a.dtype()));
            subtractElements(a.dtype(), block.a, b.dtype(), block.b, gaps);
            for (const double gap : gaps)
                part.add(gap);
        });
        const std::scoped_lock lock(mutex);
        histogram.merge(part);
    });
    return histogram;
}

} // namespace ckpt

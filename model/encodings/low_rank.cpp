#include "model/encodings/low_rank.h"

#include "model/encodings/codes.h"

#include <array>
#include <cmath>
#include <mutex>

namespace ckpt::encodings {
namespace {

std::vector<float> allFloatsOf(const TensorReader& reader)
{
    std::vector<float> numbers(reader.elementCount());
    if (!numbers.empty())
        floatsOf(reader)(0, numbers);
    return numbers;
}

/// All the factors of an adapter can take gigabytes, so each thread keeps only those that it used last.
class LoadedFactors {
public:
    struct Numbers {
        std::vector<float> left;
        std::vector<float> right;
    };

    LoadedFactors(TensorReader left, TensorReader right) : m_left(std::move(left)), m_right(std::move(right))
    {
        m_left.requireWalkable();
        m_right.requireWalkable();
    }

    std::shared_ptr<const Numbers> get()
    {
        thread_local std::shared_ptr<const Numbers> latest;
        const std::scoped_lock lock(m_mutex);
        latest = m_loaded.lock();
        if (!latest)
            m_loaded = latest = std::make_shared<const Numbers>(Numbers{allFloatsOf(m_left), allFloatsOf(m_right)});
        return latest;
    }

private:
    TensorReader m_left;
    TensorReader m_right;
    std::mutex m_mutex;
    std::weak_ptr<const Numbers> m_loaded;
};

/// Adds `scale` times the sum of each factor times its row, where the rows lie `width` apart. The terms are summed
/// first, since each alone would be rounded to the weight's step.
template <std::size_t Count>
void addProducts(std::span<const float> factors, const float* rows, std::uint64_t width, float scale, float* out)
{
    std::array<float, Count> sums = {};
    for (const float factor : factors) {
        for (std::size_t i = 0; i < Count; ++i)
            sums[i] += factor * rows[i];
        rows += width;
    }
    for (std::size_t i = 0; i < Count; ++i)
        out[i] += scale * sums[i];
}

std::vector<float> scalesFor(const TensorReader& matrix, std::size_t axis, const TensorReader& lengths)
{
    const std::uint64_t width = matrix.elementCount() / matrix.shape().front();
    std::vector<double> squares(lengths.elementCount());
    std::vector<float> row(width);
    const Floats floats = floatsOf(matrix);
    for (std::uint64_t i = 0; i < matrix.shape().front(); ++i) {
        floats(i * width, row);
        for (std::size_t j = 0; j < width; ++j)
            squares[axis == 0 ? i : j] += static_cast<double>(row[j]) * row[j];
    }
    std::vector<float> scales = allFloatsOf(lengths);
    for (std::size_t i = 0; i < scales.size(); ++i)
        scales[i] /= static_cast<float>(std::sqrt(squares[i]));
    return scales;
}

} // namespace

TensorReader plusProduct(const TensorReader& matrix, double scale, const TensorReader& left, const TensorReader& right)
{
    const std::uint64_t rank = right.shape().front();
    const std::uint64_t width = right.elementCount() / rank;
    const auto sums = [=, base = floatsOf(matrix), factors = std::make_shared<LoadedFactors>(left, right)](
                          std::uint64_t first, std::span<float> out) {
        base(first, out);
        const std::shared_ptr<const LoadedFactors::Numbers> numbers = factors->get();
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            constexpr std::size_t inRegisters = 32;
            const std::span<const float> lefts = std::span(numbers->left).subspan(row * rank, rank);
            const float* rights = &numbers->right[column];
            std::size_t done = 0;
            for (; done + inRegisters <= part.size(); done += inRegisters)
                addProducts<inRegisters>(lefts, rights + done, width, static_cast<float>(scale), &part[done]);
            for (; done < part.size(); ++done)
                addProducts<1>(lefts, rights + done, width, static_cast<float>(scale), &part[done]);
        });
    };
    return {bytesOf(sums, matrix.elementCount()), DType::Float32, matrix.shape()};
}

TensorReader withLengths(const TensorReader& matrix, std::size_t axis, const TensorReader& lengths)
{
    struct Scales {
        std::mutex mutex;
        std::vector<float> numbers; ///< Empty until the first read.
    };
    const auto scaled = [=, floats = floatsOf(matrix), scales = std::make_shared<Scales>()](std::uint64_t first,
                                                                                            std::span<float> out) {
        if (const std::scoped_lock lock(scales->mutex); scales->numbers.empty())
            scales->numbers = scalesFor(matrix, axis, lengths);
        floats(first, out);
        const std::uint64_t width = matrix.elementCount() / matrix.shape().front();
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            for (std::size_t i = 0; i < part.size(); ++i)
                part[i] *= scales->numbers[axis == 0 ? row : column + i];
        });
    };
    return {bytesOf(scaled, matrix.elementCount()), DType::Float32, matrix.shape()};
}

} // namespace ckpt::encodings

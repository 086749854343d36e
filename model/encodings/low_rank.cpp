#include "model/encodings/low_rank.h"

#include "model/encodings/codes.h"

namespace ckpt::encodings {
namespace {

std::shared_ptr<const std::vector<float>> inMemoryAsFloats(const TensorReader& factor)
{
    factor.requireWalkable();
    auto numbers = std::make_shared<std::vector<float>>(factor.elementCount());
    if (!numbers->empty())
        floatsOf(factor)(0, *numbers);
    return numbers;
}

} // namespace

TensorReader plusProduct(const TensorReader& matrix, double scale, const TensorReader& left, const TensorReader& right)
{
    const std::uint64_t rank = right.shape().front();
    const std::uint64_t width = right.elementCount() / rank;
    const auto sums = [=, base = floatsOf(matrix), lefts = inMemoryAsFloats(left),
                       rights = inMemoryAsFloats(right)](std::uint64_t first, std::span<float> out) {
        base(first, out);
        std::vector<float> products;
        forEachRow(width, first, out, [&](std::uint64_t row, std::uint64_t column, std::span<float> part) {
            products.assign(part.size(), 0); // Added one at a time, each term would be rounded to the weight's step.
            for (std::uint64_t term = 0; term < rank; ++term) {
                const float factor = (*lefts)[row * rank + term];
                const float* others = &(*rights)[term * width + column];
                for (std::size_t i = 0; i < part.size(); ++i)
                    products[i] += factor * others[i];
            }
            for (std::size_t i = 0; i < part.size(); ++i)
                part[i] += static_cast<float>(scale) * products[i];
        });
    };
    return {bytesOf(sums, matrix.elementCount()), DType::Float32, matrix.shape()};
}

} // namespace ckpt::encodings

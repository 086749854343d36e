#include "model/layouts/quantized/scheme.h"

#include "model/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ckpt::layouts {

std::string Candidate::nameOf(std::string_view array) const
{
    return array.starts_with('*') ? m_key.substr(m_key.rfind('.') + 1).append(array.substr(1)) : std::string(array);
}

std::optional<NodeId> Candidate::find(std::string_view array) const
{
    const auto found = m_siblings.find(m_key.substr(0, m_key.rfind('.') + 1) + nameOf(array));
    return found == m_siblings.end() ? std::nullopt : std::optional(found->second);
}

bool Candidate::hasAs(std::string_view array, std::initializer_list<DType> dtypes) const
{
    const std::optional<NodeId> name = find(array);
    if (!name)
        return false;
    const Tensor& tensor = m_stored.tensor(m_stored.tensorAt(*name));
    return std::ranges::count(dtypes, tensor.dtype()) > 0 || !tensor.shapeIsKnown;
}

bool Candidate::isMatrix(std::string_view array) const
{
    const std::optional<NodeId> name = find(array);
    return name && m_stored.tensor(m_stored.tensorAt(*name)).shape().size() >= 2;
}

TensorReader Candidate::read(std::string_view array) const
{
    const std::optional<NodeId> name = find(array);
    if (!name)
        throw MissingArray(nameOf(array));
    const TensorId id = m_stored.tensorAt(*name);
    const Tensor& tensor = m_stored.tensor(id);
    if (!m_stored.storageOf(id).hasBytes || tensor.dtype() == DType::Unknown || tensor.elementCount() == 0 ||
        kindOf(tensor.dtype()) == DTypeKind::Complex)
        throw Error(ErrorKind::Malformed,
                    "This quantized weight's " + printable(nameOf(array)) + " has no usable values.");
    return {m_stored, tensor.view};
}

Floats Candidate::floatsOf(std::string_view array, DType dtype) const
{
    if (sizeOf(read(array).dtype()) != 1)
        misfit(array);
    return encodings::floatsOf({bytesOf(array), dtype, shapeOf(array)});
}

std::array<std::uint64_t, 2> Candidate::matrixOf(std::string_view array) const
{
    const Shape shape = shapeOf(array);
    if (shape.size() != 2)
        misfit(array);
    return {shape[0], shape[1]};
}

void Candidate::requireCount(std::string_view array, std::uint64_t count) const
{
    if (read(array).elementCount() != count)
        misfit(array);
}

void Candidate::misfit(std::string_view array) const
{
    throw Error(
        ErrorKind::Malformed,
        fmt::format("This quantized weight's {} is {} {}, which does not go with its other arrays and its settings.",
                    printable(nameOf(array)), ckpt::nameOf(read(array).dtype()), shapeText(shapeOf(array))));
}

void Candidate::refuseMethod() const
{
    if (m_settings.is_null())
        giveUp("there is no config.json beside it to say how");
    giveUp("its method, \"" + printable(method()) + "\", is not one that can be decoded");
}

void giveUp(const std::string& reason)
{
    throw Error(ErrorKind::Unsupported, "This weight is quantized, and " + reason + ". Its codes are not its values.");
}

double roundingError(std::uint64_t bits, std::uint64_t count)
{
    // Normal numbers reach about sqrt(2 ln n) deviations. Long runs of a real model reach further, by its outliers.
    const double reach = std::sqrt(2 * std::log(static_cast<double>(count) + 1));
    const double outliers = std::max(std::log2(static_cast<double>(count)) / 2 - 3, 1.0);
    return 2 * reach * outliers / (std::exp2(bits) - 1) / std::sqrt(12);
}

std::optional<encodings::Tiling> tilingOf(const Shape& weight, const Shape& scales, const Json& block)
{
    const std::uint64_t count = elementCount(weight);
    if (weight.size() >= 2 && block.is_array() && block.size() == 2 && countIn(block[0]) > 0U &&
        countIn(block[1]) > 0U) {
        const encodings::Tiling tiling = {weight[weight.size() - 2], weight.back(), *countIn(block[0]),
                                          *countIn(block[1])};
        Shape tiles(weight.begin(), weight.end() - 2);
        tiles.insert(tiles.end(), {tiling.tilesDown(), tiling.tilesAcross()});
        if (scales == tiles)
            return tiling;
    }
    if (elementCount(scales) == 1 && !block.is_array())
        return encodings::Tiling{.columns = count, .tileColumns = count};
    const bool isByRow = weight.size() >= 2 && elementCount(scales) == count / weight.back() &&
                         (scales.size() == weight.size() ? scales.back() == 1 : scales.size() + 1 == weight.size());
    if (isByRow && !block.is_array())
        return encodings::Tiling{.columns = weight.back(), .tileColumns = weight.back()};
    return std::nullopt;
}

} // namespace ckpt::layouts

#include "model/layouts/quantized/scheme.h"

/// Float8 times a scale for each block, as DeepSeek and Qwen ship it. Despite its name, the scale is not inverted.
namespace ckpt::layouts {
namespace {

bool hasFloat8(const Candidate& weight)
{
    return weight.hasAs("*", {DType::Float8E4M3Fn, DType::Float8E4M3Fnuz, DType::Float8E5M2, DType::Float8E5M2Fnuz});
}

bool isFp8(const Candidate& weight)
{
    if (weight.has("*_scale_inv"))
        return weight.has("*") ? hasFloat8(weight) || weight.hasAs("*", {DType::Int8, DType::UInt8})
                               : weight.method() == "fp8";
    return weight.method() == "fp8" && hasFloat8(weight) && weight.isMatrix("*") && !weight.has("*_scale") &&
           weight.key().ends_with("weight");
}

Decoding decodeFp8(const Candidate& weight)
{
    const Shape shape = weight.shapeOf("*");
    if (!hasFloat8(weight))
        giveUp("its codes are not float8");
    const Shape scales = weight.shapeOf("*_scale_inv");
    const Json& block = memberOf(weight.settings(), "weight_block_size");
    std::optional<encodings::Tiling> tiling = tilingOf(shape, scales, block);
    if (!tiling && block.is_array())
        weight.misfit("*_scale_inv");
    if (!tiling) // Blocks at the edges can be short, so dividing the shapes would be a guess.
        giveUp("no config.json beside it gives the size of its blocks");

    const bool isExponent = weight.hasAs("*_scale_inv", {DType::UInt8});
    Floats factors = isExponent ? weight.floatsOf("*_scale_inv", DType::Float8E8M0Fnu) : weight.floatsOf("*_scale_inv");
    return {"scaled-fp8", shape, scaledByTile(weight.floatsOf("*"), *tiling, {std::move(factors)}), fp8Error};
}

} // namespace

const Scheme& fp8Scheme()
{
    static const Scheme scheme = {"scaled-fp8", {"*", "*_scale_inv"}, isFp8, decodeFp8};
    return scheme;
}

} // namespace ckpt::layouts

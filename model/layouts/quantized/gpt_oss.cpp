#include "model/layouts/quantized/scheme.h"

/// gpt-oss: X_blocks is [experts, out, in / 32, 16] bytes of E2M1, and X_scales has a power of two for each block.
namespace ckpt::layouts {
namespace {

constexpr std::uint64_t mxBlockBytes = 16;

bool isGptOss(const Candidate& weight)
{
    const int arrays = (weight.hasAs("*_blocks", {DType::UInt8}) ? 1 : 0) +
                       (weight.hasAs("*_scales", {DType::UInt8, DType::Float8E8M0Fnu}) ? 1 : 0);
    return arrays >= (weight.method() == "mxfp4" ? 1 : 2);
}

Decoding decodeGptOss(const Candidate& weight)
{
    Shape shape = weight.shapeOf("*_blocks");
    if (shape.size() < 3 || shape.back() != mxBlockBytes || !weight.hasAs("*_blocks", {DType::UInt8}))
        giveUp("its blocks are not those of MXFP4");
    shape.pop_back();
    if (weight.shapeOf("*_scales") != shape)
        weight.misfit("*_scales");
    shape.back() *= 2 * mxBlockBytes;
    return {.encoding = "mxfp4",
            .shape = shape,
            .weights = scaledNibbles(weight.bytesOf("*_blocks"), encodings::Nibbles{encodings::e2m1Levels},
                                     2 * mxBlockBytes, weight.floatsOf("*_scales", DType::Float8E8M0Fnu)),
            .usualError = e2m1Error,
            .isTransposed = true}; // As Transformers holds the experts.
}

} // namespace

const Scheme& gptOssScheme()
{
    static const Scheme scheme = {"mxfp4", {"*_blocks", "*_scales"}, isGptOss, decodeGptOss};
    return scheme;
}

} // namespace ckpt::layouts

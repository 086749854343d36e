#include "model/core/text.h"
#include "model/layouts/quantized/scheme.h"

/// MLX: a stream of bits along each row, with a scale, and in its affine mode a bias, for each group.
namespace ckpt::layouts {
namespace {

bool isMlx(const Candidate& weight)
{
    if (!weight.has("weight"))
        return weight.isMatrix("scales") && weight.isMatrix("biases") && weight.settings().contains("bits");
    return weight.hasAs("weight", {DType::UInt32}) &&
           (weight.has("scales") ||
            (weight.isMatrix("weight") && (weight.has("biases") || weight.settings().contains("bits"))));
}

Decoding decodeMlx(const Candidate& weight)
{
    if (!weight.method().empty() || !weight.settings().contains("bits"))
        weight.refuseMethod();
    const Json& own = memberOf(weight.settings(), weight.key().substr(0, weight.key().rfind('.')));
    const Json& settings = own.is_object() ? own : weight.settings();
    const std::uint64_t bits = countIn(memberOf(settings, "bits")).value_or(0);
    const std::uint64_t group = countIn(memberOf(settings, "group_size")).value_or(0);
    const std::string mode = textIn(memberOf(settings, "mode"));
    if (bits < 1 || bits > 8 || group == 0)
        giveUp("config.json gives it no bits and group size");

    Shape shape = weight.shapeOf("weight");
    if (shape.empty() || 32 * shape.back() % bits != 0 || 32 * shape.back() / bits % group != 0)
        weight.misfit("weight");
    const encodings::BitRows rows = {static_cast<unsigned>(bits), 32 * shape.back() / bits, 4 * shape.back()};
    shape.back() = rows.length;
    const encodings::Tiling tiling = {.columns = elementCount(shape), .tileColumns = group};
    weight.requireCount("scales", tiling.tilesAcross());
    const SharedBytes codes = weight.bytesOf("weight");
    if (isAmong(mode, {"", "affine"})) {
        weight.requireCount("biases", tiling.tilesAcross());
        return {"mlx-int" + std::to_string(bits), shape,
                scaledByTile(bitRows(codes, rows), tiling,
                             {.scales = weight.floatsOf("scales"), .biases = weight.floatsOf("biases")}),
                roundingError(bits, group)};
    }

    if (!isAmong(mode, {"mxfp4", "nvfp4", "mxfp8"}) || bits != (mode == "mxfp8" ? 8U : 4U))
        giveUp("its mode, \"" + printable(mode) + "\", is not one that can be decoded");
    const Floats scales = weight.floatsOf("scales", mode == "nvfp4" ? DType::Float8E4M3Fn : DType::Float8E8M0Fnu);
    const Floats levels = bits == 4 ? encodings::nibbles(codes, {encodings::e2m1Levels})
                                    : encodings::floatsOf({codes, DType::Float8E4M3Fn, shape});
    return {mode, shape, scaledByTile(levels, tiling, {scales}), bits == 4 ? e2m1Error : 2 * fp8Error};
}

} // namespace

const Scheme& mlxScheme()
{
    static const Scheme scheme = {"mlx", {"weight", "scales", "biases"}, isMlx, decodeMlx};
    return scheme;
}

} // namespace ckpt::layouts

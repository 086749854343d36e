#include "model/layouts/quantized/scheme.h"

/// AWQ's GEMM layout: the weight lies transposed, and a word holds eight outputs, the even ones first.
namespace ckpt::layouts {
namespace {

/// The nibbles of `array` in the order of the outputs.
Floats unshuffled(const Candidate& weight, std::string_view array)
{
    constexpr std::size_t perWord = 8;
    const Floats stored = encodings::bitRows(weight.bytesOf(array), {4, perWord, 4});
    return [stored](std::uint64_t first, std::span<float> out) {
        const std::size_t lead = first % perWord;
        std::vector<float> codes((lead + out.size() + perWord - 1) / perWord * perWord);
        stored(first - lead, codes);
        for (std::size_t i = lead; i < lead + out.size(); ++i)
            out[i - lead] = codes[i - i % perWord + i % perWord / 2 + i % 2 * 4];
    };
}

bool isAwq(const Candidate& weight)
{
    return weight.method() == "awq" && (weight.has("qweight") || weight.has("qzeros"));
}

Decoding decodeAwq(const Candidate& weight)
{
    const Json& settings = weight.settings();
    const std::string version = textIn(memberOf(settings, settings.contains("version") ? "version" : "format"));
    if (!isAmong(version, {"", "gemm", "GEMM"}) || countIn(memberOf(settings, "bits")).value_or(4) != 4)
        giveUp("of AWQ's layouts only GEMM with 4 bits can be decoded");
    const auto [inputs, words] = weight.matrixOf("qweight");
    const auto [groups, outputs] = weight.matrixOf("scales");
    if (!weight.hasAs("qweight", {DType::Int32}))
        weight.misfit("qweight");
    if (outputs != 8 * words || inputs % groups != 0)
        weight.misfit("scales");
    if (weight.shapeOf("qzeros") != Shape{groups, words} || !weight.hasAs("qzeros", {DType::Int32}))
        weight.misfit("qzeros");

    // It has no usual error, because it moves scales from one layer to the next before it rounds.
    return {.encoding = "awq-int4",
            .shape = {inputs, outputs},
            .weights = encodings::scaledByGroupOfRows(unshuffled(weight, "qweight"), outputs,
                                                      encodings::groupsOf(inputs / groups), groups,
                                                      {weight.floatsOf("scales"), unshuffled(weight, "qzeros")}),
            .isTransposed = true};
}

} // namespace

const Scheme& awqScheme()
{
    static const Scheme scheme = {"awq", {"qweight", "scales", "qzeros"}, isAwq, decodeAwq};
    return scheme;
}

} // namespace ckpt::layouts

#include "model/core/text.h"
#include "model/layouts/quantized/scheme.h"

/// GPTQ: the weight lies transposed, with a stream of bits down each column, and g_idx gives each input its group.
namespace ckpt::layouts {
namespace {

bool isGptq(const Candidate& weight)
{
    return weight.hasAs("qweight", {DType::Int32}) || (weight.hasAs("qzeros", {DType::Int32}) && weight.has("scales"));
}

/// The first version stores each zero point less one. Only the config tells the two apart.
int zeroOffsetOf(const Json& settings)
{
    const std::string format =
        textIn(memberOf(settings, settings.contains("checkpoint_format") ? "checkpoint_format" : "format"));
    if (!isAmong(format, {"", "gptq", "gptq_v2"}))
        giveUp("its format, \"" + printable(format) + "\", is not one that can be decoded");
    return format == "gptq_v2" ? 0 : 1;
}

Floats groupsOfInputs(const Candidate& weight, std::uint64_t inputs, std::uint64_t groups)
{
    if (weight.has("g_idx") || memberOf(weight.settings(), "desc_act") == true) {
        weight.requireCount("g_idx", inputs);
        return weight.floatsOf("g_idx");
    }
    const std::uint64_t length = groups == 1 ? inputs : countIn(memberOf(weight.settings(), "group_size")).value_or(0);
    if (length == 0 || (inputs - 1) / length + 1 != groups)
        weight.misfit("scales");
    return encodings::groupsOf(length);
}

Decoding decodeGptq(const Candidate& weight)
{
    if (weight.method() != "gptq")
        weight.refuseMethod();
    const int zeroOffset = zeroOffsetOf(weight.settings());
    const auto [words, outputs] = weight.matrixOf("qweight");
    const auto [groups, scaledOutputs] = weight.matrixOf("scales");
    const auto [zeroGroups, zeroWords] = weight.matrixOf("qzeros");
    if (scaledOutputs != outputs)
        weight.misfit("scales");

    // A config can give some layers other bits, so they are taken from the shapes.
    const auto bits = static_cast<unsigned>(32 * zeroWords / outputs);
    if (zeroGroups != groups || bits < 1 || bits > 8 || bits * outputs != 32 * zeroWords ||
        !weight.hasAs("qzeros", {DType::Int32}))
        weight.misfit("qzeros");
    if (32 * words % bits != 0 || !weight.hasAs("qweight", {DType::Int32}))
        weight.misfit("qweight");
    const std::uint64_t inputs = 32 * words / bits;
    const encodings::Affine affine = {
        weight.floatsOf("scales"),
        encodings::bitRows(weight.bytesOf("qzeros"), {bits, outputs, 4 * zeroWords, zeroOffset})};
    return {.encoding = "gptq-int" + std::to_string(bits),
            .shape = {inputs, outputs},
            .weights = scaledByGroupOfRows(encodings::bitColumns(weight.bytesOf("qweight"), bits, outputs), outputs,
                                           groupsOfInputs(weight, inputs, groups), groups, affine),
            // It moves later weights to make up for the rounding of earlier ones.
            .usualError = 1.5 * roundingError(bits, inputs / groups + 1),
            .isTransposed = true};
}

} // namespace

const Scheme& gptqScheme()
{
    static const Scheme scheme = {"gptq", {"qweight", "scales", "qzeros", "g_idx"}, isGptq, decodeGptq};
    return scheme;
}

} // namespace ckpt::layouts

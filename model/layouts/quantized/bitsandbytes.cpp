#include "model/core/limits.h"
#include "model/layouts/quantized/scheme.h"

#include <cmath>

/// bitsandbytes. Its 4-bit weights describe themselves in a tensor of JSON, and need no config.
namespace ckpt::layouts {
namespace {

constexpr std::string_view nf4State = "*.quant_state.bitsandbytes__nf4";
constexpr std::string_view fp4State = "*.quant_state.bitsandbytes__fp4";

bool is4Bit(const Candidate& weight)
{
    if (weight.has(nf4State) || weight.has(fp4State) || (weight.has("*.absmax") && weight.has("*.quant_map")))
        return true;
    return weight.method() == "bitsandbytes" && weight.hasAs("*", {DType::UInt8}) && weight.isMatrix("*") &&
           weight.key().ends_with("weight");
}

[[noreturn]] void rejectState()
{
    throw Error(ErrorKind::Malformed, "This quantized weight's quant_state is damaged.");
}

/// `count` numbers in a row, with a scale for each block of the length that `key` gives.
encodings::Tiling blocksOf(std::uint64_t count, const Json& state, const std::string& key)
{
    const std::uint64_t length = countIn(memberOf(state, key)).value_or(0);
    if (length == 0 || count == 0)
        rejectState();
    return {.columns = count, .tileColumns = length};
}

template <std::size_t Count>
std::array<float, Count> tableIn(const Candidate& weight, std::string_view array)
{
    std::array<float, Count> table{};
    weight.requireCount(array, Count);
    weight.floatsOf(array)(0, table);
    return table;
}

/// With double quantization the scales are codes too, with scales of their own.
Floats scalesOf(const Candidate& weight, const Json& state, std::uint64_t count)
{
    weight.requireCount("*.absmax", count);
    if (!weight.hasAs("*.absmax", {DType::UInt8}))
        return weight.floatsOf("*.absmax");
    const Json& offset = memberOf(state, "nested_offset");
    if (!offset.is_number() && !offset.is_string()) // NaN arrives as text.
        rejectState();
    const encodings::Tiling blocks = blocksOf(count, state, "nested_blocksize");
    weight.requireCount("*.nested_absmax", blocks.tilesAcross());
    const Floats levels = encodings::lookedUp(weight.bytesOf("*.absmax"), tableIn<256>(weight, "*.nested_quant_map"));
    return encodings::changed(
        scaledByTile(levels, blocks, {weight.floatsOf("*.nested_absmax")}),
        [shift = offset.is_number() ? offset.get<float>() : NAN](float scale) { return scale + shift; });
}

Decoding decode4Bit(const Candidate& weight)
{
    const bool isFp4 =
        weight.has(fp4State) || (!weight.has(nf4State) && memberOf(weight.settings(), "bnb_4bit_quant_type") == "fp4");
    const SharedBytes text = weight.bytesOf(isFp4 ? fp4State : nf4State);
    const Json state = Json::parse(text->readText(mebibyte), nullptr, false);
    Shape shape;
    for (const Json& length : memberOf(state, "shape"))
        shape.push_back(countIn(length).value_or(0));
    if (shape.empty() || shape.size() > limits::rank.most)
        rejectState();

    // The codes can be labelled with any dtype, which FSDP needs.
    const encodings::Tiling blocks = blocksOf(elementCount(shape), state, "blocksize");
    const SharedBytes codes = weight.bytesOf("*");
    if (codes->size() != blocks.columns / 2 + blocks.columns % 2)
        weight.misfit("*");
    return {isFp4 ? "fp4" : "nf4", shape,
            scaledNibbles(codes, encodings::Nibbles{tableIn<16>(weight, "*.quant_map"), true}, blocks.tileColumns,
                          scalesOf(weight, state, blocks.tilesAcross())),
            isFp4 ? 0.12 : 0.092};
}

bool is8Bit(const Candidate& weight)
{
    if (!weight.hasAs("weight", {DType::Int8}))
        return !weight.has("weight") && weight.has("SCB") && weight.has("weight_format");
    return weight.has("SCB") ||
           (weight.isMatrix("weight") && (weight.has("weight_format") || weight.method() == "bitsandbytes"));
}

Decoding decode8Bit(const Candidate& weight)
{
    const auto [rows, columns] = weight.matrixOf("weight");
    weight.requireCount("SCB", rows);
    if (weight.has("weight_format") && tableIn<1>(weight, "weight_format").front() != 0)
        giveUp("its codes are in the tiled order of one kind of GPU");

    // In the library's order, which divides last.
    Floats products =
        scaledByTile(weight.floatsOf("weight"), encodings::Tiling{.columns = columns, .tileColumns = columns},
                     {weight.floatsOf("SCB")});
    const auto divisor = [](std::uint64_t /*first*/, std::span<float> out) { out.front() = 1.0F / 127; };
    return {"llm-int8",
            {rows, columns},
            scaledByTile(std::move(products),
                         encodings::Tiling{.columns = rows * columns, .tileColumns = rows * columns}, {divisor}),
            roundingError(8, columns)};
}

} // namespace

const Scheme& bnb4BitScheme()
{
    static const Scheme scheme = {
        "bitsandbytes",
        {"*", "*.absmax", "*.quant_map", "*.nested_absmax", "*.nested_quant_map", nf4State, fp4State},
        is4Bit,
        decode4Bit};
    return scheme;
}

const Scheme& bnb8BitScheme()
{
    static const Scheme scheme = {"llm-int8", {"weight", "SCB", "weight_format"}, is8Bit, decode8Bit};
    return scheme;
}

} // namespace ckpt::layouts

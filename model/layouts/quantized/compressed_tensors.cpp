#include "model/core/text.h"
#include "model/io/checked.h"
#include "model/layouts/quantized/scheme.h"

#include <algorithm>
#include <cmath>
#include <set>

/// compressed-tensors: weight_scale * (code - weight_zero_point), by tensor, row, group or block. Other writers of
/// float8 and int8 use the same names for a scale by tensor or by row.
namespace ckpt::layouts {
namespace {

constexpr std::string_view compressedTensors = "compressed-tensors";

bool hasByteCodes(const Candidate& weight)
{
    using enum DType;
    return weight.hasAs("*", {Int8, Float8E4M3Fn, Float8E4M3Fnuz, Float8E5M2, Float8E5M2Fnuz});
}

bool isCompressed(const Candidate& weight)
{
    const bool isOwn = weight.method() == compressedTensors;
    if (weight.has("*_packed"))
        return isOwn || weight.has("*_scale");
    if (weight.has("*_scale"))
        return weight.has("*") ? hasByteCodes(weight) || weight.hasAs("*", {DType::UInt8})
                               : isOwn && weight.key().ends_with("weight");
    return isOwn && hasByteCodes(weight) && weight.isMatrix("*") && weight.key().ends_with("weight");
}

/// Reads a weight as one of the config's groups describes it.
class GroupReader {
public:
    GroupReader(const Candidate& weight, const Json& arguments) : m_weight(weight), m_arguments(arguments) {}

    /// Empty where the shapes show that the group is another layer's.
    std::optional<Decoding> decode()
    {
        const bool isPacked =
            m_weight.has("*_packed") ||
            (!m_weight.has("*") && mentions(textIn(memberOf(m_weight.settings(), "format")), {"pack"}));
        if (!(isPacked ? readPackedCodes() : readByteCodes()))
            return std::nullopt;
        const std::optional<encodings::Tiling> tiling = findTiling();
        if (!tiling)
            return std::nullopt;
        if (m_result.usualError == 0)
            m_result.usualError = roundingError(bits(), std::min(tiling->tileRows, tiling->rows) *
                                                            std::min(tiling->tileColumns, tiling->columns));

        const encodings::Affine affine = {scales(), zeroPoints()};
        if (hasGroupIndex())
            m_result.weights = scaledByGroupOfColumns(m_result.weights, tiling->columns, m_weight.floatsOf("*_g_idx"),
                                                      tiling->tilesAcross(), affine);
        else
            m_result.weights = scaledByTile(m_result.weights, *tiling, affine);
        return m_result;
    }

private:
    unsigned bits() const
    {
        return static_cast<unsigned>(
            std::min<std::uint64_t>(countIn(memberOf(m_arguments, "num_bits")).value_or(8), 64));
    }

    bool readByteCodes()
    {
        const TensorReader codes = m_weight.read("*");
        if (!hasByteCodes(m_weight))
            giveUp("its codes are bytes of a kind that cannot be decoded");
        const bool isInt = codes.dtype() == DType::Int8;
        m_result = {isInt ? "scaled-int" + std::to_string(bits()) : "scaled-fp8", codes.shape(),
                    encodings::floatsOf(codes), isInt ? 0 : fp8Error};
        return m_arguments.is_null() || memberOf(m_arguments, "type") == (isInt ? "int" : "float");
    }

    bool readPackedCodes()
    {
        const auto [rows, units] = m_weight.matrixOf("*_packed");
        const SharedBytes codes = m_weight.bytesOf("*_packed");
        if (m_weight.hasAs("*_packed", {DType::UInt8})) {
            m_result = {m_weight.hasAs("*_scale", {DType::UInt8}) ? "mxfp4" : "nvfp4",
                        {rows, 2 * units},
                        encodings::nibbles(codes, {encodings::e2m1Levels}),
                        e2m1Error};
            return memberOf(m_arguments, "type") == "float" && bits() == 4;
        }
        m_weight.requireCount("*_shape", 2);
        std::array<double, 2> shape{};
        m_weight.read("*_shape").readNumbers(0, shape);
        if (shape[0] != static_cast<double>(rows) || std::isnan(shape[1]) || shape[1] < 1 ||
            shape[1] > 32 * static_cast<double>(units))
            m_weight.misfit("*_packed");
        const auto columns = static_cast<std::uint64_t>(shape[1]);
        if (!m_weight.hasAs("*_packed", {DType::Int32}) || bits() < 1 || bits() > 8 || wordsFor(columns) != units)
            return false;
        m_result = {"packed-int" + std::to_string(bits()),
                    {rows, columns},
                    encodings::bitRows(codes, {bits(), columns, 4 * units, offset()})};
        return memberOf(m_arguments, "type") == "int";
    }

    std::uint64_t wordsFor(std::uint64_t codes) const { return (checkedMultiply(codes, bits()) + 31) / 32; }

    /// Packed codes are signed numbers, stored with this much added.
    int offset() const { return -(1 << (bits() - 1)); }

    std::optional<encodings::Tiling> findTiling() const
    {
        const Json& length = memberOf(m_arguments, "group_size");
        return tilingOf(m_result.shape, m_weight.shapeOf("*_scale"),
                        countIn(length) > 0U ? Json::array({1U, length}) : memberOf(m_arguments, "block_structure"));
    }

    Floats scales() const
    {
        if (m_weight.hasAs("*_scale", {DType::UInt8}))
            return m_weight.floatsOf("*_scale", DType::Float8E8M0Fnu);
        if (m_result.encoding != "nvfp4")
            return m_weight.floatsOf("*_scale");
        float overall = 0;
        m_weight.requireCount("*_global_scale", 1);
        m_weight.floatsOf("*_global_scale")(0, {&overall, 1});
        return encodings::changed(m_weight.floatsOf("*_scale"), [overall](float scale) { return scale / overall; });
    }

    Floats zeroPoints() const
    {
        if (!m_weight.has("*_zero_point") && memberOf(m_arguments, "symmetric") != false)
            return {};
        const Shape parts = m_weight.shapeOf("*_scale");
        const bool isPacked = m_result.encoding.starts_with("packed") && parts.size() == 2 &&
                              m_weight.hasAs("*_zero_point", {DType::Int32});
        m_weight.requireCount("*_zero_point", isPacked ? wordsFor(parts[0]) * parts[1] : elementCount(parts));
        return isPacked ? encodings::bitColumns(m_weight.bytesOf("*_zero_point"), bits(), parts[1], offset())
                        : m_weight.floatsOf("*_zero_point");
    }

    /// An index that was never set is all -1.
    bool hasGroupIndex() const
    {
        if (!(countIn(memberOf(m_arguments, "group_size")) > 0U) ||
            (!m_weight.has("*_g_idx") && memberOf(m_arguments, "actorder") != "group"))
            return false;
        float first = 0;
        m_weight.requireCount("*_g_idx", m_result.shape.back());
        m_weight.floatsOf("*_g_idx")(0, {&first, 1});
        return first != -1;
    }

    const Candidate& m_weight;
    const Json& m_arguments;
    Decoding m_result{};
};

/// Groups name their layers by class or by pattern, which only the model's code can resolve. The shapes tell instead.
Decoding decodeByGroups(const Candidate& weight)
{
    for (const Json& format :
         {memberOf(weight.settings(), "format"), memberOf(memberOf(weight.settings(), "sparsity_config"), "format")}) {
        if (mentions(textIn(format), {"marlin", "sparse"}))
            giveUp("its format, \"" + printable(textIn(format)) + "\", is not one that can be decoded");
    }
    if (!memberOf(weight.settings(), "transform_config").empty())
        giveUp("it was rotated by a transform, which cannot be undone here");
    std::vector<Decoding> fitting;
    std::set<Json> ways;
    std::optional<MissingArray> lack; // Another group may need less.
    for (const Json& group : memberOf(weight.settings(), "config_groups")) {
        const Json& arguments = memberOf(group, "weights");
        try {
            if (std::optional<Decoding> decoding =
                    arguments.is_object() ? GroupReader(weight, arguments).decode() : std::nullopt) {
                const bool isWhole =
                    elementCount(weight.shapeOf("*_scale")) == 1 || weight.shapeOf("*_scale").back() == 1;
                ways.insert(Json::array({decoding->encoding, isWhole ? Json() : memberOf(arguments, "group_size"),
                                         memberOf(arguments, "block_structure")}));
                fitting.push_back(std::move(*decoding));
            }
        } catch (const MissingArray& missing) {
            lack = missing;
        }
    }
    if (ways.size() == 1)
        return fitting.front();
    if (lack && ways.empty())
        throw MissingArray(*lack);
    giveUp(ways.empty() ? "its shapes fit no group in config.json" : "its shapes fit several groups in config.json");
}

Decoding decodeCompressed(const Candidate& weight)
{
    if (weight.method() == compressedTensors)
        return decodeByGroups(weight);
    const bool multiplies = isAmong(weight.method(), {"", "fp8", "fbgemm_fp8", "modelopt"});
    std::optional<Decoding> decoding =
        multiplies && !weight.has("*_packed") ? GroupReader(weight, {}).decode() : std::nullopt;
    if (!decoding)
        weight.refuseMethod();
    return *decoding;
}

} // namespace

const Scheme& compressedTensorsScheme()
{
    static const Scheme scheme = {compressedTensors,
                                  {"*_packed", "*", "*_scale", "*_zero_point", "*_global_scale", "*_g_idx", "*_shape"},
                                  isCompressed,
                                  decodeCompressed};
    return scheme;
}

} // namespace ckpt::layouts

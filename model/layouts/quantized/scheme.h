#pragma once

#include "model/core/words.h"
#include "model/encodings/codes.h"
#include "model/encodings/scaling.h"
#include "model/io/error.h"
#include "model/layouts/assembly/json_file.h"

#include <map>

/// The ways in which libraries spread one quantized weight over several tensors of a safetensors file.
namespace ckpt::layouts {

using encodings::Floats;

/// A weight that a scheme may have packed, and the tensors beside it. Arrays are named as in `Scheme::arrays`.
class Candidate {
public:
    using Siblings = std::map<std::string, NodeId, std::less<>>;

    Candidate(const Checkpoint& stored, const Siblings& siblings, std::string key, const Json& settings)
        : m_stored(stored), m_siblings(siblings), m_key(std::move(key)), m_settings(settings)
    {
    }

    /// That of the weight itself: "model.layers.0.mlp.up_proj.weight".
    const std::string& key() const { return m_key; }

    /// The quantization's part of config.json. Null if there is none.
    const Json& settings() const { return m_settings; }
    std::string method() const { return textIn(memberOf(m_settings, "quant_method")); }

    /// What follows the key's last dot in the array's key.
    std::string nameOf(std::string_view array) const;
    std::optional<NodeId> find(std::string_view array) const;
    bool has(std::string_view array) const { return find(array).has_value(); }

    /// True too if the array is there, and damage took its dtype.
    bool hasAs(std::string_view array, std::initializer_list<DType> dtypes) const;

    /// Whether the array is there, with two axes or more.
    bool isMatrix(std::string_view array) const;

    // These throw `MissingArray`, and for an array that has no values `ErrorKind::Malformed`.
    TensorReader read(std::string_view array) const;
    Shape shapeOf(std::string_view array) const { return read(array).shape(); }
    SharedBytes bytesOf(std::string_view array) const { return read(array).asBytes(); }
    Floats floatsOf(std::string_view array) const { return encodings::floatsOf(read(array)); }

    /// For an array of bytes that are really of a one-byte `dtype`.
    Floats floatsOf(std::string_view array, DType dtype) const;

    /// The lengths of an array that must have two axes.
    std::array<std::uint64_t, 2> matrixOf(std::string_view array) const;

    /// Throws `ErrorKind::Malformed` unless the array has this many elements.
    void requireCount(std::string_view array, std::uint64_t count) const;

    /// Throws `ErrorKind::Malformed`: the array's shape or dtype does not go with the others.
    [[noreturn]] void misfit(std::string_view array) const;

    /// Throws `ErrorKind::Unsupported`: the settings are absent, or name a method that is not this scheme's.
    [[noreturn]] void refuseMethod() const;

private:
    const Checkpoint& m_stored;
    const Siblings& m_siblings;
    std::string m_key;
    const Json& m_settings;
};

struct MissingArray : Error {
    explicit MissingArray(const std::string& name) : Error(ErrorKind::Malformed, name) {}
};

/// Throws `ErrorKind::Unsupported`. `reason` completes "This weight is quantized, and".
[[noreturn]] void giveUp(const std::string& reason);

struct Decoding {
    std::string encoding;
    Shape shape; ///< In the order of `weights`.
    Floats weights;
    double usualError = 0;     ///< See `Packing`.
    bool isTransposed = false; ///< The weight has the last two axes the other way round.
};

/// One row of the table in schemes.cpp.
struct Scheme {
    std::string_view name; ///< The encoding of a weight that cannot be decoded.

    /// All that a weight may have, the codes first. A star stands for the last part of the weight's own key, which is
    /// "weight" for an array that has none.
    std::vector<std::string_view> arrays;

    /// Asked for each weight that has one of the arrays. It goes by names, dtypes and settings.
    bool (*recognises)(const Candidate& weight);

    /// Reads no more than a few small arrays. Throws where the weight is damaged, or cannot be known.
    Decoding (*decode)(const Candidate& weight);
};

std::span<const Scheme* const> allSchemes();

const Scheme& awqScheme();
const Scheme& bnb4BitScheme();
const Scheme& bnb8BitScheme();
const Scheme& compressedTensorsScheme();
const Scheme& fp8Scheme();
const Scheme& gptOssScheme();
const Scheme& gptqScheme();
const Scheme& mlxScheme();

// What the schemes have in common.

constexpr double e2m1Error = 0.115;
constexpr double fp8Error = 0.027;

/// The usual error of evenly spaced codes, of which `count` share a scale.
double roundingError(std::uint64_t bits, std::uint64_t count);

/// The tiles of an array with one scale in all, one for each row, or one for each `block` if that is given. Empty if
/// `scales` is none of these.
std::optional<encodings::Tiling> tilingOf(const Shape& weight, const Shape& scales, const Json& block = {});

} // namespace ckpt::layouts

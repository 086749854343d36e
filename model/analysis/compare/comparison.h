#pragma once

#include "model/analysis/compare/difference.h"
#include "model/analysis/compare/pairing.h"
#include "model/analysis/scan/scan_results.h"
#include "model/analysis/structure/layer_map.h"

#include <array>

namespace ckpt {

enum class Change : std::uint8_t { Changed, Identical, Reshaped, Added, Removed, Incomparable };

constexpr std::array allChanges = {Change::Changed, Change::Identical, Change::Reshaped,
                                   Change::Added,   Change::Removed,   Change::Incomparable};

std::string_view nameOf(Change change);

/// How many entries there are of each kind of change.
class ChangeCounts {
public:
    std::uint64_t& operator[](Change change) { return m_counts.at(static_cast<std::size_t>(change)); }
    std::uint64_t operator[](Change change) const { return m_counts.at(static_cast<std::size_t>(change)); }
    std::uint64_t total() const;
    std::uint64_t different() const { return total() - (*this)[Change::Identical]; }

private:
    std::array<std::uint64_t, allChanges.size()> m_counts = {};
};

/// How far a quantized weight is from the more exact side of its pair.
struct QuantizationCost {
    double error = 0;      ///< Relative L2, over that side's norm.
    double usualError = 0; ///< For the encodings. 0 where there is none.

    double signalToNoise() const; ///< In decibels.
    bool isExcessive() const;
};

/// One side is the other, rounded to a narrower type.
struct Rounding {
    DType dtype{};
    bool isOfA = true; ///< B is A, rounded.

    bool operator==(const Rounding&) const = default;
};

struct TensorPair : NamePair {
    Change change = Change::Incomparable;
    std::optional<Difference> difference{}; ///< Of a pair that is identical or changed.
    std::string obstacle{};                 ///< Why a pair is incomparable, as a sentence.
    std::optional<QuantizationCost> cost{}; ///< Of a changed pair whose encodings differ.
    std::optional<Rounding> rounding{};     ///< Of a changed pair that a cast explains entirely.
    std::optional<Difference> common{};     ///< Of a pair that grew or shrank along one axis: the part that both have.
    bool isWeight = false;
};

struct ValuePair : NamePair {
    Change change = Change::Incomparable;
    std::string textA{};
    std::string textB{};
};

struct ComparisonOptions {
    PairingOptions pairing{};
    Tolerance tolerance{};

    bool operator==(const ComparisonOptions&) const = default;
};

struct ComparedFile {
    SharedManifest checkpoint;
    std::shared_ptr<const ScanResults> scan{}; ///< The result of checking its checksums.
    std::vector<std::string> damage{};         ///< What is wrong with the file, such that parts may have gone unseen.

    const Tensor& tensorAt(NodeId name) const { return checkpoint->tensor(checkpoint->tensorAt(name)); }
    const Placement& placementAt(NodeId name) const { return checkpoint->placementOf(checkpoint->tensorAt(name)); }

    /// Whether the tensor has values that can be trusted.
    bool canRead(NodeId name) const;
};

/// Everything in which two checkpoints differ or agree. Each list is in the natural order of its names.
struct Comparison {
    ComparedFile a;
    ComparedFile b;
    ComparisonOptions options{};
    std::vector<TensorPair> tensors{};
    std::vector<ValuePair> values{};
    std::vector<ValuePair> metadata{}; ///< Shown, but never a difference.
    std::vector<Inference> inferences{};
    std::vector<std::string> warnings{};

    /// The pairs of weights, as places in `tensors`, and how their names lie in layers.
    std::vector<std::size_t> weights{};
    LayerMap layers{};

    /// Of a pair that has that side, with any conversion undone.
    Shape shapeInA(const NamePair& pair) const { return pair.ofA.undo(a.tensorAt(*pair.a).shape()); }
    Shape shapeInB(const NamePair& pair) const;

    ChangeCounts tensorCounts() const;
    ChangeCounts valueCounts() const;

    /// Never true of a damaged file, or with an incomparable pair.
    bool isIdentical() const;

    /// The tensors from the largest change to the smallest.
    std::vector<const TensorPair*> ranked() const;
};

using SharedComparison = std::shared_ptr<const Comparison>;

/// The lengths of change bars. It is logarithmic: a step counter moves a million times as far as a fine-tuned weight.
class ChangeScale {
public:
    explicit ChangeScale(const Comparison& comparison);

    /// Powers of ten that enclose every finite relative change above zero.
    double low() const { return m_low; }
    double high() const { return m_high; }

    /// From 0, for no change, to 1. New NaN and a change from all zeros get the most.
    double shareOf(const Difference& difference) const;

private:
    double m_low = 0.01;
    double m_high = 1;
};

/// A sort key for pairs.
struct ChangeRank {
    int kind = 0;          ///< From the top: changed NaN and Inf, other changes, and then the other kinds.
    bool isWeight = false; ///< An optimizer's moments move a thousand times as far, and would bury the weights.
    double size = 0;

    auto operator<=>(const ChangeRank&) const = default;
};

ChangeRank changeRank(Change change);
ChangeRank changeRank(const TensorPair& pair);

} // namespace ckpt

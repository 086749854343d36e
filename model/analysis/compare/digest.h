#pragma once

#include "model/analysis/compare/comparison.h"
#include "model/analysis/structure/family.h"

/// A comparison in terms of the model: which of its parts moved, and which settings changed.
namespace ckpt {

/// Some pairs of weights, taken together.
struct PooledChange {
    ChangeCounts counts{};
    std::uint64_t rounded = 0; ///< Of the changed ones, those that a cast explains.
    Difference difference{};
    const TensorPair* mostChanged = nullptr;

    void add(const TensorPair& pair);
};

PooledChange changeOf(const Comparison& comparison, const LayerMap::Cell& cell);

/// Those that the model has, in the order of the families.
std::vector<std::pair<Family, PooledChange>> changesByFamily(const Comparison& comparison);

/// The layers that changed, by their names, from the largest relative change down.
std::vector<std::pair<std::string, double>> layersByChange(const Comparison& comparison);

/// The plain values and metadata that both sides have, and that differ.
std::vector<const ValuePair*> changedSettings(const Comparison& comparison);

/// "Only attention changed. Frozen: embeddings and norms." or "B is A cast to bfloat16." Empty if no weight differs.
std::string summaryByKind(const Comparison& comparison);

} // namespace ckpt

#pragma once

#include "model/analysis/compare/conversion.h"
#include "model/analysis/compare/name_matcher.h"
#include "model/core/manifest.h"

#include <map>
#include <span>

/// From a model that llama.cpp converted, back to its original from Hugging Face.
namespace ckpt {

/// As llama.cpp names it. Empty for a checkpoint that does not say.
std::string architectureOf(const Manifest& checkpoint);

struct Translation {
    std::map<NodeId, Conversion> conversions{};
    std::optional<Inference> inference{};
    std::string warning{};
};

/// Gives each of `names`, which are those of `nodes`, the one of `originals` that it was made from.
Translation translateNames(const Manifest& converted, std::string_view label, std::span<const NodeId> nodes,
                           std::span<MatchName> names, std::span<const MatchName> originals);

} // namespace ckpt

#pragma once

#include "model/analysis/compare/conversion.h"
#include "model/analysis/compare/name_matcher.h"
#include "model/core/manifest.h"

#include <span>

/// From a model that llama.cpp converted, back to its original from Hugging Face.
namespace ckpt {

/// As llama.cpp names it. Empty for a checkpoint that does not say.
std::string architectureOf(const Manifest& checkpoint);

/// The entries of one checkpoint that take part in a comparison. The lists are equally long.
struct NamedEntries {
    std::vector<NodeId> nodes{};
    std::vector<MatchName> names{};
    std::vector<Conversion> conversions{};

    void add(NodeId node, MatchName name, const Conversion& conversion = {});
};

struct Translation {
    std::optional<Inference> inference{};
    std::string warning{};
};

/// Gives each entry the one of `originals` that it was made from, and its conversion. A stack of experts becomes an
/// entry for each.
Translation translateNames(const Manifest& converted, std::string_view label, NamedEntries& entries,
                           std::span<const MatchName> originals);

} // namespace ckpt

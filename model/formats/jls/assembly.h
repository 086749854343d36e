#pragma once

#include "model/formats/jls/field_counts.h"

namespace ckpt::jls {

struct Assembled {
    julia::Refs values;                     ///< One for each call of `serialize`.
    std::optional<std::uint64_t> surplus{}; ///< The offset of tokens after those, which held no array.
};

/// Puts the tokens' objects into their holders. Where the tokens end too soon, `damage` says why.
Assembled assemble(julia::Graph& graph, std::span<const Token> tokens, const FieldCounts& counts,
                   const std::function<const Finding*()>& damage);

/// For tokens that fit no counts: the arrays alone, GPU arrays with their types.
julia::Refs looseArraysOf(std::span<const Token> tokens);

} // namespace ckpt::jls

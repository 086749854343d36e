#pragma once

#include "model/formats/jls/lexer.h"

/// Finds where the fields of each struct end, which the file leaves to the struct's definition.
///
/// All instances of a struct have as many fields, a value fits the type that its holder declares, and the values end
/// with the file. A search tries counts, the likeliest first, until all of that holds.
namespace ckpt::jls {

struct Leeway {
    bool newerVersions = false; ///< A well-known struct may have more fields than we know of.
    bool unevenCounts = false;  ///< Instances of a struct need not agree, which leaves far fewer dead ends.
    bool cut = false;           ///< The tokens may end within a value.
    bool leftovers = false;     ///< They may go on after one.
};

struct FieldCounts {
    /// How many items each token has. Empty for a struct that the tokens end in, if nothing else tells.
    std::vector<std::optional<std::uint64_t>> ofTokens;

    /// The structs whose count was not known beforehand, by their types without parameters.
    julia::Refs inferred;
};

enum class SearchResult : std::uint8_t { Found, Impossible, GaveUp };

/// Each step takes one from `stepsLeft`.
SearchResult findFieldCounts(julia::Graph& graph, std::span<const Token> tokens, Leeway leeway, std::int64_t& stepsLeft,
                             FieldCounts& counts);

} // namespace ckpt::jls

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ckpt {

/// A part of the names that only one side has, or that each side spells in its own way.
struct Inference {
    std::string inA{}; ///< With its separator, as in "module.". Empty where only B has one.
    std::string inB{};
    std::size_t matches = 0; ///< The tensors that it paired.
    std::string method{};    ///< Where it is more than leaving those out. It completes "They were paired by".
};

struct MatchName {
    std::string text; ///< Dotted. Matching takes the inferred parts out of it.
    bool isTensor = true;
    std::optional<std::size_t> partner{}; ///< Its place on the other side.
};

/// Gives partners to equal names, and then to those that differ only by a wrapper or a prefix.
/// Where a name occurs several times on a side, its occurrences pair in order.
std::vector<Inference> matchNames(std::vector<MatchName>& a, std::vector<MatchName>& b);

} // namespace ckpt

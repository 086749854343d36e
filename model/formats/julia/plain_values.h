#pragma once

#include "model/codecs/julia/graph.h"
#include "model/core/value.h"

namespace ckpt::julia {

/// What stands behind any serialization hooks, unless the hook's own type says more.
Ref withoutHooks(Ref object);

/// Finds the objects that the tree shows on one line: numbers, text, functions, and tuples or lists of only those.
class PlainValues {
public:
    explicit PlainValues(std::stop_token stop) : m_stop(std::move(stop)) {}

    bool isPlain(Ref object) { return foldedSizeOf(object) > 0; }

    /// `object` must be plain.
    Value valueOf(Ref object);

    /// Whether a key can be its own name: it is plain, or a struct of plain fields such as a date.
    bool hasText(Ref key);
    std::string textOf(Ref key);

private:
    /// The number of values in it, or 0 if it is not plain.
    std::uint64_t foldedSizeOf(Ref object);

    /// For an array whose elements cannot be shown. The digest lets a diff tell two of them apart.
    const std::string& digestOf(Ref buffer);

    std::stop_token m_stop;
    std::unordered_map<Ref, std::uint64_t> m_foldedSizes;
    std::unordered_map<Ref, std::string> m_digests;
    Budget m_madeBytes{limits::textBytes}; ///< A shared object becomes a new value at each use.
    std::size_t m_depth = 0;
};

} // namespace ckpt::julia

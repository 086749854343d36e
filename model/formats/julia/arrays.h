#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::julia {

/// A tensor among Julia's values, with GPU wrappers and serialization hooks taken off.
struct FoundArray {
    Ref identity = nullptr;       ///< The same for every name of the tensor.
    Ref elementType = nullptr;    ///< Null if damage took it.
    Elements elements{};          ///< The storage has the placement, and bytes only if the file has the values.
    std::uint64_t byteOffset = 0; ///< Of a view, within the storage.
    bool shapeIsKnown = true;
    bool isPointerOnly = false;
    bool isWrapped = false; ///< The object is a type of its own around the array, which an export keeps.
    const Finding* damage = nullptr;
    Ref gpuType = nullptr;
    Ref axes = nullptr; ///< The type that names the parts of a ComponentArray.
};

/// Recognises numeric arrays, GPU arrays with or without their values, and whatever damage took.
std::optional<FoundArray> findArray(Ref object);

} // namespace ckpt::julia

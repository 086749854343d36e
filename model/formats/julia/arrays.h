#pragma once

#include "model/codecs/julia/graph.h"

namespace ckpt::julia {

/// A tensor among Julia's values, once the wrappers that are mere plumbing have been looked through.
struct FoundArray {
    Ref identity = nullptr;    ///< The same for every name of the tensor.
    Ref elementType = nullptr; ///< Null if damage took it.
    Elements elements{};       ///< The storage has the placement, and bytes only if the file has the values.
    bool shapeIsKnown = true;
    bool isPointerOnly = false;
    bool isWrapped = false; ///< The object is a type of its own around the array, which an export keeps.
    const Finding* damage = nullptr;
    Ref gpuType = nullptr;
    Ref axes = nullptr; ///< The type that names the parts of a ComponentArray.
};

/// Recognises numeric arrays, GPU arrays with or without their values, and whatever damage took.
std::optional<FoundArray> findArray(Ref object);

/// Whether this is an instance of a GPU package's array type, whose first parameters are the element type and the rank.
bool isGpuArray(const Object* object);

/// The same for a type alone, which only its name can tell.
bool isGpuArrayType(const Object* type);

} // namespace ckpt::julia

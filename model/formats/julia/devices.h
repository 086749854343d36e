#pragma once

#include "model/codecs/julia/graph.h"

/// The objects of Julia's GPU packages, and the devices that they ask for.
namespace ckpt::julia {

/// Whether this is an instance of a device's array type, whose first parameters are the element type and the rank.
/// A number that lives on a device counts as an array with no axes.
bool isGpuArray(const Object* object);

/// The same for a type alone, which only its name can tell.
bool isGpuArrayType(const Object* type);
bool isGpuNumberType(const Object* type);

/// The type of a random number generator that runs on a device, such as the one in a `Dropout` after `gpu(model)`.
bool isGpuGeneratorType(const Object* type);
bool isGpuGenerator(const Object* object);

bool isOfGpuPackage(const Object* type);

/// Of an array or a generator.
Placement placementOf(const Object* object);

/// Empty if the array does not record its shape.
std::optional<Shape> dimsOf(const Object* array);

/// Where an array's chain of first fields ends: at an address, or at values.
Ref memoryBehind(Ref array);

/// A struct's field by position, or null.
Ref itemOf(const Object* object, std::size_t position);

} // namespace ckpt::julia

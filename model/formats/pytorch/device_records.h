#pragma once

#include "model/formats/pytorch/storages.h"

namespace ckpt::pytorch {

/// Of a `torch.device` object, or of a device's name.
std::optional<Placement> deviceIn(const Object& object);

Object& makeDevice(Graph& graph, const Placement& placement);

/// Rewrites the location in a storage's persistent id.
void relocateStorage(Graph& graph, Object& persistentId, const python::Relocate& relocate);

/// Rewrites the other records: `torch.device` objects, the device that a rebuild function moves its tensor to, and the
/// device numbers of a DataParallel. Text is never changed in place, because the user's own strings may share it.
void relocateObject(python::Context& context, Object& object, const python::Relocate& relocate);

} // namespace ckpt::pytorch

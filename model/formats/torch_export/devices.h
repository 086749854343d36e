#pragma once

#include "model/formats/pytorch/storages.h"

/// A device is {"type": "cuda", "index": 0} wherever the schema has one. The index can be null or absent.
namespace ckpt::torch_export {

using pytorch::Graph;
using pytorch::Kind;
using pytorch::Object;

std::optional<Placement> placementIn(const Object& device);
Object& makeDevice(Graph& graph, const Placement& placement);

/// The JSON of a program with its devices moved: those of its values, and those among its operators' arguments.
std::string relocateProgram(std::string_view json, const python::Relocate& relocate);

} // namespace ckpt::torch_export

#pragma once

#include "model/formats/contract/format.h"

/// BSON.jl: one BSON document of variables, in which tagged documents spell Julia's values.
namespace ckpt::bson {

const Format& format();

/// Closes the documents that the cut left open with the twin's elements. No Julia value is decoded, so none changes.
WritePlan complete(const Twins& twins);

} // namespace ckpt::bson

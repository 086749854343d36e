#pragma once

#include "model/formats/contract/format.h"

/// BSON.jl: one BSON document of variables, in which tagged documents spell Julia's values.
namespace ckpt::bson {

const Format& format();

} // namespace ckpt::bson

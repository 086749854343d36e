#pragma once

#include "model/formats/contract/format.h"

/// Julia's Serialization module: a stream of tagged values, in which types have names and no definitions.
namespace ckpt::jls {

const Format& format();

/// The whole values of the cut file, and the twin's bytes from the same value on.
WritePlan complete(const Twins& twins);

} // namespace ckpt::jls

#pragma once

#include "model/formats/contract/format.h"

/// A tree in MessagePack, whose arrays are an extension type. Older Orbax saves have one such file too.
namespace ckpt::flax {

const Format& format();

bool recognises(const Input& input);
void read(const Input& input, CheckpointBuilder& builder);

} // namespace ckpt::flax

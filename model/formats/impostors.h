#pragma once

#include "model/formats/contract/format.h"

namespace ckpt {

/// Reports a checkpoint whose bytes were changed by treating it as text, and says whether it is one. Its reader would
/// find only nonsense, or worse, plausible values.
bool reportMangling(const Input& input, CheckpointBuilder& builder);

/// Says what a file is that no format recognises.
void reportImpostor(const Input& input, CheckpointBuilder& builder);

} // namespace ckpt

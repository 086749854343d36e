#pragma once

#include "model/formats/contract/format.h"

/// What `torch.jit.save` and LibTorch write: a module's objects, its code, and the constants of that code.
namespace ckpt::torchscript {

const Format& format();

} // namespace ckpt::torchscript

#pragma once

#include "model/formats/contract/format.h"

/// A pickle with no container around it, of NumPy arrays, PyTorch or Paddle tensors, or MXNet's optimizer states.
namespace ckpt::pickle {

const Format& format();

} // namespace ckpt::pickle

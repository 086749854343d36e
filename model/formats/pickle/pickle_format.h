#pragma once

#include "model/formats/contract/format.h"

/// A pickle with no container around it, of NumPy arrays, PyTorch tensors or MXNet's optimizer states.
namespace ckpt::pickle {

const Format& format();

} // namespace ckpt::pickle

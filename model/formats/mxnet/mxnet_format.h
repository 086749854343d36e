#pragma once

#include "model/formats/contract/format.h"

/// MXNet's .params: a count, the arrays, and then their names. Its .states are pickles; see mxnet_library.h.
namespace ckpt::mxnet {

const Format& format();

} // namespace ckpt::mxnet

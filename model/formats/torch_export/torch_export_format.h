#pragma once

#include "model/formats/contract/format.h"

/// What `torch.export.save` writes: a graph as JSON, with its weights, constants and example inputs.
namespace ckpt::torch_export {

const Format& format();

} // namespace ckpt::torch_export

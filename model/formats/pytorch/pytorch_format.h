#pragma once

#include "model/formats/contract/format.h"

/// What `torch.save` writes: a pickle and its storages, in a zip archive or, before PyTorch 1.6, one after the other.
namespace ckpt::pytorch {

const Format& format();

} // namespace ckpt::pytorch

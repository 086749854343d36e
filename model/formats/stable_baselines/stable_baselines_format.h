#pragma once

#include "model/formats/contract/format.h"

/// What a Stable-Baselines3 agent saves: a zip archive of its settings as JSON, and of `torch.save` files.
namespace ckpt::stable_baselines {

const Format& format();

} // namespace ckpt::stable_baselines

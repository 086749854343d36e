#pragma once

#include "model/layouts/huggingface/shards.h"

/// What `save_pretrained` writes, for a model or a PEFT adapter.
namespace ckpt::layouts {

/// The weights with their configuration, and any other sets of weights that they shadow. Empty if there are none.
std::optional<Save> findModel(const Listing& listing);

/// False, and nothing is added, if the place has no weights.
bool readModel(const Place& place, Assembly& assembly);

} // namespace ckpt::layouts

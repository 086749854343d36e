#pragma once

#include "model/core/checkpoint_builder.h"
#include "model/layouts/saves.h"

/// What a folder holds besides the checkpoint that is being read, or in place of one. It goes by names.
namespace ckpt::layouts {

bool isNamedLikeCheckpoint(std::string_view fileName);

/// Whether there is a save or a checkpoint's file in the folder, or a little way below it.
bool holdsCheckpoint(const std::string& folder);

/// For a folder that is not itself a checkpoint.
Finding describeFolder(const Listing& listing);

void noteWhatIsNotLoaded(const Listing& listing, const Save& save, CheckpointBuilder& builder);

} // namespace ckpt::layouts

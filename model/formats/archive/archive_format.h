#pragma once

#include "model/formats/contract/format.h"

/// A tar or zip archive with checkpoints that are stored uncompressed, and so can be read where they lie.
namespace ckpt::archive {

const Format& format();

} // namespace ckpt::archive

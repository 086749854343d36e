#pragma once

#include "model/core/manifest.h"

/// Suggested names for an export.
namespace ckpt {

/// NAME.TAG.EXT beside the source. For a folder it is a folder beside it, or one file if ranks have to be joined.
std::string taggedTarget(const Manifest& source, const std::string& tag);

/// NAME.cpu.EXT, or NAME.cuda0.EXT.
std::string suggestedTarget(const Manifest& source, const Placement& device = Placement::cpu());

} // namespace ckpt

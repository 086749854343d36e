#pragma once

#include "model/core/manifest.h"

/// Suggested names for an export.
namespace ckpt {

/// Whether the usual export is a file of another format: ranks have to be joined, or the source can only be copied.
bool isUsuallyConverted(const Manifest& source);

/// NAME.TAG.EXT beside the source. For a folder it is a folder beside it, unless it is usually converted.
std::string taggedTarget(const Manifest& source, const std::string& tag);

/// NAME.cpu.EXT, or NAME.cuda0.EXT.
std::string suggestedTarget(const Manifest& source, const Placement& device = Placement::cpu());

} // namespace ckpt

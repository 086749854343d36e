#pragma once

#include "model/formats/registry.h"

namespace ckpt {

/// Reads the structure of a file, of a folder, or of the folder that a file cannot do without, and none of the tensors'
/// values. Whatever goes wrong is a finding of the result; only cancelling throws.
SharedCheckpoint openCheckpoint(const std::string& path, const std::stop_token& stop = {});

/// The same, with the arrays of a quantized weight as the separate tensors that they are to their files.
SharedCheckpoint openAsStored(const std::string& path, const std::stop_token& stop = {});

/// As `openCheckpoint`, for all of the save that `file` belongs to, even if that file could be judged alone.
SharedCheckpoint openSaveOf(const std::string& file, const std::string& path, const std::stop_token& stop = {});

} // namespace ckpt

#pragma once

#include "model/export/edits.h"

namespace ckpt {

/// What a new file is to hold: the selected tensors and plain values, with the decisions applied. What stays behind
/// is noted in `preview`. A container's own metadata means something only in the same format.
SharedCheckpoint buildContent(const Checkpoint& source, const ExportRequest& request, const Decisions& decisions,
                              bool keepMetadata, ExportPreview& preview);

} // namespace ckpt

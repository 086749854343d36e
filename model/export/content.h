#pragma once

#include "model/export/decisions.h"
#include "model/formats/contract/format.h"

namespace ckpt {

struct NewFile {
    SharedCheckpoint content; ///< The selected tensors and plain values, with the decisions applied.
    WritePlan files;
};

/// Plans a file in `format` that is built from the source's tree. What stays behind is noted in `preview`. Throws
/// `ErrorKind::Refused` for an object that only its own code could turn into plain containers. With `keepsMetadata`,
/// that goes along although the format is not the source's.
NewFile planNewFile(const Checkpoint& source, const Format& sourceFormat, const Format& format, bool keepsMetadata,
                    const ExportRequest& request, const Decisions& decisions, const std::stop_token& stop,
                    ExportPreview& preview);

} // namespace ckpt

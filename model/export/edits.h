#pragma once

#include "model/export/donor.h"
#include "model/export/export.h"
#include "model/formats/contract/write_plan.h"

namespace ckpt {

/// Everything that an export changes, decided before any format is asked.
struct Decisions {
    Edits edits{};
    std::map<TensorId, TensorId> donorTensors{}; ///< Where each of `edits.fills` comes from.
};

/// Whether the source's own bytes are edited, or a new file is built from its tree.
enum class Route { Edit, Rebuild };

/// The nodes that a request covers.
std::vector<NodeId> selectedNodes(const Checkpoint& source, const ExportRequest& request);

/// Settles each lost tensor and each name, and lists the outcome in `preview`. Throws `ErrorKind::Refused` if lost
/// values would stay unanswered.
Decisions decide(const Checkpoint& source, const ScanResults& results, const ExportRequest& request,
                 const std::optional<Donor>& donor, Route route, ExportPreview& preview);

} // namespace ckpt

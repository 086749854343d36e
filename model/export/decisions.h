#pragma once

#include "model/export/donor.h"
#include "model/export/export_request.h"
#include "model/formats/contract/format.h"

namespace ckpt {

/// Everything that an export changes, decided before any format is asked.
struct Decisions {
    Edits edits{};
    const Checkpoint* donor = nullptr;
    std::map<TensorId, TensorId> donorTensors{}; ///< Where each of `edits.fills` comes from.
};

/// Whether the source's own bytes are edited, or a new file is built from its tree.
enum class Route { Edit, Rebuild };

/// The nodes that a request covers.
std::vector<NodeId> selectedNodes(const Checkpoint& source, const ExportRequest& request);

/// Settles each lost tensor, each dtype and each name, and lists the outcome in `preview`. Refuses if values are lost,
/// and the request neither fills nor drops them.
Decisions decide(const Checkpoint& source, const ScanResults& results, const ExportRequest& request,
                 const std::optional<Donor>& donor, const Format& target, Route route, ExportPreview& preview);

} // namespace ckpt

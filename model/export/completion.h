#pragma once

#include "model/export/donor.h"
#include "model/export/export.h"
#include "model/io/atomic_output.h"

namespace ckpt {

/// A cut checkpoint made whole from its twin, as a scratch file that the rest of an export treats like any source.
struct Completion {
    std::unique_ptr<AtomicOutput> scratch; ///< Never committed.
    SharedCheckpoint whole;
};

/// Whether damage may have taken entries with their names, so that the file itself no longer says what it lacks.
bool mayLackEntries(const Checkpoint& source, const Checkpoint& donor);

/// For a donor that only fills tensors by their paths. Refuses if the source would still lack some of its entries.
void requireAllEntries(const Checkpoint& source, const std::map<NodeId, std::string>& recoveredNames,
                       const Checkpoint& donor);

/// The format joins the two files. This holds the result against both, and lists in `preview` what it took.
/// Empty where the donor can only fill tensors by their paths. Throws `ErrorKind::Refused` if it is no twin, unless
/// the request allows for losses.
std::optional<Completion> completeFromTwin(const SharedCheckpoint& source, const ScanResults& results,
                                           const Donor& donor, const ExportRequest& request, const Effort& effort,
                                           ExportPreview& preview);

} // namespace ckpt

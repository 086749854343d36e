#pragma once

#include "model/analysis/scan/scan.h"
#include "model/export/donor.h"
#include "model/values/tensor_reader.h"

#include <map>

namespace ckpt {

/// Takes `known` if it is complete. Throws `ErrorKind::Refused` if the scan cannot be finished.
ScanResults scanForExport(const Checkpoint& checkpoint, const ScanOptions& options, const Effort& effort,
                          const ScanResults& known = {});

/// Whether it ends early, or was never finished.
bool isCut(const Checkpoint& checkpoint);

/// Refuses a file that fails a checksum over all of it, unless a cut explains that. Nothing tells which values are
/// wrong.
void requireTraceableDamage(const Checkpoint& checkpoint, const ScanResults& results);

/// The tensors with a name at or below `top` that are pointer-only or corrupt.
std::vector<TensorId> lostTensors(const Checkpoint& checkpoint, const ScanResults& results, NodeId top = rootNode);

/// Those that a run of zeros goes through. They would load, so only a donor makes them count as lost.
std::vector<TensorId> zeroedTensors(const Checkpoint& checkpoint, const ScanResults& results);

/// The entries whose real names damage took.
std::vector<NodeId> lostNames(const Checkpoint& checkpoint);

/// A plain number as a tensor with no axes. Empty for any other value.
std::optional<TensorReader> scalarOf(const Value& value);

struct DonorMatch {
    TensorId lost{};
    std::optional<NodeId> donorName{};
    std::string obstacle{}; ///< Without a match, why: "the donor's is float16 3×3".
};

/// Matches by path, dtype and shape. Where damage took the top of a path or a shape, what is left must fit exactly
/// one of the donor's tensors. So must all of a variable that the donor has under another name. If `takesNumbers`, a
/// Julia scalar may match a plain number.
std::vector<DonorMatch> matchDonor(const Checkpoint& source, std::span<const TensorId> lost, const Donor& donor,
                                   bool takesNumbers);

/// The donor's names for top-level entries that lost their own, where the match leaves no doubt.
std::map<NodeId, std::string> recoverNames(const Checkpoint& source, const Donor& donor);

} // namespace ckpt

#pragma once

#include "model/analysis/scan/scan_results.h"

#include <map>

namespace ckpt {

/// The tensors with a name at or below `top` that are pointer-only or corrupt.
std::vector<TensorId> lostTensors(const Checkpoint& checkpoint, const ScanResults& results, NodeId top = rootNode);

struct DonorMatch {
    TensorId lost{};
    std::optional<NodeId> donorName{};
    std::string obstacle{}; ///< Without a match, why: "the donor's is float16 3×3".
};

/// Matches by path, dtype and shape. Where damage took the top of a path or a shape, what is left must fit exactly
/// one of the donor's tensors.
std::vector<DonorMatch> matchDonor(const Checkpoint& source, std::span<const TensorId> lost, const Checkpoint& donor,
                                   const ScanResults& donorResults = {});

/// The donor's names for top-level entries that lost their own, where the match leaves no doubt.
std::map<NodeId, std::string> recoverNames(const Checkpoint& source, const Checkpoint& donor);

} // namespace ckpt

#pragma once

#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/scan_results.h"

/// What the evidence of a scan says about a model. docs/findings.md gives each rule with its margin.
namespace ckpt::rules {

struct Evidence {
    const Manifest& checkpoint;
    const ScanResults& results;
    const Roles& roles;
    const std::vector<bool>& isIgnored; ///< By tensor.
};

/// These are for a tensor that has a summary.
std::optional<Finding> judgeNonFinite(const Evidence& evidence, TensorId id);
std::optional<Finding> judgeOutliers(const Evidence& evidence, TensorId id);

/// For a plain value: weights are sometimes saved as lists.
std::optional<Finding> judgeList(const Evidence& evidence, NodeId id);

/// These weigh the tensors together, and say nothing until all have been read.
std::vector<Finding> judgeZeroRuns(const Evidence& evidence);
std::optional<Finding> judgeAdapter(const Evidence& evidence);

/// Whether a name is that of the factor of an adapter's update that starts at zero, such as `lora_B`.
bool startsAtZero(std::string_view path);

bool isAllZero(const Summary& summary);

} // namespace ckpt::rules

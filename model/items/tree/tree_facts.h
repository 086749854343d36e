#pragma once

#include "model/items/tree/columns.h"
#include "model/items/tree/row_findings.h"

namespace ckpt {

/// All that the rows of an outline show.
struct TreeFacts {
    const Outline& outline;
    const ScanResults& results;
    const RowFindings& findings;
    const TensorMarks& marks;

    const TensorMark* markOf(TensorId id) const;

    /// The number behind a tensor's cell, if it has one yet.
    std::optional<double> figure(TensorId id, TreeColumn column) const;
};

} // namespace ckpt

#pragma once

#include "model/formats/contract/write_plan.h"

#include <stop_token>

namespace ckpt {

/// A file that was cut short, and a whole one in the same format that the same code saved at another time.
struct Twins {
    const Checkpoint& cut;
    SharedBytes cutBytes;           ///< What `cut` was read from, which may be only the start of its file.
    const std::set<TensorId>& lost; ///< Of `cut`, with those that only reading their values showed to be.
    const Checkpoint& twin;
    std::stop_token stop;

    SharedBytes twinBytes() const { return twin.openFiles().front(); }

    bool isLost(NodeId id) const { return cut.node(id).kind == NodeKind::Tensor && lost.contains(cut.tensorAt(id)); }

    /// `reason` is a clause about the twin: "it has 6 arrays, and the source 8".
    [[noreturn]] void refuse(const std::string& reason) const;
};

/// For each node of `own`, the node of `other` with the same path, if there is one. Where each has a single top-level
/// group that the other lacks, the two are taken for one variable under two names.
std::vector<std::optional<NodeId>> counterpartsOf(const Checkpoint& own, const Checkpoint& other);

/// The plan for a file with these bytes.
WritePlan planBytes(const SharedBytes& bytes);

} // namespace ckpt

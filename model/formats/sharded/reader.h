#pragma once

#include "model/formats/sharded/index.h"

namespace ckpt::sharded {

/// What one shard gave to the tree of the whole.
struct Contribution {
    std::string name;
    SharedCheckpoint shard{};             ///< Null where there is none to open.
    std::map<NodeId, NodeId> nodes{};     ///< The whole's, by the shard's own.
    std::map<std::string, NodeId> keys{}; ///< The whole's node for each key that the index lists here.
    std::vector<NodeId> lacking{};        ///< Those of them that the shard does not hold.
};

/// Reads every shard into `builder`. The same files give the same ids, so the editor calls it again.
std::vector<Contribution> readShards(const Index& index, const std::string& indexPath, CheckpointBuilder& builder,
                                     const Formats& formats);

} // namespace ckpt::sharded

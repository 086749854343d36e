#pragma once

#include "model/layouts/assembly/layout.h"
#include "model/layouts/huggingface/shard_index.h"

/// One state dict in one file, or in shards with an index.
namespace ckpt::layouts {

constexpr std::string_view configName = "config.json";

/// Each index in the folder with its shards, and each family of shards that has no index.
std::vector<Save> findShardSets(const Listing& listing);

/// The name of the index of one of those, whether or not it is there.
std::string indexNameOf(const Save& set);

/// `lostIndex` is the code for shards that have none.
void readShardSet(const Save& set, const Place& place, Assembly& assembly, FindingCode lostIndex);

} // namespace ckpt::layouts

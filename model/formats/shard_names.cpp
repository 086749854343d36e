#include "model/formats/shard_names.h"

#include "model/formats/sharded/index.h"

namespace ckpt {

std::vector<std::string> shardNamesIn(const ByteSource& index)
{
    std::vector<std::string> names;
    for (auto& [name, tensors] : sharded::Index::read(index).tensorsByShard())
        names.push_back(std::move(name));
    return names;
}

} // namespace ckpt

#pragma once

#include "model/formats/contract/format.h"
#include "model/formats/contract/numbered_name.h"

namespace ckpt::layouts {

/// The JSON file that says which tensor of a state dict is in which shard.
struct ShardIndex {
    std::map<std::string, std::string> shardOf{};          ///< By the tensor's name.
    std::vector<std::pair<std::string, Value>> metadata{}; ///< Its numbers, texts and truth values.

    static bool recognises(const Input& input);

    /// Throws for damage.
    static ShardIndex read(const ByteSource& file, const std::stop_token& stop = {});

    /// The index in `file` with other keys, and new numbers for those of the `totals` that its metadata has. All else
    /// stays. `read` must have accepted the file.
    static std::string rewritten(const ByteSource& file, const std::map<std::string, std::string>& shardOf,
                                 const std::map<std::string, std::uint64_t>& totals);

    /// In natural order.
    std::vector<std::string> shards() const;
};

/// model-00002-of-00005.safetensors
struct ShardName {
    NumberedName name;
    std::uint32_t count;
    std::string indexName; ///< model.safetensors.index.json

    static std::optional<ShardName> parse(std::string_view fileName);
};

} // namespace ckpt::layouts

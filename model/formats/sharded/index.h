#pragma once

#include "model/core/value.h"
#include "model/formats/sharded/sharded_format.h"

namespace ckpt::sharded {

struct Index {
    std::map<std::string, std::string> shardOf{};          ///< By the tensor's name.
    std::vector<std::pair<std::string, Value>> metadata{}; ///< Its numbers, texts and truth values.

    /// Throws for damage.
    static Index read(const ByteSource& file, const std::stop_token& stop = {});

    /// The index in `file` with other keys, and new numbers for those of the `totals` that its metadata has. All else
    /// stays. `read` must have accepted the file.
    static std::string rewritten(const ByteSource& file, const std::map<std::string, std::string>& shardOf,
                                 const std::map<std::string, std::uint64_t>& totals);

    /// The shards in natural order, each with its tensors.
    std::vector<std::pair<std::string, std::vector<std::string>>> tensorsByShard() const;
};

/// A shard, or why there is none to open.
struct Shard {
    SharedCheckpoint content{};
    std::optional<Finding> failure{};

    /// `name` must stay within the index's folder. A symbolic link may lead anywhere, as in a Hugging Face cache.
    static Shard open(const std::string& indexPath, const std::string& name, const std::stop_token& stop,
                      const Formats& formats);
};

} // namespace ckpt::sharded

#pragma once

#include "model/formats/contract/numbered_name.h"
#include "model/layouts/saves.h"

#include <map>

namespace ckpt::layouts {

/// Files that differ only in their rank, such as optim_world_size_8_rank_R.pt.
struct RankFamily {
    NumberedName name;
    std::map<std::uint32_t, std::string> files{}; ///< By rank.

    static bool mayInclude(std::string_view fileName);
    static std::vector<RankFamily> among(std::span<const std::string> fileNames);

    /// What the name says it holds: "optim".
    std::string subject() const;

    /// The number of ranks, if the name gives it.
    std::optional<std::uint32_t> statedCount() const;
};

/// The families that are known to be ranks' files, together with the others of the same step.
std::vector<Save> findRankSaves(const Listing& listing);

} // namespace ckpt::layouts

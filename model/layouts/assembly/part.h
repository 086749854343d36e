#pragma once

#include "model/core/checkpoint.h"

#include <map>
#include <stop_token>

namespace ckpt::layouts {

/// Where a layout is read from, and where it goes in the tree.
struct Place {
    std::string folder{}; ///< Below the checkpoint's own. Empty, or with a final slash.
    NodeId parent = rootNode;
    bool isState = false; ///< The weights do not need what is here.

    std::string nameOf(std::string_view file) const { return folder + std::string(file); }
    Place under(NodeId group) const { return {folder, group, isState}; }
    Place asState() const { return {folder, parent, true}; }
    Place inFolder(const std::string& name) const { return {folder + name + "/", parent, isState}; }
};

/// One file of a checkpoint, read by itself, and what it gave to the tree of the whole.
struct Part {
    std::string name; ///< Below the checkpoint's folder.
    Place place{};
    SharedCheckpoint content{};       ///< Null where there is none to open.
    std::optional<Finding> failure{}; ///< Why it may lack entries. The message names the file.
    std::map<NodeId, NodeId> nodes{}; ///< The whole's, by the part's own.

    // For a shard.
    std::string index{};                  ///< The name of its index, which may be lost.
    std::map<std::string, NodeId> keys{}; ///< The whole's node for each key that the index lists here.
    std::vector<NodeId> lacking{};        ///< Those of them that the shard does not hold.
};

/// What an export needs in order to write a folder like the one that was read.
struct Recipe {
    std::vector<Part> parts{};
    std::vector<std::string> indexes{};
    std::vector<std::string> descriptions{}; ///< Configurations, which are copied as they are.
    std::string entry{};                     ///< The file that stands for the checkpoint. Empty if the folder does.
};

} // namespace ckpt::layouts

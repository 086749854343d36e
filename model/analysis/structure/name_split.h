#pragma once

#include <span>
#include <string>
#include <vector>

namespace ckpt {

/// "model.layers.17.mlp.up_proj.weight" is in the stack "model.layers", in layer "17", and of the kind
/// "mlp.up_proj.weight". A name outside any stack has its module for a layer, and its last step for a kind.
struct SplitName {
    std::string stack{};
    std::string layer{};
    std::string kind{};
    std::string expert{}; ///< Its number among a layer's experts, which are all of one kind.
};

std::vector<SplitName> splitNames(std::span<const std::string> names);

} // namespace ckpt

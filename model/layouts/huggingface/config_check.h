#pragma once

#include "model/layouts/assembly/json_file.h"

/// Whether the tensors below `weights` are what a configuration calls for. Architectures vary without end, so each rule
/// speaks only where no reading of the configuration fits. A message continues the name of the configuration's file.
namespace ckpt::layouts {

std::vector<Finding> checkModelConfig(const Json& config, const Manifest& tree, NodeId weights);
std::vector<Finding> checkAdapterConfig(const Json& config, const Manifest& tree, NodeId weights);

} // namespace ckpt::layouts

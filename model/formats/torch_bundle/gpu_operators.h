#pragma once

#include "model/formats/contract/write_plan.h"

namespace ckpt::pytorch {

/// Refuses to move a model to the CPU if its program calls an operator that only a GPU has, since it would load and
/// then fail. `prefix` is what the program puts before the name of an operator.
void refuseGpuOperators(std::string_view program, std::string_view prefix, const Manifest& model,
                        const DeviceMap& devices);

} // namespace ckpt::pytorch

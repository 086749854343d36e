#pragma once

#include "app/cli/command.h"

namespace ckpt::cli {

std::unique_ptr<Command> devicesCommand();

} // namespace ckpt::cli

#pragma once

#include "app/cli/command.h"

namespace ckpt::cli {

std::unique_ptr<Command> watchCommand();

} // namespace ckpt::cli

#pragma once

#include "app/cli/command.h"

namespace ckpt::cli {

std::unique_ptr<Command> checkCommand();

} // namespace ckpt::cli

#pragma once

#include "app/cli/command.h"

namespace ckpt::cli {

/// Parses the arguments, and runs the command that they name.
ExitCode runCommandLine(std::span<const std::unique_ptr<Command>> commands, int argc, const char* const* argv);

} // namespace ckpt::cli

#include "app/cli/command_line.h"
#include "model/io/terminal.h"

#include <array>

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws for an option declared twice, which any test would show.
int main(int argc, char** argv)
{
    using namespace ckpt::cli;

    // In the order of --help.
    const std::array commands = {
        showCommand(),    checkCommand(),  diffCommand(),  exportCommand(),
        devicesCommand(), verifyCommand(), watchCommand(),
    };
    const ExitCode code = runCommandLine(commands, argc, argv);
    ckpt::exitIfInterrupted();
    return static_cast<int>(code);
}

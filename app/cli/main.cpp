#include "app/cli/command_line.h"
#include "model/io/terminal.h"

#include <array>
#include <iostream>

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws for an option declared twice, which any test would show.
int main(int argc, char** argv)
{
    using namespace ckpt::cli;

    // In the order of --help.
    const std::array commands = {
        showCommand(),    checkCommand(),  overviewCommand(), diffCommand(),  exportCommand(),
        devicesCommand(), verifyCommand(), watchCommand(),    serveCommand(),
    };
    const ExitCode code = runCommandLine(commands, argc, argv);
    std::cout.flush();
    ckpt::exitIfInterrupted();
    // A thread may still be freeing a large tree, and it must not see statics destroyed.
    ckpt::exitAtOnce(static_cast<int>(code));
}

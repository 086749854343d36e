#include "app/cli/check_command.h"
#include "app/cli/command_line.h"
#include "app/cli/devices_command.h"
#include "app/cli/diff_command.h"
#include "app/cli/export_command.h"
#include "app/cli/show_command.h"
#include "app/cli/verify_command.h"
#include "app/cli/watch_command.h"
#include "model/io/terminal.h"

#include <array>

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

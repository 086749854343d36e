#include "app/cli/command_line.h"

#include "model/core/address.h"
#include "model/io/terminal.h"

// The only file that includes CLI11, which takes longer to compile than all the commands together.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cmath>

namespace ckpt::cli {
namespace {

constexpr const char* overview = "Check, compare and repair model checkpoints, without their framework or a GPU.";
constexpr const char* footer = R"(Examples:
  checkpoint-cli check model.pt                  is it whole, and will it load here?
  checkpoint-cli export model.pt model.cpu.pt    move it to the CPU
  checkpoint-cli diff epoch3.jld2 epoch4.jld2    what changed?
  checkpoint-cli check gpu1:runs/model.pt        on another machine, through ssh
  checkpoint-cli check --help                    more about one command

Exit codes: 0 fine, 1 a problem or a difference was found, 2 the job could not be done.)";

class Declarations final : public Arguments {
public:
    explicit Declarations(CLI::App& command) : m_command(command) {}

    void positional(const char* name, std::string& value, const char* help) override
    {
        m_command.add_option(name, value, help)->required()->type_name("");
    }

    void positionals(const char* name, std::vector<std::string>& values, const char* help) override
    {
        collect(name, values, help)->required()->type_name("")->expected(1, -1)->allow_extra_args();
    }

    void flag(const char* name, bool& value, const char* help) override { m_command.add_flag(name, value, help); }

    void option(const char* name, const char* valueName, std::string& value, const char* help) override
    {
        m_command.add_option(name, value, help)->type_name(valueName);
    }

    void option(const char* name, const char* valueName, std::vector<std::string>& values, const char* help) override
    {
        collect(name, values, help)->type_name(valueName);
    }

    void option(const char* name, const char* valueName, double& value, const char* help) override
    {
        const auto store = [name, &value](const double& number) {
            if (!std::isfinite(number) || number < 0)
                throw CLI::ValidationError(name, "must be a finite number that is not negative");
            value = number;
        };
        m_command.add_option_function<double>(name, store, help)->type_name(valueName);
    }

    void count(const char* name, std::size_t& value, std::size_t most, const char* help) override
    {
        const auto store = [name, most, &value](const double& number) {
            if (std::floor(number) != number || number < 1 || number > static_cast<double>(most))
                throw CLI::ValidationError(name, "must be a whole number from 1 to " + std::to_string(most));
            value = static_cast<std::size_t>(number);
        };
        m_command.add_option_function<double>(name, store, help)->type_name("N");
    }

private:
    /// CLI11's own list options swallow the file names after them, and split "[a,b]", which is a valid glob.
    CLI::Option* collect(const char* name, std::vector<std::string>& values, const char* help)
    {
        const auto store = [&values](const CLI::results_t& results) {
            values = results;
            return true;
        };
        return m_command.add_option(name, store, help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }

    CLI::App& m_command;
};

bool namesHost(const CLI::App& command)
{
    const auto isRemote = [](const std::string& path) { return Address::resolve(path).isRemote(); };
    return std::ranges::any_of(command.get_options(), [&](const CLI::Option* option) {
        return option->get_positional() ? std::ranges::any_of(option->results(), isRemote)
                                        : option->check_lname("host") && !option->empty();
    });
}

ExitCode runGuarded(Command& command, const CLI::App& arguments, const HostOptions& hosts)
{
    Console console;
    try {
        if (!hosts.launcher.empty() && !namesHost(arguments))
            throw Refusal("--launcher is for HOST:PATH. On this machine, put the launcher before checkpoint-cli.");
        Session session(stopOnInterrupt(), hosts, console);
        return command.run(session, console);
    } catch (const std::bad_alloc&) {
        console.error("There is not enough memory.");
    } catch (const std::exception& failure) {
        console.error(failure.what());
    }
    return ExitCode::NotDone;
}

} // namespace

ExitCode runCommandLine(std::span<const std::unique_ptr<Command>> commands, int argc, const char* const* argv)
{
    CLI::App program(overview, "checkpoint-cli");
    program.allow_windows_style_options(false); // /runs/model.pt is a path.
    program.set_version_flag("--version", "checkpoint-cli " CKPT_VERSION, "Print the version and exit");
    program.require_subcommand(0, 1)->footer(footer);
    HostOptions hosts;
    for (const std::unique_ptr<Command>& command : commands) {
        const Command::Usage usage = command->usage();
        CLI::App* parser = program.add_subcommand(usage.name, usage.summary);
        parser->footer(std::string("Examples:\n") + usage.examples)->group("Commands");
        Declarations declarations(*parser);
        command->declare(declarations);
        if (parser->get_name() == "serve")
            continue;
        declarations.option("--launcher", "COMMAND", hosts.launcher,
                            "On a host, work through this, such as 'srun --gres=gpu:1'");
        declarations.flag("--install", hosts.mayInstall,
                          "Put this program in your cache folder on a host that lacks it");
    }

    try {
        program.parse(argc, argv);
    } catch (const CLI::ParseError& failure) {
        return program.exit(failure) == 0 ? ExitCode::Fine : ExitCode::NotDone;
    }
    for (const std::unique_ptr<Command>& command : commands) {
        if (program.got_subcommand(command->usage().name))
            return runGuarded(*command, *program.get_subcommands().front(), hosts);
    }
    std::cerr << program.help();
    return ExitCode::NotDone;
}

} // namespace ckpt::cli

#include "app/browser/main_window.h"
#include "app/browser/preferences.h"
#include "app/browser/workspace.h"
#include "model/core/address.h"
#include "model/io/child_process.h"
#include "model/io/desktop/desktop.h"
#include "model/io/paths.h"
#include "model/io/terminal.h"
#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/remote/client/hosts.h"
#include "model/remote/engines/routing_engine.h"
#include "views/hosts/login_prompt.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QDir>

#include <algorithm>
#include <cstdio>
#include <span>

using namespace ckpt;

namespace {

struct Program {
    Q_DECLARE_TR_FUNCTIONS(Program)
};

/// Qt can also be told of a display, or to do without one.
bool canOpenWindow(std::span<char*> arguments)
{
    return hasDisplay() || !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM") ||
           std::ranges::any_of(arguments, [](std::string_view each) {
               return each.ends_with("-platform") || each.ends_with("-display");
           });
}

bool asksForText(std::span<char*> arguments)
{
    return std::ranges::any_of(arguments, [](std::string_view each) {
        return each == "-h" || each == "--help" || each == "-v" || each == "--version";
    });
}

struct Request {
    std::vector<std::string> paths{};
    bool isComparison = false;
};

/// From the root here, or from the home folder on a host.
std::string anchored(const std::string& argument)
{
    Address address = Address::resolve(argument);
    if (!isAbsolute(address.path) && !(address.isRemote() && address.path.starts_with('~')))
        address.path = joinPath(address.isRemote() ? "~" : pathFromQString(QDir::currentPath()), address.path);
    return address.toString();
}

/// Answers --help, --version and a mistake, and ends the program if it does.
Request requestIn(std::span<char*> arguments)
{
    QCommandLineParser parser;
    parser.setApplicationDescription(Program::tr("Open, check, compare and repair model checkpoints.\n"
                                                 "Where there is no display, checkpoint-cli does the same."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"compare", Program::tr("Compare two checkpoints: --compare A B.")});
    parser.addPositionalArgument(
        "FILE", Program::tr("Checkpoints to open, each in a tab. One may be [USER@]HOST:PATH."), "[FILE...]");
    parser.process(*QCoreApplication::instance());

    // The parser's strings have lost any bytes that are not valid text, so they only pick out the arguments.
    std::vector<std::string> paths;
    for (const std::string argument : arguments.subspan(1)) {
        if (!argument.empty() && parser.positionalArguments().contains(pathToQString(argument)))
            paths.push_back(anchored(argument));
    }
    if (parser.isSet("compare") && paths.size() != 2) {
        std::fprintf(stderr, "%s\n", qPrintable(Program::tr("--compare takes two checkpoints: --compare A B.")));
        exitAtOnce(2);
    }
    return {paths, parser.isSet("compare")};
}

/// ssh runs this program once more for each of its questions, so a secret never passes through the window's process.
constexpr auto askingVariable = "CHECKPOINT_BROWSER_ASKS_FOR_SSH";

int askForSsh(const std::string& question)
{
    int count = 1;
    std::string name = "checkpoint-browser";
    char* arguments = name.data(); // Qt must not take a host's question for one of its options.
    const QApplication application(count, &arguments);
    QGuiApplication::setApplicationDisplayName(Program::tr("Checkpoint Browser"));
    applyTheme(preferences::colorScheme());
    LoginPrompt prompt(toQString(question), qEnvironmentVariable("SSH_ASKPASS_PROMPT"));
    if (prompt.exec() != QDialog::Accepted)
        return 1;
    std::puts(prompt.answer().toLocal8Bit().constData());
    return 0;
}

int runWindow(Engine& engine, remote::Hosts& hosts, const Request& request)
{
    QGuiApplication::setApplicationDisplayName(Program::tr("Checkpoint Browser"));
    QGuiApplication::setDesktopFileName("checkpoint-browser");
    applyTheme(preferences::colorScheme());
    MainWindow window(engine, hosts);
    window.show();
    if (request.isComparison) {
        window.keepTabsToItself();
        window.workspace().compare(request.paths[0], request.paths[1]);
    } else if (request.paths.empty()) {
        window.restoreTabs();
    } else {
        for (const std::string& path : request.paths)
            window.workspace().open(path);
    }
    return QApplication::exec();
}

} // namespace

int main(int argc, char** argv)
{
    QCoreApplication::setOrganizationName("checkpoint-browser");
    QCoreApplication::setApplicationName("checkpoint-browser");
    QCoreApplication::setApplicationVersion(CKPT_VERSION);

    if (qEnvironmentVariableIsSet(askingVariable) && argc == 2)
        return askForSsh(argv[1]);

    // Without a display, QApplication would abort with a page about plug-ins.
    if (const std::span arguments(argv, argc); asksForText(arguments) || !canOpenWindow(arguments)) {
        const QCoreApplication application(argc, argv);
        requestIn(arguments);
        std::fprintf(
            stderr, "%s\n",
            qPrintable(Program::tr("There is no display to open a window on. Try checkpoint-cli check FILE.")));
        return 2;
    }

    const QApplication application(argc, argv);
    // In the portable archive the running program is a loader, which only the launcher in bin/ knows how to call.
    const std::string window = findWorker("checkpoint-browser").value_or(ownProgram());
    remote::Hosts hosts(backgroundJobs(), remote::Hosts::overSsh({"SSH_ASKPASS=" + window, "SSH_ASKPASS_REQUIRE=force",
                                                                  askingVariable + std::string("=1")}));
    const std::unique_ptr<Engine> engine = makeRoutingEngine(backgroundJobs(), hosts);
    const int status = runWindow(*engine, hosts, requestIn(std::span(argv, argc)));

    // A cancelled export removes its unfinished file. A job that hangs on a dead mount must not keep us alive, nor
    // see the program's statics destroyed.
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    if (!backgroundJobs().waitForAll(std::chrono::seconds(5)))
        exitAtOnce(status);
    return status;
}

#include "app/browser/main_window.h"
#include "app/browser/preferences.h"
#include "app/browser/workspace.h"
#include "model/engine/local_engine.h"
#include "model/io/desktop/desktop.h"
#include "model/io/paths.h"
#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"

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

/// Answers --help, --version and a mistake, and ends the program if it does.
Request requestIn(std::span<char*> arguments)
{
    QCommandLineParser parser;
    parser.setApplicationDescription(Program::tr("Open, check, compare and repair model checkpoints.\n"
                                                 "Where there is no display, checkpoint-cli does the same."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"compare", Program::tr("Compare two checkpoints: --compare A B.")});
    parser.addPositionalArgument("FILE", Program::tr("Checkpoints to open, each in a tab."), "[FILE...]");
    parser.process(*QCoreApplication::instance());

    // The parser's strings have lost any bytes that are not valid text, so they only pick out the arguments.
    std::vector<std::string> paths;
    for (const std::string argument : arguments.subspan(1)) {
        if (!argument.empty() && parser.positionalArguments().contains(pathToQString(argument)))
            paths.push_back(joinPath(pathFromQString(QDir::currentPath()), argument));
    }
    if (parser.isSet("compare") && paths.size() != 2) {
        std::fprintf(stderr, "%s\n", qPrintable(Program::tr("--compare takes two checkpoints: --compare A B.")));
        std::quick_exit(2);
    }
    return {paths, parser.isSet("compare")};
}

int runWindow(Engine& engine, const Request& request)
{
    QGuiApplication::setApplicationDisplayName(Program::tr("Checkpoint Browser"));
    QGuiApplication::setDesktopFileName("checkpoint-browser");
    applyTheme(preferences::colorScheme());
    MainWindow window(engine);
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
    const std::unique_ptr<Engine> engine = makeLocalEngine(backgroundJobs());
    const int status = runWindow(*engine, requestIn(std::span(argv, argc)));

    // A cancelled export removes its unfinished file. A job that hangs on a dead mount must not keep us alive, nor
    // see the program's statics destroyed.
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    if (!backgroundJobs().waitForAll(std::chrono::seconds(5)))
        std::quick_exit(status);
    return status;
}

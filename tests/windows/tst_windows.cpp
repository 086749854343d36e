#include "model/core/address.h"
#include "model/core/shell.h"
#include "model/export/export.h"
#include "model/io/atomic_output.h"
#include "model/io/child_process.h"
#include "model/io/duplex.h"
#include "model/io/spool.h"
#include "model/io/terminal.h"
#include "model/io/worker_process.h"
#include "model/layouts/open.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QDir>
#include <QProcess>
#include <QTest>

#include <windows.h>

#include <thread>

using namespace ckpt;
using namespace ckpt::test;
using namespace std::chrono_literals;

namespace {

constexpr auto sample = "folders/sharded/model-00001-of-00003.safetensors";

/// This program is also the child that the tests start.
int actAsChild(std::string_view role, std::span<char*> arguments)
{
    if (role == "repeat") {
        for (const char* argument : arguments)
            writeText(stdout, std::string(argument) + "|");
        writeText(stderr, "Done.");
        return 0;
    }
    if (role == "draft") {
        AtomicOutput output(arguments[0], AtomicOutput::Kind::File);
        output.addFile().writeText("unfinished");
        ::TerminateProcess(::GetCurrentProcess(), 1);
    }
    if (role == "wait")
        std::this_thread::sleep_for(1h);

    limitOwnMemory(gibibyte);
    limitOwnCpuTime(1s);
    Channel parent = channelToParent();
    if (role == "echo") {
        while (const std::optional<Bytes> message = parent.receive<Bytes>())
            parent.send<Bytes>(*message);
    }
    if (role == "abort")
        std::abort();
    if (role == "crash")
        ::RaiseException(STATUS_ACCESS_VIOLATION, 0, 0, nullptr);
    for (std::atomic<int> turns = 0; role == "spin"; ++turns) {
    }
    return 7;
}

void writeAtomically(const std::string& path, std::string_view text, IfExists ifExists = IfExists::Refuse)
{
    AtomicOutput output(path, AtomicOutput::Kind::File);
    output.addFile().writeText(text);
    output.commit(ifExists);
}

std::string textAt(const std::string& path)
{
    return File(path).readText(kibibyte);
}

} // namespace

// NOLINTBEGIN(modernize-raw-string-literal): moc cannot read a raw string with a quote in it.

/// What differs on Windows. The other tests run there too.
class TestWindows : public QObject {
    Q_OBJECT

private slots:
    void takesPathsApart()
    {
        QCOMPARE(folderOf(R"(C:\runs\a.pt)"), R"(C:\runs)");
        QCOMPARE(folderOf(R"(C:\runs\)"), R"(C:\)");
        QCOMPARE(folderOf("C:/"), "C:/");
        QCOMPARE(folderOf(R"(\\server\share\a.pt)"), R"(\\server\share\)");
        QCOMPARE(fileNameOf("C:a.pt"), "a.pt");
        QCOMPARE(joinPath("C:", "a.pt"), "C:a.pt");
        QCOMPARE(joinPath("runs", R"(D:\a.pt)"), R"(D:\a.pt)");
        QCOMPARE(joinPath("node:/runs", "a.pt"), "node:/runs/a.pt");
        QCOMPARE(pathInside("node:/runs", "c:a.pt"), "node:/runs/c:a.pt");
        QCOMPARE(absolutePath(R"(C:\runs\old\..\a.pt)"), "C:/runs/a.pt");
        QCOMPARE(absolutePath(R"(\\server\share\a.pt)"), "//server/share/a.pt");
    }

    void aDriveIsNoHost()
    {
        for (const char* path : {R"(C:\a.pt)", "c:/a.pt", "D:a.pt", R"(\\server\share\a.pt)", R"(\\?\C:\a.pt)"})
            QVERIFY2(!Address::parse(path).isRemote(), path);
        QCOMPARE(Address::resolve("gpu:/runs/a.pt").host, "gpu");
        QCOMPARE(Address::resolve("gpu:a.pt").host, "gpu");
        QCOMPARE(Address::resolve("gpu:").host, "gpu");
        QCOMPARE(Address::resolve("me@c:a.pt").host, "me@c");
    }

    void aNameFromAFileStaysInItsFolder()
    {
        for (const char* name : {R"(..\a)", R"(b\..\..\a)", R"(b/..\../a)", R"(.. \a)", R"(C:\a)", "C:a", R"(\a)",
                                 R"(\\server\share\a)", "//server/share/a", "a:stream", "NUL", R"(b\con)", "COM1"})
            QVERIFY2(!staysInFolder(name), name);
        for (const char* name : {"a", R"(b\a)", "./a", "..a", "console.bin"})
            QVERIFY2(staysInFolder(name), name);
    }

    void anIndexCannotLeadOutOfItsFolder()
    {
        const Scratch scratch;
        const std::string outside = scratch.write("outside.safetensors", readFile(fixture(sample)));
        QVERIFY(QDir().mkdir(QString::fromStdString(scratch.path("model"))));
        for (const std::string& shard : Names{R"(..\\outside.safetensors)", outside}) {
            const SharedCheckpoint model = openCheckpoint(scratch.write(
                "model/model.safetensors.index.json", asBytes("{\"weight_map\": {\"w\": \"" + shard + "\"}}")));
            QCOMPARE(model->files().size(), 1U);
            QVERIFY(model->findings().front().message.find("outside the folder") != std::string::npos);
        }
    }

    void anOutputCannotLeadOutOfItsFolder()
    {
        const Scratch scratch;
        AtomicOutput output(scratch.path("copy"), AtomicOutput::Kind::Folder);
        QVERIFY_THROWS_EXCEPTION(Error, output.addFile(R"(..\..\a)"));
        QVERIFY(isMissing(scratch.path("a")));
    }

    void usesLongPathsInAnyScript()
    {
        const Scratch scratch;
        std::string folder = scratch.folder();
        for (int depth = 0; depth < 5; ++depth)
            QVERIFY(
                native::createFolder(folder += "\\模型 λ 🧪" + std::string(70, 'x'), native::Permissions::OwnerOnly));
        const std::string target = joinPath(folder, "весы.pt");
        Export(openFixture(sample), {.target = target}).run();
        QCOMPARE(listFolder(folder), Names{"весы.pt"});
        QCOMPARE(tensorPaths(*openCheckpoint(target)), tensorPaths(*openFixture(sample)));
    }

    void anOpenCheckpointNeverBlocksASave()
    {
        const Scratch scratch;
        const std::string folder = scratch.copyFixture("folders/sharded");
        const std::string shard = joinPath(folder, fileNameOf(sample));
        const SharedCheckpoint model = openCheckpoint(folder);
        QVERIFY(!numbersAt(*model, tensorPaths(*model).front()).empty());

        auto* const alone = ::CreateFileA(shard.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
        QVERIFY(alone != INVALID_HANDLE_VALUE);
        QVERIFY(stampOf(shard)); // A watcher still sees it grow.
        ::CloseHandle(alone);
        // As Python's os.replace and os.rename do.
        QVERIFY(::MoveFileExA(scratch.write("next", asBytes("new")).c_str(), shard.c_str(), MOVEFILE_REPLACE_EXISTING));
        QVERIFY_THROWS_EXCEPTION(Error, model->throwIfChanged());
        QVERIFY(::MoveFileExA(folder.c_str(), scratch.path("older").c_str(), 0));
    }

    void aReadInProgressSharesItsFile()
    {
        const Scratch scratch;
        const std::string path = scratch.write("a.pt", asBytes("old"));
        const SharedHandle reading = native::openForReading(path);
        writeFile(path, asBytes("new"));
        Bytes bytes(3);
        QCOMPARE(native::readAt(*reading, 0, bytes), 3U);
        QCOMPARE(bytes.front(), std::byte{'n'});
        QCOMPARE(native::readAt(*reading, 5 * gibibyte, bytes), 0U);
    }

    void replacesAtOnceAndOnlyOnRequest()
    {
        const Scratch scratch;
        const std::string path = scratch.write("a.pt", asBytes("old"));
        QVERIFY_THROWS_EXCEPTION(Error, writeAtomically(scratch.path("A.PT"), "new"));
        {
            QFile user(QString::fromStdString(path));
            QVERIFY(user.open(QFile::ReadOnly));
            QVERIFY_THROWS_EXCEPTION(Error, writeAtomically(path, "new", IfExists::Replace));
        }
        QCOMPARE(textAt(path), "old");
        writeAtomically(path, "new", IfExists::Replace);
        QCOMPARE(textAt(path), "new");
        QCOMPARE(listFolder(scratch.folder()), Names{"a.pt"});
    }

    void theSourceIsNeverATargetInAnySpelling()
    {
        const Scratch scratch;
        const std::string source = scratch.write("a.safetensors", readFile(fixture(sample)));
        const std::optional<FileStamp> before = stampOf(source);
        for (const std::string& target : {scratch.path("A.SafeTensors"), scratch.folder() + R"(\.\a.safetensors)"})
            QVERIFY_THROWS_EXCEPTION(Error,
                                     Export(openCheckpoint(source), {.target = target, .replaceTarget = true}).run());
        QCOMPARE(stampOf(source), before);
    }

    void cleansUpAfterAKillButSparesALiveDraft()
    {
        const Scratch scratch;
        AtomicOutput live(scratch.path("live"), AtomicOutput::Kind::File);
        live.addFile().writeText("live");
        QProcess::execute(QCoreApplication::applicationFilePath(),
                          {"--as", "draft", QString::fromStdString(scratch.path("killed"))});
        QCOMPARE(listFolder(scratch.folder()).size(), 2U);
        writeAtomically(scratch.path("next"), "next");
        live.commit(IfExists::Refuse);
        QCOMPARE(listFolder(scratch.folder()), (Names{"live", "next"}));
    }

    void aSpoolLeavesNothingBehind()
    {
        const Scratch scratch;
        qputenv("TMPDIR", scratch.folder().c_str());
        QCOMPARE(spooled(*inMemory(Bytes(3, std::byte{'a'})))->readText(9), "aaa");
        qunsetenv("TMPDIR");
        QCOMPARE(listFolder(scratch.folder()), Names());
    }

    void aThreadLocalLivesUntilItsDestructor()
    {
        // The heap keeps its own records in a block that has been freed.
        static std::atomic<bool> wasWhole = false;
        struct Witness {
            std::array<int, 16> marks{};
            ~Witness() { wasWhole = std::ranges::count(marks, 7) == 16; }
        };
        std::thread([] {
            thread_local Witness witness;
            witness.marks.fill(7);
        }).join();
        QVERIFY(wasWhole);
    }

    void aWorkerTakesMessagesLargerThanItsPipe()
    {
        ChildProcess worker(ownProgram(), {"--as", "echo"});
        Bytes message(5 * mebibyte + 1);
        std::ranges::generate(message, [next = 0]() mutable { return static_cast<std::byte>(next++ % 251); });
        worker.send<Bytes>(message, {60s});
        QVERIFY(worker.receive<Bytes>({60s}) == message);
        QVERIFY_THROWS_EXCEPTION(Error, worker.receive<Bytes>({100ms}));
    }

    void saysHowAWorkerEnded()
    {
        for (const auto& [role, cause] :
             {std::pair("crash", ExitCause::Crash), std::pair("abort", ExitCause::Crash),
              std::pair("spin", ExitCause::CpuTimeLimit), std::pair("exit", ExitCause::Other)}) {
            ChildProcess worker(ownProgram(), {"--as", role});
            QVERIFY_THROWS_EXCEPTION(Error, worker.receive<Bytes>({60s}));
            QVERIFY2(worker.exitCause() == cause, role);
        }
    }

    void aProgramGetsItsWordsAsTheyAre()
    {
        const std::unique_ptr<Duplex> program = startProgram(
            {{ownProgram(), "--as", "repeat", "", "a b", "say \"λ\"", R"(C:\a b\)", "\\\\\"", "%PATH%&*"}});
        const std::string expected = "|a b|say \"λ\"|C:\\a b\\|\\\\\"|%PATH%&*|";
        std::string repeated(expected.size(), '\0');
        QVERIFY(program->read(std::as_writable_bytes(std::span(repeated))));
        QCOMPARE(repeated, expected);
        QVERIFY(!program->read(std::as_writable_bytes(std::span(repeated))));
        QCOMPARE(program->finish(), "Done.");
    }

    void aSilentProgramCanBeInterrupted()
    {
        const std::unique_ptr<Duplex> program = startProgram({{ownProgram(), "--as", "wait"}});
        const std::jthread other([&] {
            std::this_thread::sleep_for(200ms);
            program->interrupt();
        });
        Bytes bytes(1);
        QVERIFY(!program->read(bytes));
    }

    void noProgramIsTakenFromTheCurrentFolder()
    {
        const Scratch scratch;
        scratch.write("planted.exe", readFile(ownProgram()));
        const QString before = QDir::currentPath();
        const auto restore = qScopeGuard([&] { QDir::setCurrent(before); });
        QDir::setCurrent(QString::fromStdString(scratch.folder()));
        QVERIFY_THROWS_EXCEPTION(Error, startProgram({{"planted", "--as", "repeat"}}));
    }

    void watchesATrainerThatRenamesItsSaves()
    {
        const Scratch scratch;
        QProcess watcher;
        watcher.start(QCoreApplication::applicationDirPath() + "/../bin/checkpoint-cli",
                      {"watch", QDir::toNativeSeparators(QString::fromStdString(scratch.folder())), "--settle", "0.2"});
        QByteArray said;
        const auto save = [&](const char* name, const char* source) {
            const std::string draft = scratch.write(".draft", readFile(fixture(source)));
            return ::MoveFileExA(draft.c_str(), scratch.path(name).c_str(), MOVEFILE_REPLACE_EXISTING);
        };
        QVERIFY(save("last.ckpt", sample));
        QTRY_VERIFY_WITH_TIMEOUT((said += watcher.readAll()).contains("healthy"), 60'000);
        QVERIFY(save("last.ckpt", "python/torch_nan_inf.pt"));
        QTRY_VERIFY_WITH_TIMEOUT((said += watcher.readAll()).contains("non-finite"), 60'000);
        QVERIFY(!said.contains('\r') && !said.contains('\x1b'));
        watcher.kill();
        watcher.waitForFinished();
    }

    void textStaysTextInACommand()
    {
        QCOMPARE(shellQuoted(R"(C:\runs\a.pt)"), R"(C:\runs\a.pt)");
        QCOMPARE(shellQuoted(R"(C:\my runs\λ&b\)"), "\"C:\\my runs\\λ&b\\\\\"");
        QCOMPARE(shellQuoted("$(a)\"%b%”\n"),
                 "\"$([char]36)(a)$([char]34)$([char]37)b$([char]37)$([char]8221)$([char]10)\"");
    }
};

// NOLINTEND(modernize-raw-string-literal)

// NOLINTNEXTLINE(bugprone-exception-escape): a child that throws has failed its test.
int main(int argc, char** argv)
{
    if (argc > 2 && std::string_view(argv[1]) == "--as")
        return actAsChild(argv[2], std::span(argv, argc).subspan(3));
    const QCoreApplication application(argc, argv);
    TestWindows test;
    return QTest::qExec(&test, argc, argv);
}

#include "tst_windows.moc"

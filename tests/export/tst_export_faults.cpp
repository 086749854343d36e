#include "model/export/export.h"
#include "model/export/read_back.h"
#include "model/io/atomic_output.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QFile>
#include <QTest>

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

using namespace ckpt;
using namespace ckpt::test;

namespace {

SharedCheckpoint oneTensor(const char* name, const std::vector<float>& values, Placement placement = {})
{
    CheckpointBuilder builder("tree");
    addTensor(builder, rootNode, name, DType::Float32, {values.size()}, bytesOf(values), std::move(placement));
    return std::move(builder).finish();
}

std::optional<ErrorKind> failureOf(const std::function<void()>& action)
{
    try {
        action();
    } catch (const Error& error) {
        return error.kind();
    }
    return std::nullopt;
}

struct stat statusOf(const std::string& path)
{
    struct stat status = {};
    ::stat(path.c_str(), &status);
    return status;
}

mode_t modeOf(const std::string& path)
{
    return statusOf(path).st_mode & ALLPERMS;
}

/// Runs `work` in a child process until that dies or stops, and returns its id.
pid_t inChild(const std::function<void()>& work)
{
    const pid_t child = ::fork();
    if (child == 0) {
        work();
        std::_Exit(0);
    }
    ::waitpid(child, nullptr, WUNTRACED);
    return child;
}

/// What a process leaves that is killed while it writes a file where no file can be nameless.
void abandonDraft(const std::string& target, const std::function<void(const DraftFolder&)>& more = {})
{
    inChild([&] {
        const DraftFolder folder(target);
        writeFile(folder.draftPath(), asBytes("half"));
        if (more)
            more(folder);
        std::raise(SIGKILL);
    });
}

} // namespace

/// Whatever goes wrong, the source and an earlier target stay whole, and nothing else is left behind.
class TestExportFaults : public QObject {
    Q_OBJECT

    void exportTo(const std::string& target, const ProgressCallback& onProgress = {}, const std::stop_token& stop = {})
    {
        Export(openCheckpoint(m_source), {.target = target, .replaceTarget = true}).run({.stop = stop}, onProgress);
    }

    void verifyUntouched()
    {
        QCOMPARE(asText(readFile(m_target)), "earlier");
        QVERIFY(readFile(m_source) == m_sourceBytes);
        QCOMPARE(listFolder(m_scratch->folder()).size(), 2U);
    }

    /// Makes the source the one shard of an index, and returns that.
    std::string addIndex() const
    {
        return m_scratch->write("model.index.json", asBytes(R"({"weight_map": {"w": "source.safetensors"}})"));
    }

    std::optional<Scratch> m_scratch;
    Bytes m_sourceBytes;
    std::string m_source;
    std::string m_target;

private slots:
    void init()
    {
        ::umask(022);
        const SharedCheckpoint content = oneTensor("w", std::vector<float>(1'000'000, 1.5F));
        m_sourceBytes = carryOut(formatOf(*openFixture("python/base.safetensors"))->write(*content));
        m_source = m_scratch.emplace().write("source.safetensors", m_sourceBytes);
        m_target = m_scratch->write("target.pt", asBytes("earlier"));
    }

    void replacesOnlyOnRequest()
    {
        QCOMPARE(failureOf([&] { Export(openCheckpoint(m_source), {.target = m_target}).run(); }), ErrorKind::Refused);
        verifyUntouched();
        exportTo(m_target);
        QCOMPARE(tensorPaths(*openCheckpoint(m_target)), Names{"w"});
        QCOMPARE(listFolder(m_scratch->folder()).size(), 2U);
    }

    void keepsATargetThatAppearsMidway()
    {
        QVERIFY(QFile::remove(QString::fromStdString(m_target)));
        Export job(openCheckpoint(m_source), {.target = m_target});
        QCOMPARE(failureOf([&] { job.run({}, [&](Progress) { writeFile(m_target, asBytes("earlier")); }); }),
                 ErrorKind::Refused);
        verifyUntouched();
    }

    void theSourceIsNeverATarget()
    {
        const Scratch links;
        QCOMPARE(::symlink(m_source.c_str(), links.path("soft.pt").c_str()), 0);
        QCOMPARE(::link(m_source.c_str(), links.path("hard.pt").c_str()), 0);
        QCOMPARE(::symlink(m_scratch->folder().c_str(), links.path("folder").c_str()), 0);
        for (const std::string& target : {m_source, links.path("soft.pt"), links.path("hard.pt"),
                                          links.path("folder/source.safetensors"), m_scratch->folder()})
            QCOMPARE(failureOf([&] { exportTo(target); }), ErrorKind::Refused);
        verifyUntouched();
    }

    void onlyARegularFileIsReplaced()
    {
        QCOMPARE(::mkfifo(m_scratch->path("pipe").c_str(), 0600), 0);
        QCOMPARE(failureOf([&] { exportTo(m_scratch->path("pipe")); }), ErrorKind::Refused);
        QCOMPARE(failureOf([&] { exportTo(m_scratch->path("absent/out.pt")); }), ErrorKind::System);
    }

    void cancelling_data()
    {
        QTest::addColumn<double>("share");
        QTest::newRow("while writing") << 0.1;
        QTest::newRow("while reading back") << 0.7;
    }

    void cancelling()
    {
        QFETCH(double, share);
        const std::stop_source stop;
        const auto cancel = [&](Progress progress) {
            if (static_cast<double>(progress.done) > share * static_cast<double>(progress.total))
                stop.request_stop();
        };
        QCOMPARE(failureOf([&] { exportTo(m_target, cancel, stop.get_token()); }), ErrorKind::Cancelled);
        verifyUntouched();
    }

    void aFullDisk()
    {
        // A limit on file size fails a write in mid-file, as a full disk does.
        rlimit usual = {};
        ::getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit tight = {mebibyte, usual.rlim_max};
        std::signal(SIGXFSZ, SIG_IGN);
        ::setrlimit(RLIMIT_FSIZE, &tight);
        const std::optional<ErrorKind> failure = failureOf([&] { exportTo(m_target); });
        ::setrlimit(RLIMIT_FSIZE, &usual);
        QCOMPARE(failure, ErrorKind::System);
        verifyUntouched();
    }

    void aKill()
    {
        const pid_t child = ::fork();
        if (child == 0) {
            exportTo(m_target, [](Progress) { std::raise(SIGKILL); });
            std::_Exit(0);
        }
        int status = 0;
        ::waitpid(child, &status, 0);
        QVERIFY(WIFSIGNALED(status));
        QCOMPARE(asText(readFile(m_target)), "earlier");
        QVERIFY(readFile(m_source) == m_sourceBytes);
    }

    void theNextExportCleansUpAfterAKill()
    {
        const Scratch out;
        const SharedCheckpoint shards = openCheckpoint(addIndex());
        inChild([&] { Export(shards, {.target = out.path("killed")}).run({}, [](Progress) { std::raise(SIGKILL); }); });
        abandonDraft(out.path("killed.pt"));
        QCOMPARE(listFolder(out.folder()).size(), 2U);
        exportTo(out.path("next.pt"));
        QCOMPARE(listFolder(out.folder()), Names{"next.pt"});
    }

    void aPausedExportKeepsItsDraft()
    {
        const Scratch out;
        const SharedCheckpoint shards = openCheckpoint(addIndex());
        bool hasPaused = false;
        const pid_t paused = inChild([&] {
            Export(shards, {.target = out.path("first")}).run({}, [&](Progress) {
                if (!std::exchange(hasPaused, true))
                    std::raise(SIGSTOP);
            });
        });
        Export(shards, {.target = out.path("second")}).run();
        ::kill(paused, SIGCONT);
        ::waitpid(paused, nullptr, 0);
        QCOMPARE(tensorPaths(*openCheckpoint(out.path("first"))), Names{"w"});
        QCOMPARE(listFolder(out.folder()).size(), 2U);
    }

    void cleaningSparesWhatIsNotAnAbandonedDraft()
    {
        namespace fs = std::filesystem;
        const Scratch out;
        const Scratch elsewhere;
        const std::string mine = elsewhere.write("draft", asBytes("mine"));
        out.write(".download.123.partial", asBytes("mine"));
        fs::copy(elsewhere.folder(), out.path(".copy.123.partial"));
        fs::create_symlink(elsewhere.folder(), out.path(".link.checkpoint-browser-1-2.partial"));
        const std::string foreign = out.path(".copy.checkpoint-browser-otherhost-2.partial");
        fs::copy(elsewhere.folder(), foreign);
        abandonDraft(out.path("replaced"),
                     [](const DraftFolder& folder) { writeFile(folder.replacedPath(), asBytes("the only copy")); });
        const DraftFolder live(out.path("live.pt"));

        exportTo(out.path("next.pt"));
        QCOMPARE(listFolder(out.folder()).size(), 7U);

        for (const std::string& name : listFolder(out.folder()))
            fs::last_write_time(out.path(name), fs::file_time_type::clock::now() - std::chrono::hours(25));
        exportTo(out.path("next.pt"));
        QCOMPARE(listFolder(out.folder()).size(), 6U);
        QVERIFY(!stampOf(foreign));
        QVERIFY(stampOf(mine));
    }

    void cleaningSparesADraftThatIsTheSource()
    {
        const Scratch out;
        abandonDraft(out.path("a.pt"),
                     [&](const DraftFolder& folder) { writeFile(folder.draftPath(), m_sourceBytes); });
        m_source = out.path(listFolder(out.folder()).at(0) + "/draft");
        exportTo(out.path("saved.pt"));
        QVERIFY(readFile(m_source) == m_sourceBytes);
    }

    void isNoMoreReadableThanItsInputs_data()
    {
        QTest::addColumn<int>("source");
        QTest::addColumn<int>("donor");
        QTest::addColumn<int>("replaced");
        QTest::addColumn<int>("expected");
        QTest::newRow("public") << 0666 << 0666 << 0666 << 0644;
        QTest::newRow("source") << 0600 << 0644 << 0644 << 0600;
        QTest::newRow("donor") << 0644 << 0640 << 0644 << 0640;
        QTest::newRow("replaced") << 0644 << 0644 << 0600 << 0600;
        QTest::newRow("read-only") << 0444 << 0444 << 0644 << 0644;
    }

    void isNoMoreReadableThanItsInputs()
    {
        QFETCH(int, source);
        QFETCH(int, donor);
        QFETCH(int, replaced);
        QFETCH(int, expected);
        const std::string donorPath = m_scratch->write("donor.safetensors", m_sourceBytes);
        ::chmod(m_source.c_str(), source);
        ::chmod(donorPath.c_str(), donor);
        ::chmod(m_target.c_str(), replaced);
        Export(openCheckpoint(m_source), {.target = m_target, .donor = donorPath, .replaceTarget = true}).run();
        QCOMPARE(modeOf(m_target), static_cast<mode_t>(expected));
    }

    void aFolderOfShardsPassesItsModeOn()
    {
        const Scratch out;
        const SharedCheckpoint shards = openCheckpoint(addIndex());
        for (const auto& [folder, file] : {std::pair(0755U, 0644U), {0750U, 0640U}, {0700U, 0600U}}) {
            ::chmod(m_scratch->folder().c_str(), folder);
            Export(shards, {.target = out.path("copy"), .replaceTarget = true}).run();
            QCOMPARE(modeOf(out.path("copy")), folder);
            QCOMPARE(modeOf(out.path("copy/source.safetensors")), file);
        }
        QCOMPARE(listFolder(out.folder()), Names{"copy"});
    }

    void aDraftIsPrivateFromItsFirstByte()
    {
        ::chmod(m_source.c_str(), 0600);
        AtomicOutput file(m_scratch->path("file"), AtomicOutput::Kind::File, std::span(&m_source, 1));
        file.addFile();
        QCOMPARE(modeOf(file.draftPath()), 0600U);
        const AtomicOutput folder(m_scratch->path("folder"), AtomicOutput::Kind::Folder, std::span(&m_source, 1));
        QCOMPARE(modeOf(folder.draftPath()), 0700U);
    }

    void anotherGroupsRightsAreNotGivenToOurs()
    {
        if (::chown(m_source.c_str(), ::geteuid(), statusOf(m_source).st_gid + 1) != 0)
            QSKIP("This user cannot give a file to another group.");
        ::chmod(m_source.c_str(), 0640);
        exportTo(m_target);
        QCOMPARE(modeOf(m_target), 0600U);
    }

    void anExtensionIsNeverALie()
    {
        for (const char* name : {"x.onnx", "x.GGUF", "x.tflite", "x.pb", "x.jls", "x.msgpack", "x.keras", "x.pkl",
                                 "x.jld", "x.json", "x.zip", "x.tar", "x.pt.gz"})
            QCOMPARE(failureOf([&] { exportTo(m_scratch->path(name)); }), ErrorKind::Refused);
        verifyUntouched();
        QCOMPARE(failureOf([&] { Export(openCheckpoint(addIndex()), {.target = m_scratch->path("new.index.json")}); }),
                 ErrorKind::Refused);

        const auto formatAfter = [&](const char* name) {
            exportTo(m_scratch->path(name));
            return openCheckpoint(m_scratch->path(name))->format().id;
        };
        QCOMPARE(formatAfter("x.bak"), "safetensors");
        QCOMPARE(formatAfter("llama-3.1"), "safetensors");
        QCOMPARE(formatAfter("x.pth.tar"), "pytorch-zip");
        m_source = m_scratch->write("misnamed.zip", m_sourceBytes);
        QCOMPARE(formatAfter("x.zip"), "safetensors");
    }

    void aSourceThatChangesMidway()
    {
        // The same length, so that every read still succeeds.
        QTest::qSleep(20);
        std::ranges::fill(std::span(m_sourceBytes).last(4000), std::byte{0});
        QCOMPARE(failureOf([&] { exportTo(m_target, [&](Progress) { writeFile(m_source, m_sourceBytes); }); }),
                 ErrorKind::ChangedOnDisk);
        verifyUntouched();
    }

    void theReadBackCatchesAWrongFile()
    {
        const SharedCheckpoint origin = oneTensor("w", {1, 2}, Placement::cuda(1));
        const Edits edits = {.devices = DeviceMap::allToCpu()};
        const WritePlan plan;
        const auto verdictOn = [&](const SharedCheckpoint& written) {
            return failureOf([&] { verifyReadBack(*written, {*origin, edits, plan}, {}, [](std::uint64_t) {}); });
        };
        QCOMPARE(verdictOn(oneTensor("w", {1, 2})), std::nullopt);
        QCOMPARE(verdictOn(oneTensor("w", {1, 3})), ErrorKind::Refused);
        QCOMPARE(verdictOn(oneTensor("w", {1})), ErrorKind::Refused);
        QCOMPARE(verdictOn(oneTensor("v", {1, 2})), ErrorKind::Refused);
        QCOMPARE(verdictOn(origin), ErrorKind::Refused);
    }
};

QTEST_APPLESS_MAIN(TestExportFaults)
#include "tst_export_faults.moc"

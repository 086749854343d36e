#include "model/export/export.h"
#include "model/export/read_back.h"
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

    std::optional<Scratch> m_scratch;
    Bytes m_sourceBytes;
    std::string m_source;
    std::string m_target;

private slots:
    void init()
    {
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

#include "model/document/document.h"
#include "tests/support/files.h"

#include <QFile>
#include <QTest>

#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

using namespace ckpt;
using namespace ckpt::test;
using namespace std::chrono_literals;

namespace {

/// A home thread made of the standard library alone, so that TSan sees all of its synchronisation.
class Home {
public:
    Home() = default;
    Q_DISABLE_COPY_MOVE(Home)
    ~Home() { m_runner.waitForAll(30s); }

    JobRunner& runner() { return m_runner; }

    /// Runs callbacks one at a time, until the condition holds or none comes.
    bool runUntil(const std::function<bool()>& condition, std::chrono::milliseconds patience = 30s)
    {
        while (!condition()) {
            std::unique_lock lock(m_mutex);
            if (!m_posted.wait_for(lock, patience, [this] { return !m_callbacks.empty(); }))
                return false;
            const std::function<void()> callback = std::move(m_callbacks.front());
            m_callbacks.pop_front();
            lock.unlock();
            callback();
        }
        return true;
    }

    bool runUntil(const Document& document, Document::State state)
    {
        return runUntil([&] { return document.state() == state; });
    }

    void runAll()
    {
        m_runner.waitForAll(30s);
        runUntil([] { return false; }, 0ms);
    }

private:
    std::mutex m_mutex;
    std::condition_variable m_posted;
    std::deque<std::function<void()>> m_callbacks;
    JobRunner m_runner{[this](std::function<void()> callback) {
        const std::scoped_lock lock(m_mutex);
        m_callbacks.push_back(std::move(callback));
        m_posted.notify_one();
    }};
};

} // namespace

class TestDocument : public QObject {
    Q_OBJECT

private slots:
    void aJobGivesWayToItsHome()
    {
        const auto niceness = [] { return ::getpriority(PRIO_PROCESS, ::gettid()); };
        const int before = niceness();
        Home home;
        std::optional<int> inJob;
        const Job job = home.runner().start([&](const JobContext&) { return niceness(); },
                                            [&](int found) { inJob = found; }, [](const Error&) {});
        QVERIFY(home.runUntil([&] { return inJob.has_value(); }));
        QCOMPARE(*inJob, std::min(before + 5, 19));
        QCOMPARE(niceness(), before);
    }

    void onlyTheLatestJobAnswers()
    {
        Home home;
        std::vector<int> answers;
        Job job;
        for (int request = 0; request < 50; ++request)
            job = home.runner().start([request](const JobContext&) { return request; },
                                      [&](int answer) { answers.push_back(answer); }, [](const Error&) {});
        QVERIFY(job.isRunning());
        home.runAll();
        QCOMPARE(answers, std::vector{49});
        QVERIFY(!job.isRunning());
    }

    void aFailureReachesTheOwner()
    {
        Home home;
        std::string message;
        const Job job = home.runner().start([](const JobContext&) { throw Error(ErrorKind::System, "No."); }, [] {},
                                            [&](const Error& error) { message = error.what(); });
        home.runAll();
        QCOMPARE(message, "No.");
    }

    void droppingAJobStopsItsWork()
    {
        Home home;
        const auto work = [](const JobContext& context) {
            while (!context.stop().stop_requested())
                std::this_thread::sleep_for(1ms);
        };
        Job job = home.runner().start(work, [] {}, [](const Error&) {});
        QVERIFY(!home.runner().waitForAll(20ms));
        job = Job();
        QVERIFY(home.runner().waitForAll(30s));
    }

    void showsTheTreeAndThenTheValues()
    {
        Home home;
        std::size_t scanned = 0;
        const Document document(home.runner(), fixture("python/base.safetensors"),
                                {.scanned = [&](std::span<const TensorId> tensors) { scanned += tensors.size(); }});
        QVERIFY(home.runUntil(document, Document::State::Scanning));
        QCOMPARE(document.checkpoint()->tensorIds().size(), 14U);
        QCOMPARE(document.diagnosis().verdict, Verdict::Unchecked);
        QCOMPARE(scanned, 0U);

        QVERIFY(home.runUntil(document, Document::State::Finished));
        QCOMPARE(document.diagnosis().verdict, Verdict::Healthy);
        QCOMPARE(scanned, 14U);
    }

    void aCancelledScanResumes()
    {
        Home home;
        Document document(home.runner(), fixture("python/base.safetensors"), {});
        QVERIFY(home.runUntil(document, Document::State::Scanning));
        document.prefer({TensorId{5}});
        document.cancelScan();
        home.runAll();
        QCOMPARE(document.state(), Document::State::Stopped);
        QCOMPARE(document.diagnosis().verdict, Verdict::Unchecked);

        document.resumeScan();
        QVERIFY(home.runUntil(document, Document::State::Finished));
        QCOMPARE(document.diagnosis().verdict, Verdict::Healthy);
    }

    void aChangedFileWaitsForAReload_data()
    {
        QTest::addColumn<bool>("deleted");
        QTest::newRow("cut") << false;
        QTest::newRow("deleted") << true;
    }

    void aChangedFileWaitsForAReload()
    {
        QFETCH(bool, deleted);
        Home home;
        const Scratch scratch;
        Document document(home.runner(), scratch.copyFixture("python/base.safetensors"), {});
        QVERIFY(home.runUntil(document, Document::State::Finished));

        const QString path = QString::fromStdString(document.path());
        QVERIFY(deleted ? QFile::remove(path) : QFile::resize(path, 9000));
        document.checkForChanges();
        QVERIFY(home.runUntil(document, Document::State::ChangedOnDisk));
        QVERIFY(document.results().summaryOf(TensorId{13}));

        document.reload();
        QVERIFY(home.runUntil(document, Document::State::Finished));
        QCOMPARE(document.diagnosis().verdict, deleted ? Verdict::Unsupported : Verdict::Corrupt);
        QVERIFY(!document.results().summaryOf(TensorId{13}));
    }

    void aClosedDocumentIsNeverCalled()
    {
        Home home;
        int calls = 0;
        for (int round = 0; round < 20; ++round) {
            const Document document(home.runner(), fixture("python/base.safetensors"),
                                    {.scanned = [&](auto) { ++calls; }});
            QVERIFY(round % 2 == 0 || home.runUntil(document, Document::State::Scanning));
        }
        home.runAll();
        QCOMPARE(calls, 0);
    }
};

QTEST_APPLESS_MAIN(TestDocument)
#include "tst_document.moc"

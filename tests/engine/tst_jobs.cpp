#include "model/jobs/event_queue.h"
#include "tests/support/platform.h"

#include <QTest>

#include <thread>

using namespace ckpt;
using namespace std::chrono_literals;

class TestJobs : public QObject {
    Q_OBJECT

    /// Lets every job end, and runs what they posted.
    void runAll()
    {
        m_runner.waitForAll();
        while (m_events.runOneUntil({})) {
        }
    }

    static void workUntilStopped(const JobContext& context)
    {
        while (!context.stop().stop_requested())
            std::this_thread::sleep_for(1ms);
    }

    EventQueue m_events;
    JobRunner m_runner{m_events.dispatcher(), ThreadPriority::Low};

private slots:
    void aJobRunsAtALowerPriority()
    {
        const int before = test::nicenessOfThisThread();
        int inJob = before;
        const Job job = m_runner.start([](const JobContext&) { return test::nicenessOfThisThread(); },
                                       [&](int found) { inJob = found; }, [](const Error&) {});
        QVERIFY(m_events.runOne());
        QCOMPARE(inJob, std::min(before + 5, 19));
        QCOMPARE(test::nicenessOfThisThread(), before);
    }

    void onlyTheLatestJobAnswers()
    {
        std::vector<int> answers;
        Job job;
        for (int request = 0; request < 50; ++request)
            job = m_runner.start([request](const JobContext&) { return request; },
                                 [&](int answer) { answers.push_back(answer); }, [](const Error&) {});
        QVERIFY(job.isRunning());
        runAll();
        QCOMPARE(answers, std::vector{49});
        QVERIFY(!job.isRunning());
    }

    void anErrorReachesTheOwnerAsItWasThrown()
    {
        struct Special : Error {
            using Error::Error;
        };
        const auto reportOf = [this](const auto& exception) {
            std::string report;
            const Job job = m_runner.start(
                [&](const JobContext&) { throw exception; }, [] {},
                [&](const Error& error) { report = dynamic_cast<const Special*>(&error) ? "special" : error.what(); });
            runAll();
            return report;
        };
        QCOMPARE(reportOf(Special(ErrorKind::Refused, "No.")), "special");
        QCOMPARE(reportOf(std::bad_alloc()), "There is not enough memory.");
        QCOMPARE(reportOf(std::length_error("Too long.")), "Too long.");
    }

    void droppingAJobStopsItsWork()
    {
        Job job = m_runner.start(workUntilStopped, [] {}, [](const Error&) {});
        QVERIFY(!m_runner.waitForAll(20ms));
        job = Job();
        QVERIFY(m_runner.waitForAll(30s));
        runAll();
    }

    void anInterruptedJobStillAnswers()
    {
        bool answered = false;
        Job job = m_runner.start(workUntilStopped, [&] { answered = true; }, [](const Error&) {});
        job.interrupt();
        runAll();
        QVERIFY(answered);
    }

    void aStopEndsTheWaitForACallback()
    {
        std::stop_source stop;
        const std::jthread stopper([&] { stop.request_stop(); });
        QVERIFY(!m_events.runOne(stop.get_token()));
    }
};

QTEST_APPLESS_MAIN(TestJobs)
#include "tst_jobs.moc"

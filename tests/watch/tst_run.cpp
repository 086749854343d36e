#include "model/watch/folder_poller.h"
#include "model/watch/naming.h"
#include "model/watch/save_tracker.h"
#include "model/watch/types/timeline.h"
#include "model/watch/watcher.h"
#include "tests/support/checkpoints.h"
#include "tests/watch/trainer.h"

#include <QDir>
#include <QTest>

#include <cmath>
#include <utility>

using namespace ckpt;
using namespace ckpt::test;
using namespace ckpt::watch;
using namespace std::chrono_literals;

namespace {

/// Watches until `isDone` says so, and returns the run as it then was.
SharedRun watchUntil(const Trainer& trainer, const std::function<bool(const Run&)>& isDone,
                     decltype(WatchObservers::judged) judged = {})
{
    std::stop_source stop;
    SharedRun last;
    const auto changed = [&](SharedRun run) {
        last = std::move(run);
        if (isDone(*last))
            stop.request_stop();
    };
    try {
        watchFolder(trainer.folder(), {.settle = 1h}, {.judged = std::move(judged), .changed = changed},
                    {stop.get_token()});
    } catch (const std::exception&) {
        if (!stop.stop_requested())
            throw;
    }
    return last;
}

std::size_t measured(const Run& run)
{
    return std::ranges::count_if(run.saves(), [](const SharedSave& save) { return save->movement.has_value(); });
}

Names namesOf(const std::vector<SharedSave>& saves)
{
    Names names;
    for (const SharedSave& save : saves)
        names.push_back(save->candidate.name);
    return names;
}

Candidate candidateOf(std::uint64_t size, std::uint64_t activity = 0)
{
    return {.name = "a.pt",
            .files = {{"a.pt", FileStamp{.size = size}}},
            .kind = NameKind::Checkpoint,
            .activity = activity};
}

} // namespace

class TestRun : public QObject {
    Q_OBJECT

private slots:
    void tellsCheckpointsByName()
    {
        for (const char* name :
             {"a.pt", "A.JLD2", "pytorch_model.bin", "checkpoint.pth.tar", "model.h5", "log_reg_model.pt"})
            QVERIFY2(kindOfName(name) == NameKind::Checkpoint, name);
        for (const char* name : {"train.bin", "step_100", "args.pkl"})
            QVERIFY2(kindOfName(name) == NameKind::Undecided, name);
        for (const char* name : {"a.pt.tmp", "a.pt.tmp123", ".nfs0001", "a.pt.part", "a.pt~"})
            QVERIFY2(kindOfName(name) == NameKind::Temporary, name);
        QCOMPARE(kindOfName("metrics.h5"), NameKind::MaybeRecord);
        QVERIFY(mayBeTemporary("temp_model.pt") && mayBeTemporary("model_tmp.pt"));
        QVERIFY(!mayBeTemporary("temp=0.7/model.pt") && !mayBeTemporary("attempt/template.pt"));
        QVERIFY(isNumbered("step-5/model.pt") && isNumbered("model.ckpt-500") && !isNumbered("best.jld2"));
    }

    void settlingStartsOverWithEveryChange()
    {
        SaveTracker tracker(60s);
        const auto isSettledAt = [&](Clock::duration time, const Candidate& seen) {
            tracker.update({seen}, Clock::time_point(1h + time), std::chrono::system_clock::time_point(time));
            const std::vector<SaveTracker::Task> due = tracker.dueTasks(false);
            return !due.empty() && due.front().history.isSettled;
        };
        QVERIFY(!isSettledAt(0s, candidateOf(1)));
        QVERIFY(!isSettledAt(59s, candidateOf(1)));
        QVERIFY(!isSettledAt(61s, candidateOf(2)));
        QVERIFY(!isSettledAt(120s, candidateOf(2)));
        QVERIFY(!isSettledAt(130s, candidateOf(2, 7)));
        QVERIFY(isSettledAt(190s, candidateOf(2, 7)));
    }

    void noVerdictIsGivenOnAFileThatMovedAfterThePoll()
    {
        Trainer trainer;
        trainer.save("a.safetensors", modelWith(1));
        const Candidate seen = FolderPoller(trainer.folder()).poll({}).candidates.at(0);
        trainer.run(": > a.safetensors");
        QCOMPARE(judge(seen, {.isSettled = true}, {}, {}).kind, JudgeResult::Kind::BeingWritten);
    }

    void aHeaderBeforeUnwrittenValuesIsNotYetHealthy()
    {
        Trainer trainer;
        CheckpointBuilder builder("large");
        addTensor(builder, rootNode, "weight", DType::Float32, {1024, 1024}, Bytes(4 * mebibyte));
        const Bytes whole =
            carryOut(formatOf(*openFixture("python/base.safetensors"))->write(*std::move(builder).finish()));
        trainer.save("a.safetensors", std::span(whole).first(4096));
        trainer.run("truncate -s " + std::to_string(whole.size()) + " a.safetensors");
        if (!File(trainer.path("a.safetensors")).hasHoles())
            QSKIP("The file system of the temporary folder does not report holes.");
        const Candidate seen = FolderPoller(trainer.folder()).poll({}).candidates.at(0);
        QCOMPARE(judge(seen, {}, {}, {}).kind, JudgeResult::Kind::BeingWritten);
        QCOMPARE(judge(seen, {.isSettled = true}, {}, {}).kind, JudgeResult::Kind::Judged);
    }

    void listsAThousandAtOnceAndScansTheNewestFirst()
    {
        const Trainer trainer;
        const Bytes model = modelWith(1);
        for (int epoch = 0; epoch < 1000; ++epoch) {
            QFile file(QString::fromStdString(trainer.path(std::to_string(epoch) + ".safetensors")));
            writeFile(file.fileName().toStdString(), model);
            QVERIFY(file.open(QFile::Append));
            QVERIFY(file.setFileTime(QDateTime::fromSecsSinceEpoch(1'000'000 + epoch), QFile::FileModificationTime));
        }
        const qsizetype openFiles = QDir("/proc/self/fd").count();
        std::vector<Run> runs;
        std::vector<SharedSave> order;
        watchUntil(
            trainer,
            [&](const Run& run) {
                runs.push_back(run);
                return order.size() == 1000;
            },
            [&](const SharedSave& save, const Judgement& /*judgement*/) { order.push_back(save); });

        QCOMPARE(runs.front().saves().size(), 1000U);
        QCOMPARE(runs.front().saves().back()->state, Save::State::Waiting);
        QCOMPARE(runs.front().saves()[10]->candidate.name, "10.safetensors");
        QVERIFY(std::ranges::equal(order.rbegin(), order.rend(), runs.back().saves().begin(), runs.back().saves().end(),
                                   {}, &Save::id, &Save::id));
        QCOMPARE(order.front()->names, order.back()->names);
        QVERIFY(QDir("/proc/self/fd").count() <= openFiles + 2);
    }

    void tracesARunThatDiverges()
    {
        Trainer trainer;
        trainer.save("e9.safetensors", modelWith(0));
        trainer.save("e10.safetensors", modelWith(12));
        trainer.save("e11.safetensors", modelWith(NAN));
        trainer.save("e12.safetensors", modelWith(NAN));
        trainer.save("other.safetensors", readFile(fixture("python/base.safetensors")));
        const SharedRun run =
            watchUntil(trainer, [](const Run& each) { return measured(each) == 3 && each.series().size() == 2; });

        const Timeline whole = timelineOf(run->series().front());
        QCOMPARE(whole.points.size(), 4U);
        QCOMPARE(whole.points[0].norm, 5.0);
        QVERIFY(std::isnan(whole.points[0].change));
        QCOMPARE(whole.points[1].norm, 13.0);
        QCOMPARE(whole.points[1].deviation, std::sqrt(169.0 / 4 - 4.75 * 4.75));
        QCOMPARE(whole.points[1].change, 12.0);
        QCOMPARE(whole.firstNan->point, 2U);
        QCOMPARE(whole.firstNan->tensors, Names{"head.weight"});
        QCOMPARE(whole.neverMoved, Names{"body.weight"});
        QCOMPARE(whole.layers, (Names{"body", "body.weight", "head", "head.weight"}));
        QCOMPARE(timelineOf(run->series().front(), "body").points[1].change, 0.0);
        QCOMPARE(run->donorFor(*whole.points[3].save)->candidate.name, "e10.safetensors");
        QVERIFY(run->isLastHealthy(*whole.points[1].save));
    }

    void ordersASeriesHoweverItsSavesArrive()
    {
        const auto saveOf = [](const char* name, std::int64_t date, Verdict verdict = Verdict::Healthy) {
            return Save{.candidate = {name, {{name, FileStamp{.modifiedNanoseconds = date}}}},
                        .state = Save::State::Judged,
                        .verdict = verdict,
                        .names = std::make_shared<const Names>(Names{"weight"}),
                        .figures = {{}}};
        };
        // The dates of 9.pt and 10.pt contradict their numbers, as in a copied run.
        const std::vector saves = {saveOf("9.pt", 20), saveOf("10.pt", 10), saveOf("best.pt", 15),
                                   saveOf("11.pt", 30, Verdict::NonFinite), saveOf("12.pt", 40)};
        std::vector<std::size_t> arrival = {0, 1, 2, 3, 4};
        do {
            SeriesIndex index;
            std::vector<SharedSave> kept(saves.size());
            for (const std::size_t i : arrival)
                kept[i] = index.add(saves[i]);
            QVERIFY(index.series().at(0).saves == kept);
            const HealthyNeighbours ofLast = index.neighboursOf(kept[4]);
            QVERIFY(ofLast.first == kept[0] && ofLast.previous == kept[2] && !ofLast.next);
            QVERIFY(index.neighboursOf(kept[2]).next == kept[4]);

            index.remove(kept[1]);
            QCOMPARE(namesOf(index.series().at(0).saves), (Names{"best.pt", "9.pt", "11.pt", "12.pt"}));
        } while (std::ranges::next_permutation(arrival).found);
    }

    void leavesAGapWhereATensorHasNoValuesLeft()
    {
        const auto names = std::make_shared<const Names>(Names{"a", "b"});
        const TensorFigures figures = {.count = 2, .norm = 1};
        const Timeline timeline =
            timelineOf({{std::make_shared<Save>(Save{.names = names, .figures = {figures, figures}}),
                         std::make_shared<Save>(Save{.names = names, .figures = {figures, {}}})}});
        QCOMPARE(timeline.points[0].norm, std::sqrt(2.0));
        QVERIFY(std::isnan(timeline.points[1].norm));
    }

    void remembersWhatWasOverwrittenOrDeleted()
    {
        Trainer trainer;
        trainer.save("1.safetensors", modelWith(1));
        trainer.save("last.safetensors", modelWith(2));
        bool hasChanged = false;
        const SharedRun run = watchUntil(trainer, [&](const Run& each) {
            if (measured(each) == 1 && !std::exchange(hasChanged, true)) {
                trainer.run("rm 1.safetensors");
                trainer.save("last.safetensors", modelWith(NAN));
            }
            return each.saves().size() == 1 && each.saves().front()->isBad();
        });
        const Series& series = run->series().front();
        QCOMPARE(namesOf(series.saves), (Names{"1.safetensors", "last.safetensors", "last.safetensors"}));
        QCOMPARE(timelineOf(series).points[1].change, 1.0);
        QCOMPARE(timelineOf(series).firstNan->point, 2U);
        QVERIFY(!series.lastHealthy());
    }
};

QTEST_GUILESS_MAIN(TestRun)
#include "tst_run.moc"

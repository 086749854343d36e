#include "tests/support/checkpoints.h"
#include "tests/watch/trainer.h"

#include <QDir>
#include <QElapsedTimer>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

#include <cmath>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr int timeout = 60'000;

Bytes fixtureBytes(std::string_view name)
{
    return readFile(fixture(name));
}

Bytes firstHalfOf(Bytes bytes)
{
    bytes.resize(bytes.size() / 2);
    return bytes;
}

/// `checkpoint-cli watch` on a trainer's folder. With the options given here, nothing ever settles.
class Watch {
public:
    explicit Watch(Trainer& trainer, const QStringList& options = {"--settle", "3600", "--json"}) : m_trainer(trainer)
    {
        m_process.start(QCoreApplication::applicationDirPath() + "/../bin/checkpoint-cli",
                        QStringList{"watch", trainer.folder().c_str()} + options);
    }

    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    ~Watch()
    {
        m_process.terminate();
        m_process.waitForFinished(timeout);
    }

    QByteArray nextLine()
    {
        while (!m_process.canReadLine() && m_process.waitForReadyRead(timeout)) {
        }
        return m_process.readLine();
    }

    /// "a.pt healthy"
    QString next()
    {
        const QJsonObject report = QJsonDocument::fromJson(nextLine()).object();
        const QString name = QDir(m_trainer.folder().c_str()).relativeFilePath(report["file"].toString());
        return report.isEmpty() ? "" : name + " " + report["verdict"].toString();
    }

    /// What is reported while the watch gets through two more saves. By then it has ruled on all that came before
    /// them, however slow the machine is.
    QStringList newsSoFar()
    {
        QStringList news;
        for (int i = 0; i < 2; ++i) {
            const QString name = QString("marker_%1.safetensors").arg(m_markers++);
            m_trainer.save(name.toStdString(), modelWith(1));
            for (QString line = next(); line != name + " healthy"; line = next()) {
                if (line.isEmpty())
                    return {"The watch has ended."};
                news.append(line);
            }
        }
        news.sort();
        return news;
    }

    QStringList rest()
    {
        QStringList lines;
        for (QString line = next(); !line.isEmpty(); line = next())
            lines.append(line);
        lines.sort();
        return lines;
    }

    int exitCode()
    {
        m_process.waitForFinished(timeout);
        return m_process.state() == QProcess::NotRunning ? m_process.exitCode() : -1;
    }

    QByteArray messages() { return m_process.readAllStandardError(); }

private:
    Trainer& m_trainer;
    QProcess m_process;
    int m_markers = 0;
};

const QStringList nothing;

} // namespace

class TestWatch : public QObject {
    Q_OBJECT

private slots:
    void reportsEachSaveAndAgainWhenItIsOverwritten()
    {
        Trainer trainer;
        Watch watch(trainer);
        trainer.save("last.safetensors", modelWith(1));
        QCOMPARE(watch.next(), "last.safetensors healthy");
        trainer.save("last.safetensors", modelWith(NAN));
        QCOMPARE(watch.next(), "last.safetensors non-finite");
        trainer.run("mkdir -p a/b && ln -s .. a/loop && ln -s a latest");
        trainer.save("a/b/gpu.jld2", fixtureBytes("julia/flux_state_gpu_cuda54.jld2"));
        QCOMPARE(watch.newsSoFar(), QStringList{"a/b/gpu.jld2 pointer-only"});
        trainer.run("rm -r a latest last.safetensors");
        QCOMPARE(watch.newsSoFar(), nothing);
    }

    void waitsForWritersThatPause()
    {
        Trainer trainer;
        Watch watch(trainer);
        const std::string model = trainer.stage(fixtureBytes("python/base.safetensors"));
        const std::string size = "$(stat -c %s " + model + ")";
        const std::string jld2 = trainer.stage(fixtureBytes("julia/flux_state_cpu.jld2"));
        trainer.run("exec 3> cut.safetensors 4> empty.safetensors; head -c 2000 " + model + " >&3");
        trainer.run("truncate -s " + size + " reserved.safetensors");
        trainer.save("open.jld2", fixtureBytes("julia/damaged_writer_killed.jld2"));
        QCOMPARE(watch.newsSoFar(), nothing);

        trainer.run("tail -c +2001 " + model + " >&3; cat " + model + " >&4; exec 3>&- 4>&-");
        trainer.run("cat " + model + " 1<> reserved.safetensors; cat " + jld2 + " > open.jld2");
        QCOMPARE(watch.newsSoFar(), (QStringList{"cut.safetensors healthy", "empty.safetensors healthy",
                                                 "open.jld2 healthy", "reserved.safetensors healthy"}));
    }

    void noticesAHeaderThatLeavesSizeAndDateAsTheyWere()
    {
        Trainer trainer;
        const std::string model = trainer.stage(modelWith(1));
        trainer.run("truncate -r " + model + " mapped.safetensors; touch -r " + model + " mapped.safetensors");
        Watch watch(trainer);
        QCOMPARE(watch.newsSoFar(), nothing);
        trainer.run("cat " + model + " 1<> mapped.safetensors; touch -r " + model + " mapped.safetensors");
        QCOMPARE(watch.next(), "mapped.safetensors healthy");
    }

    void callsAnIncompleteFileCorruptOnceItHasSettled()
    {
        Trainer trainer;
        Watch watch(trainer, {"--settle", "2", "--json"});
        QCOMPARE(watch.newsSoFar(), nothing);
        const Bytes cut = firstHalfOf(modelWith(1));
        QElapsedTimer timer;
        timer.start();
        trainer.save("cut.safetensors", cut);
        trainer.run(": > model.pt; head -c 9000 /dev/zero > zeros.pt; : > pytorch_model.bin");
        trainer.save("killed.jld2", fixtureBytes("julia/damaged_writer_killed.jld2"));

        QStringList lines = {watch.next()};
        QVERIFY(timer.elapsed() >= 2000);
        while (lines.size() < 5)
            lines.append(watch.next());
        lines.sort();
        QCOMPARE(lines, (QStringList{"cut.safetensors corrupt", "killed.jld2 corrupt", "model.pt corrupt",
                                     "pytorch_model.bin corrupt", "zeros.pt corrupt"}));
    }

    void followsARename()
    {
        Trainer trainer;
        Watch watch(trainer);
        trainer.run("mkdir tmp-checkpoint-9");
        for (const char* name :
             {"a.safetensors.tmp", ".b.X4fq", "tmpk3j2.safetensors", "tmp-checkpoint-9/d.safetensors"})
            trainer.save(name, modelWith(1));
        QCOMPARE(watch.newsSoFar(), nothing);
        trainer.run("mv a.safetensors.tmp a.safetensors; mv .b.X4fq b; mv tmpk3j2.safetensors c_temp_0.7.safetensors");
        trainer.run("mv tmp-checkpoint-9 checkpoint-9");
        QCOMPARE(watch.newsSoFar(), (QStringList{"a.safetensors healthy", "b healthy", "c_temp_0.7.safetensors healthy",
                                                 "checkpoint-9/d.safetensors healthy"}));
    }

    void shardsAreOneCheckpoint_data()
    {
        QTest::addColumn<QStringList>("order");
        const QString one = "base_sharded-00001-of-00002.safetensors";
        const QString two = "base_sharded-00002-of-00002.safetensors";
        const QString index = "base_sharded.safetensors.index.json";
        QTest::newRow("index last") << QStringList{one, two, index};
        QTest::newRow("index first") << QStringList{index, one, two};
    }

    void shardsAreOneCheckpoint()
    {
        QFETCH(QStringList, order);
        Trainer trainer;
        Watch watch(trainer);
        for (const QString& name : order) {
            if (name == order.last())
                QCOMPARE(watch.newsSoFar(), nothing);
            trainer.save(name.toStdString(), fixtureBytes("python/" + name.toStdString()));
        }
        QCOMPARE(watch.newsSoFar(), QStringList{"base_sharded.safetensors.index.json healthy"});
    }

    void aMissingShardIsCorruptOnceSettled()
    {
        Trainer trainer;
        trainer.run("mkdir indexed loose whole; cp '" + fixture("python/") + "'/base_sharded* indexed");
        trainer.run("cp indexed/*1-of* loose; cp indexed/*-of-* whole; rm indexed/*2-of*");
        Watch watch(trainer, {"--once", "--settle", "0", "--json"});
        QCOMPARE(watch.rest(), (QStringList{"indexed/base_sharded.safetensors.index.json corrupt",
                                            "loose/base_sharded-00001-of-00002.safetensors corrupt",
                                            "whole/base_sharded-00001-of-00002.safetensors healthy"}));
        QCOMPARE(watch.exitCode(), 1);
    }

    void judgesAStepOnceAllItsFilesAreThere()
    {
        Trainer trainer;
        Watch watch(trainer);
        const std::string zero = fixture("folders/zero3/global_step3");
        trainer.run("mkdir global_step3; cp " + zero + "/*model_states.pt " + zero + "/*pp_rank_0*optim* global_step3");
        trainer.run("mkdir step_3; cp " + fixture("folders/dcp") + "/*.distcp step_3");
        trainer.run("cp -r " + fixture("folders/run/checkpoint-2") +
                    " draft.tmp; mv draft.tmp/trainer_state.json .state");
        trainer.run("mv draft.tmp checkpoint-2");
        QCOMPARE(watch.newsSoFar(), nothing);

        trainer.run("cp " + zero + "/*pp_rank_1*optim* global_step3; printf global_step3 > latest");
        trainer.run("cp " + fixture("folders/dcp/.metadata") + " step_3; mv .state checkpoint-2/trainer_state.json");
        QCOMPARE(watch.newsSoFar().join(", "), "checkpoint-2 healthy, global_step3 healthy, step_3 healthy");
    }

    void missesWhatTheEarlierStepsHave()
    {
        Trainer trainer;
        trainer.run("cp -r " + fixture("folders/run") + "/* .; rm checkpoint-4/optimizer.pt checkpoint-4/scheduler.pt");
        trainer.run("mkdir -p plain/step_1 plain/step_2; cp checkpoint-2/optimizer.pt plain/step_1");
        trainer.save("plain/step_1/model.pt", fixtureBytes("python/base.pt"));
        trainer.save("plain/step_2/model.pt", fixtureBytes("python/base.pt"));
        Watch watch(trainer, {"--once", "--settle", "0", "--json"});
        QCOMPARE(watch.rest(), (QStringList{"checkpoint-2 healthy", "checkpoint-4 corrupt", "plain/step_1 healthy",
                                            "plain/step_2/model.pt corrupt"}));
    }

    void passesOverOtherFilesAndWritesNothing()
    {
        Trainer trainer;
        trainer.run(": > train.log; : > DONE; : > tokens.bin; : > model.pt.tmp; : > metrics.h5; echo hi > notes");
        trainer.run("echo '{}' > settings.json; echo '{}' > docs.index.json; head -c 999 /dev/zero > cache.dat");
        trainer.run("mkfifo pipe.pt; ln -s nowhere dangling.pt");
        trainer.save("history.h5", fixtureBytes("containers/damaged_never_closed.h5"));
        trainer.save("model.safetensors", modelWith(1));
        const std::string listing = "ls -lAR --full-time . | cksum";
        trainer.run("before=$(" + listing + ")");
        Watch watch(trainer, {"--once", "--settle", "0", "--json"});
        QCOMPARE(watch.rest(), QStringList{"model.safetensors healthy"});
        QCOMPARE(watch.exitCode(), 0);
        QCOMPARE(watch.messages(), "");
        trainer.run("echo $(" + listing + ") | grep -qx \"$before\"");
    }

    void onceDoesNotWaitForWhatHasLongBeenStill()
    {
        Trainer trainer;
        trainer.run("touch -d '2 hours ago' model.pt");
        Watch watch(trainer, {"--once", "--settle", "3600"});
        QVERIFY(watch.nextLine().contains("model.pt: corrupt: The file is empty."));
        QCOMPARE(watch.exitCode(), 1);
    }

    void onceEndsThoughAFileKeepsGrowing()
    {
        Trainer trainer;
        trainer.save("model.safetensors", firstHalfOf(modelWith(1)));
        trainer.run("while touch model.safetensors; do sleep 0.05; done & writer=$!");
        Watch watch(trainer, {"--once", "--settle", "3", "--json"});
        const QStringList lines = watch.rest();
        trainer.run("kill $writer");
        QCOMPARE(lines, QStringList{"model.safetensors unchecked"});
        QCOMPARE(watch.exitCode(), 2);
    }

    void exitsAtTheFirstBadSaveAndSaysWhatToRun()
    {
        Trainer trainer;
        Watch watch(trainer, {"--exit-on-error", "--ignore", "head.*"});
        trainer.save("1.safetensors", modelWith(NAN));
        QVERIFY(watch.nextLine().contains("1.safetensors: healthy"));
        trainer.save("2.ckpt", asBytes("tjgg, which is how a GGML model starts"));
        QVERIFY(watch.nextLine().contains("2.ckpt: unsupported"));
        trainer.save("3.jld2", fixtureBytes("julia/flux_state_gpu_cuda54.jld2"));
        QVERIFY(watch.nextLine().contains("3.jld2: pointer-only"));
        QCOMPARE(watch.exitCode(), 1);
        QVERIFY(watch.messages().contains("cpu"));
    }

    void needsAFolderAtTheStartButOutlivesItsAbsence()
    {
        Trainer trainer;
        const std::string folder = "'" + trainer.folder() + "'";
        trainer.run("rmdir " + folder);
        Watch refused(trainer);
        QCOMPARE(refused.exitCode(), 2);
        QVERIFY(refused.messages().contains("No such file"));

        trainer.run("mkdir " + folder + " && cd " + folder);
        Watch watch(trainer);
        QCOMPARE(watch.newsSoFar(), nothing);
        trainer.run("mv " + folder + " " + folder + ".away && sleep 1 && mv " + folder + ".away " + folder);
        QCOMPARE(watch.newsSoFar(), nothing);
    }
};

QTEST_GUILESS_MAIN(TestWatch)
#include "tst_watch.moc"

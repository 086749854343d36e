#include "model/io/byte_sink.h"
#include "model/io/paths.h"
#include "tests/support/files.h"
#include "tests/support/platform.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTest>

#include <algorithm>

using namespace ckpt;
using namespace ckpt::test;

namespace {

struct Outcome {
    int code;
    QByteArray out;
    QByteArray err;

    QJsonObject json() const { return QJsonDocument::fromJson(out).object(); }
};

Outcome run(const QStringList& arguments)
{
    QProcess process;
    process.start(QCoreApplication::applicationDirPath() + "/../bin/checkpoint-cli", arguments);
    const bool exited = process.waitForFinished(120000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
}

QString pathOf(std::string_view name)
{
    return QString::fromStdString(fixture(name));
}

/// Whether a row of our report is the tensor that its writer described.
bool isSameTensor(const QJsonObject& known, const QJsonObject& row)
{
    const auto equal = [&](const char* key) { return known[key] == row[key]; };
    const double scale = std::max(std::abs(known["min"].toDouble()), std::abs(known["max"].toDouble()));
    const auto close = [&](const char* key) {
        return row.contains(key) && std::abs(known[key].toDouble() - row[key].toDouble()) <= 1e-6 * scale;
    };
    const bool isOfDType = !known.contains("dtype") || known["dtype"] == row["dtype"].toString().toLower();
    if (!isOfDType || (known.contains("shape") && !equal("shape")) || !equal("status"))
        return false;
    if (known["status"] != "ok")
        return !row.contains("mean");
    return equal("nan") && equal("inf") &&
           (!known.contains("mean") || std::ranges::all_of(std::array{"min", "max", "mean", "std"}, close));
}

} // namespace

class TestCli : public QObject {
    Q_OBJECT

private slots:
    void agreesWithTheWritersOfTheFixtures_data()
    {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QJsonObject>("known");
        for (const std::string set : {"julia/", "python/", "quantized/"}) {
            const Bytes text = readFile(joinPath(fixtureRoot(), set + "expected.json"));
            const QJsonObject files =
                QJsonDocument::fromJson(QByteArray::fromStdString(std::string(asText(text)))).object();
            for (const QString& name : files.keys())
                QTest::newRow(qPrintable(name)) << pathOf(set + name.toStdString()) << files[name].toObject();
        }
    }

    void agreesWithTheWritersOfTheFixtures()
    {
        QFETCH(const QString, path);
        QFETCH(const QJsonObject, known);
        const QJsonObject report = run({"check", "--json", path}).json();
        QCOMPARE(report["verdict"].toString(), known["verdict"].toString());

        QJsonArray rows = report["tensors"].toArray();
        for (const QJsonValueConstRef each : known[known.contains("intact") ? "intact" : "tensors"].toArray()) {
            const QJsonObject tensor = each.toObject();
            if (tensor["path"] == known["damaged_path"])
                continue;
            qsizetype row = 0;
            while (row < rows.size() && !isSameTensor(tensor, rows[row].toObject()))
                ++row;
            QVERIFY2(row < rows.size(), qPrintable(tensor["path"].toString()));
            rows.removeAt(row);
        }
    }

    void exitsAsDocumented_data()
    {
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<int>("code");
        const auto row = [](const char* name, int code, const QStringList& arguments) {
            QTest::newRow(name) << arguments << code;
        };
        const QString healthy = pathOf("python/base.pt");
        const QString tagged = pathOf("python/torch_zip_cuda2.pt");
        const QString diverged = pathOf("python/torch_nan_inf.pt");
        row("healthy", 0, {"check", "--strict", healthy});
        row("device-tagged", 0, {"check", tagged});
        row("device-tagged, strictly", 1, {"check", "--strict", tagged});
        row("non-finite", 1, {"check", diverged});
        row("ignored", 0, {"check", "--ignore", "fc[12].*", "--ignore", "[h,o]*", diverged});
        row("the worst of several", 1, {"check", healthy, diverged, healthy});
        row("missing", 2, {"check", diverged, "absent.pt"});
        row("unsupported", 2, {"check", pathOf("julia/../expected.json")});
        row("show reads no values", 0, {"show", diverged});
        row("show sees lost values", 1, {"show", pathOf("julia/cuda63_gpu.bson")});
        row("same on another device", 0, {"diff", healthy, tagged});
        row("different", 1, {"diff", "--json", healthy, diverged});
        row("incomparable", 1, {"diff", healthy, pathOf("python/torch_meta_tensors.pt")});
        row("nothing to compare with", 2, {"diff", healthy, "absent.pt"});
        row("negative tolerance", 2, {"diff", "--atol=-1", healthy, healthy});
        row("no command", 2, {});
        row("unknown flag", 2, {"check", "--quick", healthy});
        row("no bins", 2, {"check", "--bins", "0", healthy});
        row("not a dtype to export to", 2, {"export", tagged, "out.pt", "--dry-run", "--dtype", "int4"});
        row("not a device", 2, {"export", tagged, "out.pt", "--dry-run", "--to", "cdua:0"});
        row("not a map", 2, {"export", tagged, "out.pt", "--dry-run", "--map", "cuda:2"});
        row("dry run", 0, {"export", "--map", "gpu(2)=cuda:0", tagged, "out.pt", "--dry-run"});
        row("help", 0, {"export", "--help"});
        row("version", 0, {"--version"});
    }

    void exitsAsDocumented()
    {
        QFETCH(const QStringList, arguments);
        QFETCH(const int, code);
        const Outcome outcome = run(arguments);
        QCOMPARE(outcome.code, code);
        QCOMPARE(outcome.err.isEmpty(), code != 2);
    }

    void printsOneObjectForEachFile()
    {
        const QList<QByteArray> lines =
            run({"check", "--json", "--bins", "4", pathOf("julia/variety.bson"), "absent.pt"})
                .out.trimmed()
                .split('\n');
        QCOMPARE(lines.size(), 2);
        QVERIFY(lines[0].contains(R"("path": "ramp", "dtype": "float32", "shape": [2, 3], "placement": "cpu")"));
        QVERIFY(lines[0].contains(R"("zeros": 0, "histogram": [2, 1, 1, 2])"));
        QCOMPARE(QJsonDocument::fromJson(lines[1])["findings"][0]["code"].toString(), "unreadable");
    }

    void namesFromAFileCannotDriveTheTerminal()
    {
        const std::string header = "{\"\\u001b[2J\\u009b\\\"名前\":"
                                   R"({"dtype":"U8","shape":[],"data_offsets":[0,1]}})";
        MemorySink file;
        file.writeNumber<std::uint64_t>(header.size());
        file.writeText(header + "x");
        const Scratch scratch;
        const QString path =
            QString::fromStdString(scratch.write(isWindows ? "é.safetensors" : "é \x1b.safetensors", file.bytes()));

        const Outcome json = run({"check", "--json", path});
        QCOMPARE(json.json()["tensors"][0]["path"].toString(), QString("\x1b[2J\u009b\"名前"));
        for (const QByteArray& out : {json.out, run({"check", path}).out})
            QVERIFY(out.contains("名前") && !out.contains('\x1b') && !out.contains("\u009b"));
    }

    void exportsAndSaysWhere()
    {
        const Scratch scratch;
        const QString target = QString::fromStdString(scratch.path("out.pt"));
        const QStringList arguments = {"export", pathOf("python/torch_split_cuda0_cuda1.pt"), target};
        QVERIFY(run(arguments + QStringList{"--map", "cuda:1=cuda:3"}).out.contains(target.toUtf8()));
        QCOMPARE(run({"show", "--json", target}).json()["devices"].toArray(), (QJsonArray{"cuda:0", "cuda:3"}));
        QCOMPARE(run(arguments).code, 2);
        QCOMPARE(run(arguments + QStringList{"--force"}).code, 0);
        QCOMPARE(run({"check", "--json", target}).json()["verdict"].toString(), "healthy");
    }
};

QTEST_GUILESS_MAIN(TestCli)
#include "tst_cli.moc"

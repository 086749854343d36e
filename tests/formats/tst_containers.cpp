#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/export/export.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"
#include "tests/support/platform.h"

#include <QFile>
#include <QTest>

#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr const char* indexName = "base_sharded.safetensors.index.json";
constexpr const char* firstShard = "base_sharded-00001-of-00002.safetensors";
constexpr const char* secondShard = "base_sharded-00002-of-00002.safetensors";

void compareWithBase(const Checkpoint& file)
{
    const SharedCheckpoint base = openFixture("python/base.safetensors");
    QCOMPARE(problemCodes(diagnose(file, scanAll(file)).findings), Names());
    QCOMPARE(file.tensorIds().size(), base->tensorIds().size());
    for (const std::string& path : tensorPaths(*base)) {
        QCOMPARE(tensorAt(file, path).shape(), tensorAt(*base, path).shape());
        QCOMPARE(numbersAt(file, path), numbersAt(*base, path));
    }
}

SharedCheckpoint npyWith(std::string_view header, std::uint64_t valueBytes)
{
    MemorySink sink;
    sink.writeText("\x93NUMPY\2");
    sink.writeZeros(1);
    sink.writeNumber<std::uint32_t>(static_cast<std::uint32_t>(header.size()));
    sink.writeText(header);
    sink.writeZeros(valueBytes);
    return readBytes(sink.bytes());
}

/// A folder with the sharded fixture in it, to be spoiled.
struct Shards : Scratch {
    Shards()
    {
        for (const std::string name : {indexName, firstShard, secondShard})
            copyFixture("python/" + name);
    }

    void replaceInIndex(const QByteArray& from, const QByteArray& to) const
    {
        const QByteArray text = QByteArray::fromStdString(std::string(asText(readFile(path(indexName)))));
        write(indexName, asBytes(QByteArray(text).replace(from, to).toStdString()));
    }

    bool remove(const char* name) const { return QFile::remove(QString::fromStdString(path(name))); }
    SharedCheckpoint open() const { return openCheckpoint(folder()); }
};

} // namespace

class TestContainers : public QObject {
    Q_OBJECT

private slots:
    void holdTheSameTensors_data()
    {
        QTest::addColumn<QString>("format");
        QTest::newRow("base_compressed.npz") << "npz";
        QTest::newRow("base_fortran_bigendian.npz") << "npz";
        QTest::newRow(indexName) << "safetensors-index";
    }

    void holdTheSameTensors()
    {
        QFETCH(QString, format);
        const SharedCheckpoint file = openFixture(std::string("python/") + QTest::currentDataTag());
        QCOMPARE(file->format().id, format.toStdString());
        compareWithBase(*file);
    }

    void readsWhatElseNumPySaves()
    {
        const SharedCheckpoint lone = openFixture("containers/array.npy");
        QCOMPARE(tensorAt(*lone, "array").shape(), (Shape{20, 30}));
        QCOMPARE(numbersAt(*lone, "array").at(31), 31);

        const SharedCheckpoint file = openFixture("containers/variety.npz");
        QCOMPARE(numbersAt(*file, "scalar"), Numbers{1.5});
        QCOMPARE(numbersAt(*file, "mask"), (Numbers{0, 1, 1}));
        QCOMPARE(valueTextAt(*file, "title"), "naïve € 🙂");
        QCOMPARE(valueTextAt(*file, "labels"), "[cat, horse]");
        QCOMPARE(tensorAt(*file, "table").status, TensorStatus::Unsupported);
        QCOMPARE(diagnose(*file, scanAll(*file)).verdict, Verdict::Unchecked);
    }

    void looksIntoPickledObjects()
    {
        QCOMPARE(numbersAt(*openFixture("containers/objects.npy"), "array/conv1/1"), (Numbers{0, 1, 2}));
        const SharedCheckpoint file = openFixture("containers/objects.npz");
        QCOMPARE(diagnose(*file, scanAll(*file)).verdict, Verdict::Healthy);
        QCOMPARE(tensorPaths(*file), (Names{"state/conv1/0", "state/conv1/1", "weight"}));
        QCOMPARE(valueTextAt(*file, "state/epoch"), "4");
    }

    void judgesAnArrayHeader_data()
    {
        QTest::addColumn<QByteArray>("header");
        QTest::addColumn<QByteArray>("code");
        const auto row = [](const char* name, const char* header, const char* code) {
            QTest::newRow(name) << QByteArray(header) << QByteArray(code);
        };
        row("Python 2", R"({u'shape':(2L,),"descr":'<f4','fortran_order':False})", "");
        row("cut", "{'descr':'<f4','fortran_order':False,'shape':(3,)}", "truncated");
        row("trailing bytes", "{'descr':'<f4','fortran_order':False,'shape':()}", "");
        row("no shape", "{'descr':'<f4','fortran_order':False}", "malformed");
        row("negative", "{'descr':'<f4','fortran_order':False,'shape':(-2,)}", "malformed");
        row("overflow", "{'descr':'<f4','fortran_order':False,'shape':(4294967296,4294967296)}", "malformed");
        row("open string", R"({'descr':'<f4\)", "malformed");
        row("code", "{'descr':__import__('os')}", "malformed");
    }

    void judgesAnArrayHeader()
    {
        QFETCH(QByteArray, header);
        QFETCH(QByteArray, code);
        QCOMPARE(problemCodes(npyWith(header.toStdString(), 8)->findings()),
                 code.isEmpty() ? Names() : Names{code.toStdString()});
    }

    void findsTheArrayThatFailsItsCrc()
    {
        const SharedCheckpoint sound = openFixture("python/base_fortran_bigendian.npz");
        Bytes bytes = readFile(sound->path());
        bytes.at(sound->storage(tensorAt(*sound, "fc1.bias").view.storage).extent->range.offset) ^= std::byte{1};
        const SharedCheckpoint file = readBytes(bytes);
        const Finding worst = diagnose(*file, scanAll(*file)).findings.front();
        QCOMPARE(worst.code, FindingCode::ChecksumMismatch);
        QCOMPARE(worst.tensors, std::vector{tensorIdAt(*file, "fc1.bias")});
    }

    void salvagesACutArchive()
    {
        for (const char* name : {"python/base_compressed.npz", "python/base_fortran_bigendian.npz"}) {
            const SharedCheckpoint file = readBytes(ByteSpan(readFile(fixture(name))).first(10'000));
            QCOMPARE(problemCodes(file->findings()), Names{"truncated"});
            QCOMPARE(numbersAt(*file, "conv.weight"), numbersAt(*openFixture(name), "conv.weight"));
            QCOMPARE(tensorAt(*file, "fc1.weight").status, TensorStatus::Corrupt);
            QCOMPARE(tensorAt(*file, "fc1.weight").shape(), (Shape{64, 32}));
        }
    }

    void writesNumPyFiles()
    {
        const Scratch scratch;
        const SharedCheckpoint source = openFixture("python/base.safetensors");
        Export(source, {.target = scratch.path("all.npz")}).run();
        compareWithBase(*openCheckpoint(scratch.path("all.npz")));
        Export(source, {.target = scratch.path("one.npy"), .root = "fc1.weight"}).run();
        QCOMPARE(numbersAt(*openCheckpoint(scratch.path("one.npy")), "array"), numbersAt(*source, "fc1.weight"));
        QVERIFY_THROWS_EXCEPTION(Error, Export(source, {.target = scratch.path("all.npy")}));
    }

    void readsAnIndexAsWindowsSavesIt()
    {
        const Shards shards;
        shards.replaceInIndex("\n", "\r\n");
        shards.replaceInIndex("{\r\n  \"metadata\"", "\xEF\xBB\xBF{\r\n  \"metadata\"");
        compareWithBase(*shards.open());
    }

    void keepsTheWideNumbersOfAnIndex()
    {
        const Shards shards;
        const Scratch scratch;
        shards.replaceInIndex(R"("metadata": {)", R"("metadata": {"seed": 18446744073709551615,)");
        Export(shards.open(), {.target = scratch.path("copy")}).run();
        QCOMPARE(valueTextAt(*openCheckpoint(scratch.path("copy")), "__index__/seed"), "18446744073709551615");
    }

    void followsTheLinksOfAHuggingFaceCache()
    {
        if (isWindows)
            QSKIP(linksNeedPrivilege);
        const Shards blobs;
        const Scratch snapshot;
        for (const char* name : {indexName, firstShard, secondShard})
            QVERIFY(QFile::link(QString::fromStdString(blobs.path(name)), QString::fromStdString(snapshot.path(name))));
        compareWithBase(*openCheckpoint(snapshot.folder()));
    }

    void takesOnlyAShardForAShard_data()
    {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QString>("words");
        QTest::newRow("missing") << QByteArray("gone.safetensors") << "gone.safetensors is missing";
        QTest::newRow("above") << QByteArray("x/../../a.safetensors") << "outside the folder";
        QTest::newRow("absolute") << QByteArray::fromStdString(fixture("python/base.safetensors"))
                                  << "outside the folder";
        QTest::newRow("itself") << QByteArray(indexName) << "This is a JSON file";
        QTest::newRow("folder") << QByteArray(".") << "not a regular file";
        QTest::newRow("another") << QByteArray(firstShard) << "does not hold them";
    }

    void takesOnlyAShardForAShard()
    {
        QFETCH(QByteArray, name);
        QFETCH(QString, words);
        const Shards shards;
        shards.replaceInIndex(secondShard, name);
        const SharedCheckpoint file = shards.open();
        const Finding& cause = file->findings().front();
        QVERIFY2(QString::fromStdString(cause.message).contains(words), cause.message.c_str());
        QCOMPARE(cause.verdict(), Verdict::Corrupt);
        QCOMPARE(cause.tensors.size(), 4U);
        QCOMPARE(tensorAt(*file, "fc1.weight").status, TensorStatus::Ok);
        QCOMPARE(file->findings().back().code, FindingCode::UnlistedShard);
    }

    void namesTheShardThatIsDamaged()
    {
        const Shards shards;
        shards.write(firstShard, ByteSpan(readFile(shards.path(firstShard))).first(6000));
        shards.write(secondShard, readFile(fixture("python/model.pt")));
        const SharedCheckpoint file = shards.open();
        QCOMPARE(problemCodes(file->findings()), (Names{"truncated", "git-lfs-pointer"}));
        QVERIFY(file->findings()[0].message.starts_with(firstShard));
        QVERIFY(file->findings()[1].message.starts_with(secondShard));
        QCOMPARE(tensorAt(*file, "conv.bias").status, TensorStatus::Ok);
        QCOMPARE(tensorAt(*file, "head.bias").status, TensorStatus::Corrupt);
    }

    void blamesNoShardThatItCannotOpen()
    {
        if (isWindows)
            QSKIP(linksNeedPrivilege);
        // Unlike a lack of permission, a loop of links also stops root.
        const Shards shards;
        QVERIFY(shards.remove(secondShard));
        std::filesystem::create_symlink(secondShard, shards.path(secondShard));
        const SharedCheckpoint file = shards.open();
        QCOMPARE(problemCodes(file->findings()), Names{"unreadable"});
        QCOMPARE(tensorAt(*file, "head.bias").status, TensorStatus::Unsupported);
        QCOMPARE(tensorAt(*file, "conv.bias").status, TensorStatus::Ok);
        QVERIFY_THROWS_EXCEPTION(Error, Export(file, {.target = shards.path("copy"), .dropLost = true}));
    }

    void asksWhichOfSeveralIndexes()
    {
        const Shards shards;
        shards.write("other.bin.index.json", {});
        QVERIFY(shards.open()->findings().front().message.find("It holds 2 saves") != std::string::npos);
        shards.write("model.safetensors.index.json", readFile(shards.path(indexName)));
        compareWithBase(*shards.open());
    }

    void movesEveryShardToTheCpu()
    {
        const Scratch scratch;
        const SharedCheckpoint source = openFixture("containers/sharded_cuda1");
        QCOMPARE(source->format().id, "pytorch-index");
        QCOMPARE(deviceNames(*source), Names{"cuda:1"});
        Export(source, {.target = scratch.path("cpu"), .stripPrefix = "model."}).run();
        const SharedCheckpoint moved = openCheckpoint(scratch.path("cpu"));
        QCOMPARE(deviceNames(*moved), Names());
        QCOMPARE(moved->files().size(), 3U);
        QCOMPARE(numbersAt(*moved, "1.bias"), (Numbers{-1, 0}));
    }

    void repairsOrMergesShards()
    {
        const Shards shards;
        const Scratch scratch;
        Export(shards.open(), {.target = scratch.path("merged.safetensors")}).run();
        compareWithBase(*openCheckpoint(scratch.path("merged.safetensors")));

        QVERIFY(shards.remove(secondShard));
        Export(shards.open(), {.target = scratch.path("filled"), .donor = fixture("python/base.safetensors")}).run();
        compareWithBase(*openCheckpoint(scratch.path("filled")));
        Export(shards.open(), {.target = scratch.path("dropped"), .dropLost = true}).run();
        const SharedCheckpoint dropped = openCheckpoint(scratch.path("dropped"));
        QCOMPARE(problemCodes(dropped->findings()), Names());
        QCOMPARE(dropped->tensorIds().size(), 10U);
    }
};

QTEST_APPLESS_MAIN(TestContainers)
#include "tst_containers.moc"

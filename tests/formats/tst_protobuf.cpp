#include "model/analysis/scan/scan.h"
#include "model/core/text.h"
#include "model/layouts/saves.h"
#include "tests/layouts/folder_copy.h"
#include "tests/support/platform.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QTest>

#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

namespace {

std::string varint(std::uint64_t number)
{
    return number < 128 ? std::string(1, static_cast<char>(number))
                        : static_cast<char>(number | 128) + varint(number >> 7);
}

std::string plain(std::uint64_t field, std::uint64_t number)
{
    return varint(field << 3) + varint(number);
}

/// `omitted` more bytes are yet to follow.
std::string sized(std::uint64_t field, const std::string& bytes, std::uint64_t omitted = 0)
{
    return varint(field << 3 | 2) + varint(bytes.size() + omitted) + bytes;
}

/// Of version 2, which needs nothing after its graph.
std::string onnxModel(const std::string& graph, std::uint64_t omitted = 0)
{
    return plain(1, 2) + sized(7, graph, omitted);
}

/// An ONNX initializer with one axis, called "w".
std::string initializer(std::uint64_t type, std::uint64_t length, const std::string& values, std::uint64_t omitted = 0)
{
    return sized(5, plain(1, length) + plain(2, type) + sized(8, "w") + values, omitted);
}

std::string modelWithDataIn(const std::string& location)
{
    return onnxModel(initializer(2, 3, sized(13, sized(1, "location") + sized(2, location)) + plain(14, 1)));
}

/// A complex number is its two parts.
Numbers componentsAt(const Checkpoint& file, std::string_view path)
{
    const TensorReader values(file, tensorIdAt(file, path));
    const DType component = infoOf(values.dtype()).component;
    return numbersOf({values.asBytes(), component, {values.byteCount() / sizeOf(component)}});
}

Numbers numbersIn(const QJsonValue& list)
{
    Numbers numbers;
    std::ranges::transform(list.toArray().toVariantList(), std::back_inserter(numbers),
                           [](const QVariant& number) { return number.toDouble(); });
    return numbers;
}

Names lostIn(const Checkpoint& file)
{
    const ScanResults results = scanAll(file);
    Names lost;
    for (const TensorId id : file.tensorIds()) {
        if (file.tensor(id).status != TensorStatus::Ok || results.find(id)->fault)
            lost.push_back(file.pathOf(id));
    }
    return lost;
}

void flipByte(const std::string& path, std::uint64_t offset)
{
    Bytes bytes = readFile(path);
    bytes.at(offset) ^= std::byte{1};
    writeFile(path, bytes);
}

} // namespace

class TestProtobuf : public QObject {
    Q_OBJECT

private slots:
    void hasTheValuesThatTheFrameworkReads_data()
    {
        QTest::addColumn<QList<QJsonArray>>("tensors");
        std::map<QString, QList<QJsonArray>> byFixture;
        for (const std::string name : {"onnx", "tensorflow"}) {
            const std::string text(asText(readFile(fixtureRoot() + "/protobuf/" + name + ".json")));
            for (const auto& row : QJsonDocument::fromJson(QByteArray::fromStdString(text)).array())
                byFixture[row.toArray().first().toString()].append(row.toArray());
        }
        for (const auto& [name, tensors] : byFixture)
            QTest::newRow(qPrintable(name)) << tensors;
    }

    void hasTheValuesThatTheFrameworkReads()
    {
        QFETCH(const QList<QJsonArray>, tensors);
        const SharedCheckpoint file = openFixture("protobuf/" + std::string(QTest::currentDataTag()));
        QCOMPARE(judge(*file).verdict, Verdict::Healthy);
        QCOMPARE(tensorPaths(*file).size(), static_cast<std::size_t>(tensors.size()));
        for (const QJsonArray& row : tensors) {
            const std::string path = row[1].toString().toStdString();
            const Tensor& tensor = tensorAt(*file, path);
            QCOMPARE(tensor.dtypeName(), row[2].toString().toStdString());
            QCOMPARE(Numbers(tensor.shape().begin(), tensor.shape().end()), numbersIn(row[3]));
            QVERIFY2(componentsAt(*file, path) == numbersIn(row[4]), path.c_str());
        }
    }

    void showsTextAsPlainValues()
    {
        for (const std::string name : {"encodings.onnx", "frozen.pb", "version1.ckpt", "saver"}) {
            const SharedCheckpoint file = openFixture("protobuf/" + name);
            QVERIFY(sameValue(file->valueAt(nodeAt(*file, "words")),
                              Value::ofList({Value::ofText("yes"), Value::ofText("no")})));
        }
        QCOMPARE(valueTextAt(*openFixture("protobuf/places.onnx"), "__metadata__/author"), "nobody");
    }

    void readsNumbersThatAreNotPackedInOneRun()
    {
        const std::string values = plain(7, 5) + sized(12, "note") + sized(7, varint(300) + varint(~0ULL));
        const SharedCheckpoint file = readBytes(asBytes(onnxModel(initializer(7, 3, values))));
        QCOMPARE(numbersOf(TensorReader(*file, TensorId{0}).sliced(0, 1, 2)), (Numbers{300, -1}));
        QCOMPARE(numbersAt(*file, "w"), (Numbers{5, 300, -1}));
        for (const std::uint64_t wrongLength : {2, 4, 400})
            QCOMPARE(lostIn(*readBytes(asBytes(onnxModel(initializer(7, wrongLength, values))))), Names{"w"});
    }

    void readsAModelOfOver4GiB()
    {
        const Scratch scratch;
        constexpr std::uint64_t size = 5 * gibibyte;
        const std::string start = onnxModel(initializer(2, size, sized(9, "", size), size), size);
        const std::string path = scratch.write("large.onnx", asBytes(start));
        QCOMPARE(problemCodes(openCheckpoint(path)->findings()), Names{"truncated"});
        std::filesystem::resize_file(path, start.size() + size);
        const SharedCheckpoint file = openCheckpoint(path);
        QCOMPARE(problemCodes(file->findings()), Names());
        QCOMPARE(numbersOf(TensorReader(*file, tensorIdAt(*file, "w")).sliced(0, size - 1, 1)), Numbers{0});
    }

    void refusesGraphsNestedPastTheLimit()
    {
        std::string graph;
        for (int depth = 0; depth < 500; ++depth)
            graph = sized(1, sized(5, sized(6, graph)));
        QCOMPARE(problemCodes(readBytes(asBytes(onnxModel(graph)))->findings()), Names{"over-limit"});
    }

    void externalDataCannotLeadOutOfTheFolder()
    {
        if (isWindows)
            QSKIP(linksNeedPrivilege);
        const FolderCopy model("external", "protobuf");
        const std::string secret = model.beside("secret");
        writeFile(secret, asBytes("\1\2\3"));
        std::filesystem::create_symlink(secret, model.path("link"));
        std::filesystem::create_directory_symlink("..", model.path("up"));
        for (const std::string& location : Names{"../secret", secret, "link", "up/secret"}) {
            model.write("other.onnx", modelWithDataIn(location));
            const SharedCheckpoint file = openCheckpoint(model.path("other.onnx"));
            QCOMPARE(lostIn(*file), Names{"w"});
            QCOMPARE(file->files().size(), 1U);
            QVERIFY(contains(file->findings().front().message, "outside the folder"));
        }

        // In a cache, the model and its data are both links into one folder.
        writeFile(model.beside("blob"), asBytes(modelWithDataIn("link")));
        std::filesystem::create_symlink("../blob", model.path("cached.onnx"));
        QCOMPARE(numbersAt(*openCheckpoint(model.path("cached.onnx")), "w"), (Numbers{1, 2, 3}));
    }

    void namesWhatHappenedToExternalData()
    {
        const FolderCopy model("external", "protobuf");
        std::filesystem::resize_file(model.path("model.onnx.data"), 100);
        QCOMPARE(lostIn(*model.open()), Names{"fc2.weight"});
        QVERIFY(contains(judge(*model.open()).findings.front().message, "should have at least 148"));
        model.write("model.onnx.data", asText(readFile(fixture("python/model.pt"))));
        QCOMPARE(problemsIn(judge(*model.open())), "git-lfs-pointer");
        QCOMPARE(lostIn(*model.open()), (Names{"fc1.weight", "fc2.weight"}));
        model.remove("model.onnx.data");
        QCOMPARE(problemsIn(judge(*openCheckpoint(model.path("model.onnx")))), "missing-shard");
    }

    void opensASaveByAnyOfItsNames()
    {
        for (const std::string name : {"ckpt-2", "ckpt-2.index", "ckpt-2.data-00000-of-00001", "checkpoint"})
            QCOMPARE(numbersAt(*openFixture("protobuf/run/" + name), "save_counter"), Numbers{2});
        QCOMPARE(tensorPaths(*openFixture("protobuf/saved_model/saved_model.pb")), Names{"kernel"});
        QCOMPARE(tensorPaths(*openFixture("protobuf/external/model.onnx.data")).size(), 3U);
    }

    void aManagersFolderIsARun()
    {
        QCOMPARE(problemCodes(openFixture("protobuf/run")->findings()), Names{"folder-of-saves"});
        const std::vector<layouts::Save> saves = layouts::savesIn(layouts::Listing(fixture("protobuf/run")));
        QCOMPARE(saves.size(), 2U);
        QCOMPARE(saves.back().files, (Names{"ckpt-2.index", "ckpt-2.data-00000-of-00001"}));
    }

    void tellsWeightsFromOptimizerState()
    {
        const auto roleAt = [](const std::string& name, std::string_view path) {
            const SharedCheckpoint file = openFixture("protobuf/" + name);
            return Roles(*file).of(tensorIdAt(*file, path));
        };
        QCOMPARE(roleAt("run/ckpt-1", "net/kernel"), Role::Parameter);
        QCOMPARE(roleAt("run/ckpt-1", "trainer/slots/momentum/net/kernel"), Role::Optimizer);
        QCOMPARE(roleAt("saver", "fc/weights"), Role::Parameter);
        QCOMPARE(roleAt("saver", "fc/weights/Adam_1"), Role::Optimizer);
        QCOMPARE(roleAt("keras_export", "variables/net/fc/kernel"), Role::Parameter);
        QCOMPARE(roleAt("keras", "model/_functional/_operations/1/_kernel"), Role::Parameter);
        QCOMPARE(valueTextAt(*openFixture("protobuf/run/ckpt-1"), "_CHECKPOINTABLE_OBJECT_GRAPH/net/kernel"),
                 "dense/kernel");
    }

    void noticesAnyChangedByteOfADataFile()
    {
        const FolderCopy save("saver", "protobuf");
        const std::string data = save.path("model.ckpt.data-00000-of-00001");
        for (std::uint64_t offset = 0; offset < std::filesystem::file_size(data); ++offset) {
            flipByte(data, offset);
            QCOMPARE(problemsIn(judge(*save.open())), "checksum-mismatch");
            QVERIFY(lostIn(*save.open()).size() <= 1);
            flipByte(data, offset);
        }
    }

    void aChangedBlockOfVersion1CostsItsIntegersToo()
    {
        const Scratch scratch;
        const std::string path = scratch.copyFixture("protobuf/version1.ckpt");
        const SharedCheckpoint sound = openFixture("protobuf/version1.ckpt");
        flipByte(path, sound->storageOf(tensorIdAt(*sound, "global_step")).extent->range.end() - 1);
        QCOMPARE(lostIn(*openCheckpoint(path)).size(), tensorPaths(*sound).size());
    }

    void keepsTheEntriesBeforeTheCutOfAnIndex()
    {
        const FolderCopy save("saver", "protobuf");
        save.cut("model.ckpt.index");
        QCOMPARE(problemsIn(judge(*save.open())), "truncated");
        QCOMPARE(numbersAt(*save.open(), "fc/weights"), numbersAt(*openFixture("protobuf/saver"), "fc/weights"));
        save.remove("model.ckpt.index");
        QCOMPARE(problemsIn(judge(*save.open())), "missing-shard");
    }

    void aLostSliceCostsItsTensor()
    {
        const FolderCopy save("sliced", "protobuf");
        save.cut("ckpt.data-00001-of-00003");
        QCOMPARE(problemsIn(judge(*save.open())), "truncated");
        QCOMPARE(lostIn(*save.open()), Names{"table"});
    }

    void aSavedModelNeedsItsGraphAndItsVariables()
    {
        const FolderCopy withCutGraph("saved_model", "protobuf");
        withCutGraph.cut("saved_model.pb");
        QCOMPARE(problemsIn(judge(*withCutGraph.open())), "truncated");
        QCOMPARE(lostIn(*withCutGraph.open()), Names());

        const FolderCopy model("saved_model", "protobuf");
        model.remove("variables");
        QCOMPARE(problemsIn(judge(*model.open())), "missing-shard");
        const std::string frozen(asText(readFile(fixture("protobuf/frozen.pb"))));
        model.write("saved_model.pb", plain(1, 1) + sized(2, sized(2, frozen)));
        QCOMPARE(judge(*model.open()).verdict, Verdict::Healthy);
        QCOMPARE(tensorPaths(*model.open()), tensorPaths(*openFixture("protobuf/frozen.pb")));
    }

    void convertsToOtherFormats()
    {
        for (const auto& [name, path] : {std::pair("external", "fc2.weight"), {"sliced", "table"}}) {
            const FolderCopy source(name, "protobuf");
            QCOMPARE(numbersAt(*exported(source, "new.safetensors"), path), numbersAt(*source.open(), path));
            QVERIFY(contains(refusalOf(source, "copy"), "Export to one file"));
        }
    }
};

QTEST_APPLESS_MAIN(TestProtobuf)
#include "tst_protobuf.moc"

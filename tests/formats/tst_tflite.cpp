#include "model/export/export.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

#include <cmath>

using namespace ckpt;
using namespace ckpt::test;

namespace {

Numbers numbersIn(const QJsonValue& list)
{
    Numbers numbers;
    std::ranges::transform(list.toArray(), std::back_inserter(numbers),
                           [](const QJsonValue& each) { return each.toDouble(); });
    return numbers;
}

bool isNear(double a, double b)
{
    return std::abs(a - b) <= 3e-7 * std::abs(b);
}

} // namespace

class TestTflite : public QObject {
    Q_OBJECT

private slots:
    void agreesWithTensorFlow_data()
    {
        QTest::addColumn<QJsonObject>("known");
        const std::string text(asText(readFile(fixtureRoot() + "/tflite/weights.json")));
        for (const QJsonValueConstRef each : QJsonDocument::fromJson(QByteArray::fromStdString(text)).array()) {
            const QJsonObject known = each.toObject();
            QTest::newRow(qPrintable(known["file"].toString() + " " + known["path"].toString())) << known;
        }
    }

    void agreesWithTensorFlow()
    {
        QFETCH(const QJsonObject, known);
        const SharedCheckpoint file = openFixture("tflite/" + known["file"].toString().toStdString());
        QCOMPARE(problemCodes(file->findings()), Names());
        const TensorReader reader(*file, tensorIdAt(*file, known["path"].toString().toStdString()));
        QCOMPARE(Numbers(reader.shape().begin(), reader.shape().end()), numbersIn(known["shape"]));
        const Numbers expected = numbersIn(known["values"]);
        QVERIFY(std::ranges::equal(numbersOf(reader), expected, isNear));

        // A read can start within a byte, a channel or a block.
        Numbers rest(expected.size() - 1);
        reader.readNumbers(1, rest);
        QVERIFY(std::ranges::equal(rest, std::span(expected).subspan(1), isNear));
    }

    void namesEncodingsAndShowsStrings()
    {
        const SharedCheckpoint file = openFixture("tflite/every_type.tflite");
        for (const char* name : {"float8_e4m3fn", "bfloat16", "uint16", "complex128", "int4"})
            QCOMPARE(tensorAt(*file, name).dtypeName(), name);
        QCOMPARE(tensorAt(*file, "asymmetric").dtypeName(), "scaled-uint8");
        QCOMPARE(valueTextAt(*file, "words"), "[one, to]");
    }

    void tiesWhatSubgraphsShare()
    {
        const SharedCheckpoint file = openFixture("tflite/branches.tflite");
        QCOMPARE(file->children(rootNode).size(), 3U);
        QCOMPARE(tensorPaths(*file).size(), 14U);
        QCOMPARE(file->tensorIds().size(), 10U);
    }

    void noticesEveryCut()
    {
        for (const char* name : {"tflite/float32.tflite", "tflite/int8.tflite", "tflite/outside.tflite"}) {
            const Bytes whole = readFile(fixture(name));
            for (std::size_t size = 8; size < whole.size(); ++size) {
                const Names codes = problemCodes(readBytes(ByteSpan(whole).first(size))->findings());
                QVERIFY2(codes == Names{"truncated"}, (name + (" " + std::to_string(size))).c_str());
            }
        }
    }

    void keepsTheBytesOfWeightsWhoseNamesWereCutOff()
    {
        const SharedCheckpoint whole = openFixture("tflite/float32.tflite");
        const ByteRange filter = whole->storageOf(tensorIdAt(*whole, "Conv2D")).extent.value_or(Extent()).range;
        const Bytes bytes = readFile(whole->path());
        const SharedCheckpoint cut = readBytes(ByteSpan(bytes).first(filter.end()));
        QCOMPARE(tensorPaths(*cut), Names{"bytes_of_buffer_7"});
        QCOMPARE(TensorReader(*cut, TensorId{0}).asBytes()->readText(),
                 asText(bytes).substr(filter.offset, filter.size));
    }

    void getsItsNamesBackOnlyFromTheSameSave()
    {
        const Scratch scratch;
        const Bytes bytes = readFile(fixture("tflite/float32.tflite"));
        const SharedCheckpoint cut = openCheckpoint(scratch.write("cut.tflite", ByteSpan(bytes).first(1000)));
        const std::string target = scratch.path("mended.safetensors");
        QVERIFY_THROWS_EXCEPTION(Error, Export(cut, {.target = target, .donor = fixture("tflite/int8.tflite")}));
        Export(cut, {.target = target, .donor = fixture("tflite/float32.tflite")}).run();
        QCOMPARE(numbersAt(*openCheckpoint(target), "matmul"),
                 numbersAt(*openFixture("tflite/float32.tflite"), "matmul"));
    }

    void becomesFloat32InAConversion()
    {
        const Scratch scratch;
        const SharedCheckpoint source = openFixture("tflite/int8.tflite");
        Export(source, {.target = scratch.path("weights.safetensors")}).run();
        const SharedCheckpoint converted = openCheckpoint(scratch.path("weights.safetensors"));
        QCOMPARE(tensorAt(*converted, "matmul").dtypeName(), "float32");
        QCOMPARE(numbersAt(*converted, "matmul"), numbersAt(*source, "matmul"));
    }
};

QTEST_APPLESS_MAIN(TestTflite)
#include "tst_tflite.moc"

#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

SharedCheckpoint withHeader(std::string_view json, std::uint64_t valueBytes)
{
    MemorySink sink;
    sink.writeNumber<std::uint64_t>(json.size());
    sink.writeText(json);
    sink.writeZeros(valueBytes);
    return readBytes(sink.bytes());
}

WritePlan planFor(const Checkpoint& content)
{
    return formatOf(*openFixture("python/base.safetensors"))->write(content);
}

} // namespace

class TestSafetensors : public QObject {
    Q_OBJECT

private slots:
    void readsNamesShapesAndMetadata()
    {
        const SharedCheckpoint file = openFixture("python/base.safetensors");
        QCOMPARE(file->tensorIds().size(), 14U);
        QCOMPARE(tensorAt(*file, "conv.weight").shape(), (Shape{8, 3, 3, 3}));
        QCOMPARE(numbersAt(*file, "norm.num_batches_tracked"), Numbers{3});
        QCOMPARE(valueTextAt(*file, "__metadata__/format"), "pt");
        QCOMPARE(problemCodes(file->findings()), Names());
    }

    void namesTheFault_data()
    {
        QTest::addColumn<QByteArray>("second");
        QTest::addColumn<int>("valueBytes");
        QTest::addColumn<QByteArray>("code");
        const auto row = [](const char* name, const char* second, int valueBytes, const char* code) {
            QTest::newRow(name) << QByteArray(second) << valueBytes << QByteArray(code);
        };
        row("cut", R"("b":{"dtype":"U8","shape":[4],"data_offsets":[4,8]})", 7, "truncated");
        row("overlap", R"("b":{"dtype":"U8","shape":[4],"data_offsets":[2,6]})", 6, "bad-offsets");
        row("gap", R"("b":{"dtype":"U8","shape":[4],"data_offsets":[6,10]})", 10, "bad-offsets");
        row("far outside", R"("b":{"dtype":"U8","shape":[4],"data_offsets":[900,904]})", 8, "bad-offsets");
        row("trailing bytes", R"("b":{"dtype":"U8","shape":[4],"data_offsets":[4,8]})", 9, "bad-offsets");
        row("wrong size", R"("b":{"dtype":"F32","shape":[4],"data_offsets":[4,8]})", 8, "bad-offsets");
        row("negative", R"("b":{"dtype":"U8","shape":[-4,4],"data_offsets":[4,8]})", 8, "bad-offsets");
        row("overflow", R"("b":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[4,4]})", 4, "bad-offsets");
        row("same name", R"("a":{"dtype":"U8","shape":[4],"data_offsets":[4,8]})", 8, "malformed");
        row("not JSON", R"("b":{"dtype":?)", 8, "malformed");
        row("packed", R"("b":{"dtype":"F4","shape":[8],"data_offsets":[4,8]})", 8, "unsupported-tensor");
    }

    void namesTheFault()
    {
        QFETCH(QByteArray, second);
        QFETCH(int, valueBytes);
        QFETCH(QByteArray, code);
        const SharedCheckpoint file = withHeader(
            R"({"__metadata__":null,"a":{"dtype":"U8","shape":[4],"data_offsets":[0,4]},)" + second.toStdString() + "}",
            valueBytes);
        QCOMPARE(problemCodes(file->findings()), Names{code.toStdString()});
        QCOMPARE(tensorPaths(*file).front(), "a");
    }

    void anEndThatWrapsAroundIsDamage()
    {
        const SharedCheckpoint file =
            withHeader(R"({"a":{"dtype":"F4","shape":[8],"data_offsets":[0,18446744073709551615]}})", 4);
        QCOMPARE(tensorAt(*file, "a").status, TensorStatus::Corrupt);
        QCOMPARE(file->findings().front().message, "An offset in the file is too large to be real.");
    }

    void keepsTheNamesOfACutHeader()
    {
        const Bytes whole = readFile(fixture("python/base.safetensors"));
        const SharedCheckpoint file = readBytes(std::span(whole).first(400));
        QCOMPARE(problemCodes(file->findings()), Names{"truncated"});
        QCOMPARE(tensorAt(*file, "conv.bias").status, TensorStatus::Corrupt);
    }

    void writesTiesAndCollidingNames()
    {
        CheckpointBuilder builder("tree");
        const TensorId tied = addTensor(builder, rootNode, "a.b", DType::Float32, {2}, bytesOf<float>({1, 2}));
        const NodeId group = builder.addGroup(rootNode, Segment::key("a"), GroupKind::Dictionary);
        addTensor(builder, group, "b", DType::Float64, {}, bytesOf<double>({3}));
        builder.addName(group, Segment::key("tie"), tied);
        builder.addValue(rootNode, Segment::key("epoch"), Value::ofInteger(7));
        const SharedCheckpoint content = std::move(builder).finish();

        const SharedCheckpoint written = readBytes(carryOut(planFor(*content)));
        QCOMPARE(numbersAt(*written, "a.b"), (Numbers{1, 2}));
        QCOMPARE(numbersAt(*written, "a.tie"), (Numbers{1, 2}));
        QCOMPARE(numbersAt(*written, "a.b#2"), Numbers{3});
        QCOMPARE(valueTextAt(*written, "__metadata__/epoch"), "7");
    }

    void refusesADTypeThatItLacks()
    {
        CheckpointBuilder builder("tree");
        addTensor(builder, rootNode, "z", DType::Complex128, {}, bytesOf<double>({1, 2}));
        QVERIFY_THROWS_EXCEPTION(Error, planFor(*std::move(builder).finish()));
    }
};

QTEST_APPLESS_MAIN(TestSafetensors)
#include "tst_safetensors.moc"

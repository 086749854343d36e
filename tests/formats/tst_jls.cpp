#include "model/core/target_name.h"
#include "model/export/export.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

SharedCheckpoint openStream(const std::string& name)
{
    return openFixture("jls/" + name + "_1.12.jls");
}

/// In Julia's order, in which each array of the fixtures counts up.
Numbers elementsAt(const Checkpoint& file, std::string_view path)
{
    return numbersOf(TensorReader(file, tensorIdAt(file, path)).withAxesReversed());
}

Numbers counting(double first, std::size_t count)
{
    Numbers numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

std::string messageOf(const Checkpoint& file, FindingCode code)
{
    const auto finding = std::ranges::find(file.findings(), code, &Finding::code);
    return finding == file.findings().end() ? "" : finding->message;
}

} // namespace

class TestJls : public QObject {
    Q_OBJECT

private slots:
    void readsWhatEachJuliaWrites_data()
    {
        QTest::addColumn<QString>("version");
        for (const char* version : {"1.1", "1.6", "1.10", "1.12"})
            QTest::newRow(version) << version;
    }

    void readsWhatEachJuliaWrites()
    {
        QFETCH(const QString, version);
        const SharedCheckpoint file = openFixture("jls/variety_" + version.toStdString() + ".jls");
        QCOMPARE(problemCodes(file->findings()), Names());
        QCOMPARE(tensorAt(*file, "tied/first").shape(), (Shape{2, 3}));
        QCOMPARE(elementsAt(*file, "tied/first"), counting(1, 6));
        QCOMPARE(tensorIdAt(*file, "tied/second"), tensorIdAt(*file, "tied/first"));
        QCOMPARE(elementsAt(*file, "moments/[tied/first]/1"), counting(10, 6));
        QCOMPARE(elementsAt(*file, "half"), (Numbers{1.5, -2}));
        QCOMPARE(numbersAt(*file, "bytes"), counting(1, 4));
        QCOMPARE(elementsAt(*file, "bits"), (Numbers{1, 0, 1}));
        QCOMPARE(elementsAt(*file, "scalar"), Numbers{2.5});
        QCOMPARE(elementsAt(*file, "ring/1"), counting(60, 2));
        QCOMPARE(file->node(nodeAt(*file, "ring/2")).kind, NodeKind::Reference);
        QCOMPARE(elementsAt(*file, "last"), counting(70, 3));
        QCOMPARE(valueTextAt(*file, "pairs"), "[(1, 0.5), (2, 1.5)]");
        QCOMPARE(valueTextAt(*file, "plain"),
                 "(100000, 7, 'é', a longer string, a longer string, :x, none, true, Array)");

        Numbers flags(400);
        flags[199] = flags[399] = 1;
        QCOMPARE(elementsAt(*file, "flags"), flags);
        const auto isCaptured = [](const std::string& path) {
            return path.starts_with("closure/") && path.ends_with("/factor");
        };
        QCOMPARE(std::ranges::count_if(tensorPaths(*file), isCaptured), 1);
    }

    void readsMemory()
    {
        const SharedCheckpoint file = openStream("memory");
        QCOMPARE(elementsAt(*file, "numbers"), counting(1, 3));
        QCOMPARE(elementsAt(*file, "boxed/1"), counting(10, 2));
        QCOMPARE(elementsAt(*file, "flags"), (Numbers{1, 1, 0}));
    }

    void readsSeveralValues() { QCOMPARE(tensorPaths(*openStream("several")), (Names{"value_1", "value_2/weight"})); }

    void infersFieldsAndSaysSo()
    {
        const SharedCheckpoint file = openStream("own_structs");
        QCOMPARE(tensorPaths(*file), (Names{"value/1/1", "value/1/2", "value/2/1/2", "value/2/2/2"}));
        QCOMPARE(valueTextAt(*file, "value/3"), "7");
        QCOMPARE(problemCodes(file->findings()), Names());
        QVERIFY(messageOf(*file, FindingCode::InferredLayout).find("Encoder, Head and Model") != std::string::npos);
        QVERIFY(openStream("run")->findings().empty());
    }

    void findsTheSizesOfBitsTypes()
    {
        const SharedCheckpoint file = openStream("own_bits");
        QCOMPARE(problemCodes(file->findings()), Names());
        QCOMPARE(valueTextAt(*file, "phase"), "[Phase(0x00000001), Phase(0x00000000)]");
        QCOMPARE(elementsAt(*file, "between"), counting(10, 2));
        QCOMPARE(elementsAt(*file, "weight"), counting(1, 4));
    }

    void keepsWhatPrecedesBytesThatItCannotRead()
    {
        const SharedCheckpoint file = openStream("own_bytes");
        QCOMPARE(elementsAt(*file, "before"), counting(1, 2));
        QCOMPARE(tensorAt(*file, "after").status, TensorStatus::Unsupported);
        QVERIFY(messageOf(*file, FindingCode::UnsupportedTensor).find("layout of Secret") != std::string::npos);
    }

    void tellsAddressesFromValues()
    {
        const SharedCheckpoint file = openStream("gpu");
        for (const char* path : {"value/1/1", "value/1/2", "value/2"})
            QCOMPARE(tensorAt(*file, path).status, TensorStatus::PointerOnly);
        QCOMPARE(tensorAt(*file, "value/1/1").shape(), (Shape{4, 3}));
        QCOMPARE(elementsAt(*file, "value/3"), counting(1, 2));
        QCOMPARE(deviceNames(*file), (Names{"cuda", "cuda:1", "cuda:2"}));
    }

    void noticesEveryCut()
    {
        for (const char* name : {"jls/run_1.12.jls", "jls/variety_1.12.jls", "julia/model_cpu.jls"}) {
            const Bytes whole = readFile(fixture(name));
            for (std::size_t size = 3; size < whole.size(); ++size) {
                const Names codes = problemCodes(readBytes(ByteSpan(whole).first(size))->findings());
                QVERIFY2(std::ranges::count(codes, "truncated") == 1, (name + (" " + std::to_string(size))).c_str());
            }
        }
    }

    void ignoresBytesAfterTheEnd()
    {
        for (const std::string_view extra : {std::string_view("\0\0\0\0", 4), std::string_view("done\n")}) {
            const std::string whole(asText(readFile(fixture("jls/run_1.12.jls"))));
            const SharedCheckpoint file = readBytes(asBytes(whole + std::string(extra)));
            QCOMPARE(problemCodes(file->findings()), Names());
            QVERIFY(!messageOf(*file, FindingCode::TrailingBytes).empty());
        }
    }

    void completesACutFileFromATwin()
    {
        const Scratch scratch;
        const Bytes whole = readFile(fixture("jls/run_1.12.jls"));
        const SharedCheckpoint cut = openCheckpoint(scratch.write("cut.jls", ByteSpan(whole).first(whole.size() - 40)));
        QCOMPARE(tensorAt(*cut, "loss").status, TensorStatus::Corrupt);
        Export(cut, {.target = scratch.path("mended.jls"), .donor = fixture("jls/run_earlier_1.12.jls")}).run();
        const SharedCheckpoint mended = openCheckpoint(scratch.path("mended.jls"));
        QCOMPARE(valueTextAt(*mended, "epoch"), "300");
        QCOMPARE(elementsAt(*mended, "layers/1/bias"), counting(20, 4));
        QCOMPARE(elementsAt(*mended, "layers/2/weight"), counting(130, 8));
        QCOMPARE(elementsAt(*mended, "loss"), counting(140, 5));
    }

    void refusesToWriteAClosureWithoutItsCode()
    {
        const Scratch scratch;
        QVERIFY_THROWS_EXCEPTION(Error, Export(openStream("closure"), {.target = scratch.path("model.jld2")}));
    }

    void becomesJld2WithItsStructsAndOnTheCpu()
    {
        const Scratch scratch;
        Export(openFixture("julia/model_cpu.jls"), {.target = scratch.path("model.jld2")}).run();
        const SharedCheckpoint model = openCheckpoint(scratch.path("model.jld2"));
        QCOMPARE(model->node(nodeAt(*model, "model/layers/1")).typeName, "Flux.Dense");
        QCOMPARE(tensorIdAt(*model, "model/layers/3/weight"), tensorIdAt(*model, "model/layers/2/weight"));

        const SharedCheckpoint tagged = openCheckpoint(scratch.copyFixture("julia/cuarray_values_kept.jls"));
        QCOMPARE(suggestedTarget(*tagged), scratch.path("cuarray_values_kept.cpu.jld2"));
        Export(tagged, {.target = suggestedTarget(*tagged)}).run();
        const SharedCheckpoint moved = openCheckpoint(suggestedTarget(*tagged));
        QCOMPARE(deviceNames(*moved), Names());
        QCOMPARE(numbersAt(*moved, "weight"), numbersAt(*tagged, "weight"));
    }
};

QTEST_APPLESS_MAIN(TestJls)
#include "tst_jls.moc"

#include "model/codecs/numpy/element_type.h"
#include "model/codecs/pickle/transcoding.h"
#include "model/codecs/pickle/writer.h"
#include "model/core/text.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;
using namespace std::string_literals;

namespace {

SharedCheckpoint readText(std::string_view bytes)
{
    return readBytes(asBytes(bytes));
}

std::string repeated(std::string_view text, std::size_t count)
{
    std::string all;
    while (count-- > 0)
        all += text;
    return all;
}

std::string messageOf(const Checkpoint& file, FindingCode code)
{
    const auto finding = std::ranges::find(file.findings(), code, &Finding::code);
    return finding == file.findings().end() ? "" : finding->message;
}

} // namespace

class TestPickle : public QObject {
    Q_OBJECT

private slots:
    void readsPython2_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"protocol0.pkl", "protocol1.pkl", "protocol2.pkl"})
            QTest::newRow(name) << "python2/" + QString(name);
    }

    void readsPython2()
    {
        QFETCH(const QString, name);
        const SharedCheckpoint original = openFixture(name.toStdString());
        const Bytes rewritten = carryOut(*formatOf(*original)->edit(*original, {}, {}));
        for (const SharedCheckpoint& file : {original, readBytes(rewritten)}) {
            QCOMPARE(problemCodes(file->findings()), Names());
            QCOMPARE(tensorPaths(*file), (Names{"weight", "fortran"}));
            QCOMPARE(numbersAt(*file, "weight").back(), 299);
            QCOMPARE(numbersAt(*file, "fortran"), (Numbers{0, 1, 2, 3, 4, 5}));
            QCOMPARE(valueTextAt(*file, "epoch"), "7");
            QCOMPARE(valueTextAt(*file, "name"), "café \\ 'net'\n");
            QCOMPARE(valueTextAt(*file, "options/rate"), "0.25");
            QCOMPARE(valueTextAt(*file, "options/quiet"), "true");
        }
    }

    void aCutKeepsTheArraysBeforeIt()
    {
        const Bytes whole = readFile(fixture("python/mxnet_1.9_adam_gpu2.states"));
        const SharedCheckpoint original = readBytes(whole);
        std::size_t survivors = 0;
        for (std::size_t size = 2; size < whole.size(); ++size) {
            const SharedCheckpoint cut = readBytes(ByteSpan(whole).first(size));
            QCOMPARE(problemCodes(cut->findings()), Names{"truncated"});
            survivors = 0;
            for (const TensorId id : cut->tensorIds()) {
                if (cut->tensor(id).status == TensorStatus::Ok)
                    QCOMPARE(numbersOf(TensorReader(*cut, id)), numbersOf(TensorReader(*original, id)));
                survivors += cut->tensor(id).status == TensorStatus::Ok ? 1 : 0;
            }
        }
        QCOMPARE(survivors, original->tensorIds().size());
    }

    void takesNoTextForAPickle_data()
    {
        QTest::addColumn<QByteArray>("text");
        for (const char* text : {"I1\n.", "N.", "cat\ndog\n.", "Loss 0.25\nLoss 0.21\n", "Version 2\nValid.\n",
                                 "(c) 2024\n", "checkpoint saved\nepoch 3\n", "Training started\n", "]\n", "S'mores\n"})
            QTest::newRow(QByteArray(text).simplified()) << QByteArray(text);
    }

    void takesNoTextForAPickle()
    {
        QFETCH(const QByteArray, text);
        QVERIFY(readText(text.toStdString())->format().id != "pickle");
    }

    void marksImportsThatRunCommands()
    {
        const SharedCheckpoint plain = readText("cposix\nsystem\n(S'true'\ntR.");
        QCOMPARE(problemCodes(plain->findings()), Names{"dangerous-import"});
        QVERIFY(messageOf(*plain, FindingCode::PickleImports).find("posix.system") != std::string::npos);
        const SharedCheckpoint hidden = readText("\x80\4\x8c\5torch\x8c\x0bhub.os.fork\x93)R0N.");
        QCOMPARE(problemCodes(hidden->findings()), Names{"dangerous-import"});
        QCOMPARE(messageOf(*openFixture("python/base.pt"), FindingCode::DangerousImport), "");
    }

    void showsCyclesAndSeveralPickles()
    {
        const SharedCheckpoint file = readText("\x80\2}q\0U\4selfh\0s.\x80\2}U\1aK\5s."s);
        QCOMPARE(file->node(nodeAt(*file, "0/self")).kind, NodeKind::Reference);
        QCOMPARE(valueTextAt(*file, "1/a"), "5");
        QCOMPARE(problemCodes(readText("\x80\2}U\1aK\5s.\x80\2\xff"s)->findings()), Names{"malformed"});
    }

    void sortsSetsAndReadsWideIntegers()
    {
        const SharedCheckpoint file =
            readText("\x80\4}(U\1s\x8f(K\x0aK\2\x90U\1n\x8a\2\0\x80U\1u\x8a\x09"s + repeated("\xff", 8) + "\0u."s);
        QCOMPARE(valueTextAt(*file, "s"), "[2, 10]");
        QCOMPARE(valueTextAt(*file, "n"), "-32768");
        QCOMPARE(valueTextAt(*file, "u"), "18446744073709551615");
    }

    void readsArraysOfTextAsNumPyIndexesThem()
    {
        const auto pickled = [](const std::string& shapeOpcodes, const std::string& letters) {
            return readText("\x80\2cnumpy.core.multiarray\n_reconstruct\n)R(K\1" + shapeOpcodes +
                            "cnumpy\ndtype\nU\2S1\x85R\x88U" + static_cast<char>(letters.size()) + letters + "tb.");
        };
        QCOMPARE(valueTextAt(*pickled("K\2K\3\x86", "adbecf"), "value"), "[a, b, c, d, e, f]");
        QCOMPARE(valueTextAt(*pickled(")", "a"), "value"), "a");
        QCOMPARE(problemCodes(pickled("K\3\x85", "ab")->findings()), Names{"malformed"});

        const std::string header = "{'descr':'|S1','fortran_order':True,'shape':(2,3)}";
        const SharedCheckpoint npy =
            readText("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + "adbecf");
        QCOMPARE(valueTextAt(*npy, "array"), "[a, b, c, d, e, f]");
    }

    void bytesThatNobodyDecodedAreNotHealthy()
    {
        const SharedCheckpoint file = readText("\x80\3}U\5modelB\0\4\0\0"s + repeated("x", 1024) + "s.");
        QCOMPARE(problemCodes(file->findings()), Names{"unsupported-tensor"});
    }

    void sharedBytesAreReadAndCountedOnce()
    {
        const SharedCheckpoint file =
            readText("\x80\3](B\0\0\x10\0"s + std::string(mebibyte, 'x') + repeated("2", 100'000) + "e.");
        QCOMPARE(problemCodes(file->findings()), Names{"unsupported-tensor"});
        QVERIFY(messageOf(*file, FindingCode::UnsupportedTensor).find("but " + readableSize(mebibyte)) !=
                std::string::npos);
    }

    void sharingDoesNotExplode()
    {
        // Each level holds the one below it twice.
        for (const std::string& level : {"2\x86"s, "q\0000}(K\0h\0K\1h\0u"s}) {
            const SharedCheckpoint file = readText("\x80\2K\1"s + repeated(level, 80) + ".");
            QCOMPARE(problemCodes(file->findings()), Names());
            QVERIFY(file->nodeIds().size() < 100'000);
        }
    }

    void refusesWhatIsPastALimit()
    {
        QCOMPARE(problemCodes(readText("\x80\2N" + repeated("\x85", 100'000) + ".")->findings()), Names{"over-limit"});
        QCOMPARE(problemCodes(readText("\x80\2]r\xff\xff\xff\x7f.")->findings()), Names());
        QCOMPARE(problemCodes(readText("\x80\4]\x8e\0\0\0\0\0\1\0\0"s)->findings()), Names{"truncated"});
    }

    void aLongListOfNumbersIsOneEntry()
    {
        const SharedCheckpoint file = readText("\x80\2]" + repeated("(" + repeated("K\1", 1000) + "e", 2001) + ".");
        QCOMPARE(tensorAt(*file, "tensor").shape(), Shape{2'001'000});
    }

    void aListOfNumbersIsReadAtAnyOffset()
    {
        std::string opcodes = "\x80\2]";
        std::vector<std::int64_t> numbers;
        for (std::uint16_t number = 0; number < 20'000; ++number) {
            opcodes += number % 1000 == 0 ? "(M" : "M";
            opcodes += asText(std::as_bytes(std::span(&number, 1)));
            opcodes += number % 1000 == 999 ? "e" : "";
            numbers.push_back(number);
        }
        opcodes += '.';
        pickle::Graph graph;
        const pickle::Pickle read = pickle::read(graph, inMemory({asBytes(opcodes).begin(), asBytes(opcodes).end()}));
        QCOMPARE(graph.size(), 1U);
        for (const ByteRange range : {ByteRange{0, 160'000}, {8191, 3}, {54'321, 40'000}})
            QCOMPARE(asText(read.root->numbers()->read(range)),
                     asText(std::as_bytes(std::span(numbers)).subspan(range.offset, range.size)));
    }

    void leavesLongLiteralsInTheirSource()
    {
        const std::string text = "\x80\3B\0\0\1\0"s + repeated("x", 0x10000) + ".";
        const SharedBytes source = inMemory({asBytes(text).begin(), asBytes(text).end()});
        pickle::Graph graph;
        const pickle::Pickle read = pickle::read(graph, source);
        QCOMPARE(read.root->text(), "");
        QCOMPARE(read.root->rangeIn(*source), (ByteRange{7, 0x10000}));
        pickle::Splice out;
        pickle::write(out, read);
        QCOMPARE(asText(out.read({0, out.size()})), text);
    }

    void transcodesAtAnyOffset()
    {
        Bytes bytes(100'000);
        for (std::size_t i = 0; i < bytes.size(); ++i)
            bytes[i] = static_cast<std::byte>(i * i / 7);
        const SharedBytes text = transcoded(pickle::Transcoding::Latin1ToUtf8, inMemory(bytes));
        const SharedBytes back = transcoded(pickle::Transcoding::Utf8ToLatin1, text);
        QVERIFY(text->size() > bytes.size());
        QCOMPARE(back->size(), bytes.size());
        for (const ByteRange range : {ByteRange{0, 100'000}, {16'383, 2}, {54'321, 40'000}})
            QCOMPARE(asText(back->read(range)), asText(ByteSpan(bytes).subspan(range.offset, range.size)));
    }

    void aSpliceIsReadAsItsPiecesPrefer()
    {
        const SharedCheckpoint file = openFixture("python2/protocol2.pkl");
        const SharedBytes transposed = TensorReader(*file, tensorIdAt(*file, "fortran")).asBytes();
        pickle::Splice out;
        out.appendText("header");
        QVERIFY(out.preferredReadSize() < transposed->preferredReadSize());
        out.append(transposed);
        QCOMPARE(out.preferredReadSize(), transposed->preferredReadSize());
    }

    void parsesNumpyTypeStrings()
    {
        for (const DTypeInfo& info : knownDTypes()) {
            if (const std::string text = numpy::typeStringOf(info.dtype); !text.empty())
                QCOMPARE(numpy::ElementType::parse(text)->dtype, info.dtype);
        }
        QCOMPARE(numpy::typeStringOf(DType::Float32), "<f4");
        QCOMPARE(numpy::ElementType::parse(">i2")->byteOrder, std::endian::big);
        QCOMPARE(numpy::ElementType::parse("<U12")->size, 48U);
        QCOMPARE(numpy::ElementType::parse("<M8[ns]")->dtype, DType::Unknown);
        QVERIFY(!numpy::ElementType::parse("float"));
    }
};

QTEST_APPLESS_MAIN(TestPickle)
#include "tst_pickle.moc"

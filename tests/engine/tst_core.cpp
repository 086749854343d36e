#include "model/core/limits.h"
#include "model/core/text.h"
#include "model/io/cursor.h"
#include "model/io/error.h"
#include "model/io/glob.h"
#include "model/io/terminal.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"
#include "tests/support/platform.h"

#include <QTest>

#include <algorithm>
#include <utility>

using namespace ckpt;
using namespace ckpt::test;

class TestCore : public QObject {
    Q_OBJECT

private slots:
    void cursorReadsAcrossItsBufferAndStopsAtTheEnd()
    {
        MemorySink sink;
        sink.writeText(std::string(5000, 'a') + '\n');
        sink.writeNumber<std::uint32_t>(0xA1B2C3D4);
        const SharedBytes source = inMemory(sink.take());
        Cursor cursor(*source);
        QCOMPARE(cursor.readUntil('\n').size(), 5000U);
        QVERIFY_THROWS_EXCEPTION(Error, cursor.read<std::uint64_t>());
        QVERIFY_THROWS_EXCEPTION(Error, cursor.skip(UINT64_MAX));
        QVERIFY_THROWS_EXCEPTION(Error, cursor.readUntil('\n'));
        QCOMPARE(cursor.readUnsigned(3), 0xB2C3D4U);
        cursor.seek(1);
        QCOMPARE(cursor.readText(2), "aa");
    }

    void cursorJumpsBothWays()
    {
        constexpr std::uint64_t count = 50'000;
        MemorySink sink;
        for (std::uint64_t number = 0; number < count; ++number)
            sink.writeNumber<std::uint64_t>(number);
        const SharedBytes source = inMemory(sink.take());
        Cursor cursor(*source);
        for (const std::uint64_t step : std::initializer_list<std::uint64_t>{1, 130, 7919, count - 1, count - 513}) {
            for (std::uint64_t i = 0; i < 1000; ++i) {
                cursor.seek(i * step % count * sizeof i);
                QCOMPARE(cursor.read<std::uint64_t>(), i * step % count);
            }
        }
    }

    void namesWhatStandsInAFilesPlace()
    {
        const Scratch scratch;
        const auto complaint = [](const std::string& path) {
            return QString::fromStdString(openCheckpoint(path)->findings().front().message);
        };
        QVERIFY(complaint(makePipe(scratch.folder())).contains("is a pipe"));
        QVERIFY(complaint(devicePath).contains("is a device"));
        QVERIFY(complaint(scratch.path("absent")).contains(isWindows ? "not f" : "No such file"));
        QVERIFY(complaint(scratch.folder()).contains("folder"));
    }

    void takesPathsApart()
    {
        const auto parts = [](const char* path) { return Names{folderOf(path), fileNameOf(path), extensionOf(path)}; };
        QCOMPARE(parts("a//b.tar.GZ/"), (Names{"a", "b.tar.GZ", ".gz"}));
        QCOMPARE(parts("/.hidden"), (Names{"/", ".hidden", ""}));
        QCOMPARE(parts("/"), (Names{"/", "", ""}));
        QCOMPARE(parts(".."), (Names{".", "..", ""}));
        QCOMPARE(parts("node:/\xff.pt"), (Names{"node:", "\xff.pt", ".pt"}));
        QCOMPARE(joinPath("a", ""), "a/");
        QCOMPARE(joinPath("a/", "/b"), "/b");
    }

    void matchesGlobsAsAShellDoes()
    {
        for (const char* glob : {"*", "h.*.w?", "*1*w*", "h.[0-2]?.w]", "h.[!a]2.w[]]", R"(h\.[[:digit:]]2*)", "*[]-]"})
            QVERIFY2(matchesGlob(glob, "h.12.w]"), glob);
        for (const char* glob : {"", "h", "*w", "h.[2-9]*", "h.[^1]*", R"(\*)", "h.[12*", "h.12.w]?"})
            QVERIFY2(!matchesGlob(glob, "h.12.w]"), glob);
    }

    void countsTheColumnsOfText()
    {
        QCOMPARE(displayWidth("λe\u0301"), 2U);
        QCOMPARE(displayWidth("模型한🧪"), 8U);
    }

    void sortsNamesNaturally()
    {
        Names names = {"layer10", "layer2.b", "layer02.a", "λ", "layer", "layer2.a", "99999999999999999999999", "7"};
        std::ranges::sort(names, naturalLess);
        QCOMPARE(join(names, " "), "7 99999999999999999999999 layer layer02.a layer2.a layer2.b layer10 λ");
    }

    void makesNamesHarmless()
    {
        QCOMPARE(printable("σ²\x1b[2J\n\xff"), R"(σ²\x1b[2J\x0a\xff)");
        QCOMPARE(validUtf8("a\xC0\x80\xED\xA0\x80"), "a\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD");
    }

    void writesReadableNumbers()
    {
        QCOMPARE(readableSize(14'365'491), "13.7 MiB");
        QCOMPARE(readableSize(999), "999 B");
        QCOMPARE(readableCount(3'584'000), "3.58 M");
        QCOMPARE(readableCount(999'999), "1.00 M");
        QCOMPARE(groupDigits(1'234'567), "1,234,567");
        QCOMPARE(Value::ofTuple({Value::ofReal(0.1F, DType::Float32), Value::ofReal(2)}).toString(), "(0.1, 2.0)");
    }

    void comparesValuesExactly()
    {
        QVERIFY(sameValue(Value::ofInteger(3), Value::ofReal(3)));
        QVERIFY(!sameValue(Value::ofInteger((1LL << 53) + 1), Value::ofReal(0x1p53)));
        QVERIFY(!sameValue(Value::ofInteger(-1), Value::ofInteger(-1, DType::UInt64)));
    }

    void mapsDevicesAtOnce()
    {
        const DeviceMap map = {
            .rules = {{Placement::cuda(0), Placement::cuda(1)}, {Placement::cuda(1), Placement::cuda(0)}},
            .otherDevices = Placement::cuda(7)};
        const auto target = [&](const char* saved) { return map.targetOf(*Placement::parse(saved)).toString(); };
        QCOMPARE(target("cuda:0"), "cuda:1");
        QCOMPARE(target("gpu(1)"), "cuda:0");
        QCOMPARE(target("mps"), "cuda:7");
        QCOMPARE(target("cpu(1)"), "cpu");
        QCOMPARE(target("meta"), "meta");
        QVERIFY(!Placement::parse("cuda:-1") && !Placement::parse("cuda:") && !Placement::parse(""));
    }

    void aKeyIsNeverTheMainName()
    {
        CheckpointBuilder builder("tree");
        const StorageId storage = builder.addStorage({.bytes = inMemory(Bytes(4)), .size = 4});
        const Tensor tensor = {.view = TensorView::rowMajor(storage, DType::Float32, {1})};
        builder.addName(rootNode, Segment::key("key"), builder.addTensor(tensor), NodeRole::KeyUse);
        builder.addName(rootNode, Segment::key("weight"), builder.addTensor(tensor));
        const SharedCheckpoint checkpoint = std::move(builder).finish();
        QCOMPARE(checkpoint->tensorIds().size(), 1U);
        QCOMPARE(checkpoint->pathOf(TensorId{0}), "weight");
    }

    void aViewMayNotLeaveItsStorage()
    {
        CheckpointBuilder builder("tree");
        addTensor(builder, rootNode, "long", DType::Float32, {3}, Bytes(8));
        QVERIFY_THROWS_EXCEPTION(Error, addTensor(builder, rootNode, "huge", DType::Float32, {1ULL << 63}, Bytes(8)));
        const SharedCheckpoint checkpoint = std::move(builder).finish();
        QCOMPARE(tensorAt(*checkpoint, "long").status, TensorStatus::Corrupt);
        QCOMPARE(problemCodes(checkpoint->findings()), Names{"bad-offsets"});
    }

    void sharingIsShownAgainButCannotExplode()
    {
        CheckpointBuilder builder("tree");
        NodeId level = builder.addGroup(rootNode, Segment::index(0), GroupKind::List);
        addTensor(builder, level, "w", DType::UInt8, {1}, Bytes(1));
        const NodeId cycle = builder.addRepeat(level, Segment::key("self"), level);
        for (std::uint64_t depth = 1; depth < 80; ++depth) {
            const NodeId below =
                std::exchange(level, builder.addGroup(rootNode, Segment::index(depth), GroupKind::List));
            builder.addRepeat(level, Segment::key("left"), below);
            builder.addRepeat(level, Segment::key("right"), below);
        }
        const SharedCheckpoint checkpoint = std::move(builder).finish();
        QCOMPARE(checkpoint->node(cycle).kind, NodeKind::Reference);
        QCOMPARE(tensorIdAt(*checkpoint, "2/right/left/w"), tensorIdAt(*checkpoint, "0/w"));
        QVERIFY(checkpoint->nodeIds().size() < 25'000);
    }

    void refusesEndlessDevices()
    {
        CheckpointBuilder builder("tree");
        for (int index = 0; std::cmp_less(index, limits::devices.most); ++index)
            builder.recordDevice(Placement::cuda(index));
        builder.recordDevice(Placement::cuda(0));
        QVERIFY_THROWS_EXCEPTION(Error, builder.recordDevice({.kind = "mps"}));
    }

    void tellsApartManyScalesOfOneView()
    {
        // Enough that comparing each with all the others would outlast the test's time limit.
        constexpr std::uint32_t count = 300'000;
        CheckpointBuilder builder("tree");
        const StorageId storage = builder.addStorage({.bytes = inMemory(Bytes(1)), .size = 1});
        const auto add = [&](double scale) {
            return builder.addTensor(
                {.view = TensorView::rowMajor(storage, DType::QInt8, {1}), .quantization = Quantization{scale}});
        };
        for (std::uint32_t index = 0; index < count; ++index)
            QCOMPARE(add(index), TensorId{index});
        QCOMPARE(add(7), TensorId{7});
    }

    void refusesEndlessNesting()
    {
        CheckpointBuilder builder("tree");
        NodeId group = rootNode;
        for (std::uint64_t depth = 0; depth < limits::nesting.most; ++depth)
            group = builder.addGroup(group, Segment::key("a"), GroupKind::List);
        QVERIFY_THROWS_EXCEPTION(Error, builder.addValue(group, Segment::key("a"), Value::none()));
    }
};

QTEST_APPLESS_MAIN(TestCore)
#include "tst_core.moc"

#include "model/codecs/zip/writer.h"
#include "model/core/limits.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

// tests/interop holds these formats against their frameworks. This is what can be checked without them.

using namespace ckpt;
using namespace ckpt::test;
using namespace std::string_literals;

namespace {

SharedCheckpoint edited(const Checkpoint& source, const Edits& edits)
{
    return readBytes(carryOut(*formatOf(source)->edit(source, edits, {})));
}

Edits moving(std::vector<DeviceMap::Rule> rules)
{
    return {.devices = {.rules = std::move(rules)}};
}

using Records = std::vector<std::pair<std::string, std::string>>;

SharedCheckpoint archiveOf(const Records& records)
{
    MemorySink sink;
    zip::Writer writer(sink);
    for (const auto& [name, text] : records)
        writer.addText("model/" + name, text);
    writer.finish();
    return readBytes(sink.bytes());
}

/// A pickle of {"w": a tensor on a storage of four floats}. `view` is the opcodes for its offset, shape and strides.
std::string tensorPickle(const std::string& view)
{
    return "\x80\2}U\1wctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nFloatStorage\nU\0010U\3cpuK\4tQ" + view +
           "\x89}tRs.";
}

Names pathsWith(const Checkpoint& file, TensorStatus status)
{
    Names paths;
    for (const TensorId id : file.tensorIds()) {
        if (file.tensor(id).status == status)
            paths.push_back(file.pathOf(id));
    }
    return paths;
}

} // namespace

class TestPytorchMxnet : public QObject {
    Q_OBJECT

private slots:
    void aStaleShapeOfSparseValuesIsNotDamage()
    {
        Bytes file = readFile(fixture("python/mxnet_v2_gpu2.params"));
        const Numbers expected = numbersAt(*readBytes(file), "arg:embed_weight");
        const Bytes rowSparseStart = bytesOf<std::uint32_t>({0xF993FAC9, 1, 2, 3});
        file.at(asText(file).find(asText(rowSparseStart)) + 12) = std::byte{0};

        const SharedCheckpoint stale = readBytes(file);
        QCOMPARE(problemCodes(stale->findings()), Names());
        QCOMPARE(numbersAt(*stale, "arg:embed_weight"), expected);
    }

    void aModuleHasTheNamesOfItsStateDict()
    {
        const SharedCheckpoint module = openFixture("python/torch_whole_module_missing_class_cuda2.pt");
        const SharedCheckpoint state = openFixture("python/base.pt");
        QCOMPARE(tensorPaths(*module), tensorPaths(*state));
        QCOMPARE(module->node(rootNode).typeName, "lab_models.tiny.TinyNet");
        QCOMPARE(valueTextAt(*module, "conv.kernel_size"), "(3, 3)");
        for (const NodeId id : module->nodeIds())
            QVERIFY(!module->node(id).name.text.ends_with("_hooks"));
        QCOMPARE(state->node(nodeAt(*state, "_metadata")).role, NodeRole::Metadata);
    }

    void saysHowToSaveWhatIsMissing()
    {
        for (const char* name : {"python/torch_meta_tensors.pt", "python/torch_zero3_placeholders.pt"}) {
            const SharedCheckpoint file = openFixture(name);
            const Finding& finding = *std::ranges::find(file->findings(), FindingCode::PointerOnly, &Finding::code);
            QVERIFY(!finding.remedy.empty() && !finding.snippet.empty());
            QCOMPARE(file->tensor(finding.tensors.front()).isPlaceholder, QByteArray(name).contains("zero3"));
        }
    }

    void distrustsTheDescriptionOfATensor_data()
    {
        QTest::addColumn<QByteArray>("view");
        QTest::addColumn<int>("recordSize");
        QTest::addColumn<QByteArray>("code");
        const auto row = [](const char* name, const std::string& view, int recordSize, const char* code) {
            QTest::newRow(name) << QByteArray::fromStdString(view) << recordSize << QByteArray(code);
        };
        const std::string huge = "\x8a\x08\0\0\0\0\0\0\0\x40"s;
        row("past the storage", "K\1K\4\x85K\1\x85", 16, "bad-offsets");
        row("short record", "K\0K\4\x85K\1\x85"s, 12, "bad-offsets");
        row("no record", "K\0K\4\x85K\1\x85"s, -1, "malformed");
        row("negative", "K\0J\xff\xff\xff\xff\x85K\1\x85"s, 16, "malformed");
        row("overflow", "K\0"s + huge + huge + "\x86K\0K\0\x86"s, 16, "malformed");
        row("too few strides", "K\0K\2K\2\x86K\1\x85"s, 16, "malformed");
    }

    void distrustsTheDescriptionOfATensor()
    {
        QFETCH(const QByteArray, view);
        QFETCH(const int, recordSize);
        QFETCH(const QByteArray, code);
        Records records = {{"data.pkl", tensorPickle(view.toStdString())}, {"version", "3"}};
        if (recordSize >= 0)
            records.emplace_back("data/0", std::string(recordSize, 'x'));
        const SharedCheckpoint file = archiveOf(records);
        QCOMPARE(problemCodes(file->findings()).at(0), code.toStdString());
        QCOMPARE(tensorAt(*file, "w").status, TensorStatus::Corrupt);
    }

    void inventsNoLengthInASize()
    {
        const auto sizeOf = [](const std::string& lengths) {
            const Records records = {{"data.pkl", "\x80\2ctorch\nSize\n" + lengths + "\x86\x85R."}, {"version", "3"}};
            return valueTextAt(*archiveOf(records), "value");
        };
        QCOMPARE(sizeOf("K\2K\3"), "(2, 3)");
        QCOMPARE(sizeOf("K\2N"), "torch.Size((2, none))");
    }

    void checksTheChecksumOfThePickle()
    {
        Bytes bytes = readFile(fixture("python/base.pt"));
        bytes[asText(bytes).find("embed.weight")] = std::byte{'E'};
        QCOMPARE(problemCodes(readBytes(bytes)->findings()), Names{"checksum-mismatch"});
    }

    void neverCopiesAFailedChecksum()
    {
        QVERIFY_THROWS_EXCEPTION(Error, edited(*openFixture("python/damaged_crc_mismatch.pt"), {}));
    }

    void aCutKeepsEveryWholeTensor_data()
    {
        QTest::addColumn<QByteArray>("name");
        for (const char* name : {"python/base.pt", "python/torch_legacy_cuda2.pt", "python/mxnet_v2_gpu2.params"})
            QTest::newRow(name) << QByteArray(name);
    }

    void aCutKeepsEveryWholeTensor()
    {
        QFETCH(const QByteArray, name);
        const Bytes whole = readFile(fixture(name.toStdString()));
        const SharedCheckpoint original = readBytes(whole);
        for (std::size_t size = whole.size() - 1; size > 100; size -= size < 3000 ? 7 : 97) {
            const SharedCheckpoint cut = readBytes(ByteSpan(whole).first(size));
            Names problems = problemCodes(cut->findings());
            std::erase(problems, "will-not-load"); // A legacy file has it, cut or whole.
            QCOMPARE(problems, Names{"truncated"});
            for (const TensorId id : original->tensorIds()) {
                const ByteRange last = original->storage(original->tensor(id).views().back()->storage).extent->range;
                const bool isOk = indexOf(id) < cut->tensorIds().size() && cut->tensor(id).status == TensorStatus::Ok;
                QCOMPARE(isOk, last.end() <= size);
                QVERIFY(!isOk || numbersOf(TensorReader(*cut, id)) == numbersOf(TensorReader(*original, id)));
            }
        }
    }

    void movesEveryRecordAndNoText()
    {
        const Edits toCpu = {.devices = DeviceMap::allToCpu()};
        const SharedCheckpoint shared = edited(*openFixture("python/torch_mps_shared_string.pt"), toCpu);
        QCOMPARE(deviceNames(*shared), Names());
        QCOMPARE(valueTextAt(*shared, "trained_on"), "mps");
        const SharedCheckpoint objects = openFixture("python/torch_device_in_hyperparameters.ckpt");
        QCOMPARE(deviceNames(*edited(*objects, moving({{Placement::cuda(2), Placement::cuda(11)}}))), Names{"cuda:11"});
    }

    void refusesADeviceThatTheFormatLacks()
    {
        for (const char* name :
             {"python/torch_zip_cuda2.pt", "python/mxnet_v2_gpu2.params", "python/mxnet_1.2_adam_gpu2.states"})
            QVERIFY_THROWS_EXCEPTION(Error, edited(*openFixture(name), moving({{Placement::cuda(2), {"rocm", 0}}})));
    }

    void movesTheReplicaMap()
    {
        const SharedCheckpoint source = openFixture("python/mxnet_1.2_adam_gpu2.states");
        QCOMPARE(valueTextAt(*source, "1/param_dict/0/_ctx_map"), "[[none, none, 0], []]");
        const SharedCheckpoint onCpu = edited(*source, {.devices = DeviceMap::allToCpu()});
        QCOMPARE(valueTextAt(*onCpu, "1/param_dict/3/_ctx_map"), "[[], [0]]");
        QCOMPARE(valueTextAt(*onCpu, "1/param_dict/3/_ctx_list"), "[cpu(0)]");
        const SharedCheckpoint onFirst = edited(*source, moving({{Placement::cuda(2), Placement::cuda(0)}}));
        QCOMPARE(valueTextAt(*onFirst, "1/param_dict/3/_ctx_map"), "[[0], []]");
        QCOMPARE(deviceNames(*onFirst), Names{"cuda:0"});
    }

    void mergedDevicesKeepTheLargerStepCounts()
    {
        // An optimizer with {1: {0: 9, 1: 4}, 2: {0: 5, 1: 7}} for its counts.
        const std::string states = "\x80\2cmxnet.optimizer\nSGD\n)\x81}U\x18_all_index_update_counts"
                                   "}(K\1}(K\0K\x09K\1K\4uK\2}(K\0K\5K\1K\7uusb."s;
        const Scratch scratch;
        const SharedCheckpoint source = openCheckpoint(scratch.write("two.states", asBytes(states)));
        QCOMPARE(deviceNames(*source), (Names{"cuda:1", "cuda:2"}));
        const SharedCheckpoint merged = edited(*source, {.devices = DeviceMap::allToCpu()});
        QCOMPARE(valueTextAt(*merged, "_all_index_update_counts/0/0"), "9");
        QCOMPARE(valueTextAt(*merged, "_all_index_update_counts/0/1"), "7");
        const SharedCheckpoint swapped = edited(
            *source, moving({{Placement::cuda(1), Placement::cuda(2)}, {Placement::cuda(2), Placement::cuda(1)}}));
        QCOMPARE(valueTextAt(*swapped, "_all_index_update_counts/1/0"), "5");
        QCOMPARE(valueTextAt(*swapped, "_all_index_update_counts/2/0"), "9");
    }

    void aMoveChangesOnlyTheContextsOfParameters()
    {
        const SharedCheckpoint source = openFixture("python/mxnet_v2_gpu2.params");
        const Bytes before = readFile(source->path());
        const Bytes after =
            carryOut(*formatOf(*source)->edit(*source, moving({{Placement::cuda(2), Placement::cuda(7)}}), {}));
        QCOMPARE(after.size(), before.size());
        std::size_t changed = 0;
        for (std::size_t i = 0; i < after.size(); ++i)
            changed += after[i] == before[i] ? 0 : 1;
        QCOMPARE(changed, 4U);
    }

    void aDamagedCountIsNotTooManyArrays()
    {
        Bytes bytes = readFile(fixture("python/mxnet_v2_gpu2.params"));
        bytes.at(20) = std::byte{1};
        QCOMPARE(pathsWith(*readBytes(bytes), TensorStatus::Ok).size(), 5U);
    }

    void cutParametersLoseTheirNames()
    {
        const Bytes whole = readFile(fixture("python/mxnet_v2_gpu2.params"));
        const SharedCheckpoint cut = readBytes(ByteSpan(whole).first(900));
        QCOMPARE(cut->tensorIds().size(), 5U);
        QCOMPARE(pathsWith(*cut, TensorStatus::Ok).front(), "array_0");
        QCOMPARE(cut->node(nodeAt(*cut, "array_0")).name.kind, Segment::Kind::Invented);
    }
};

QTEST_APPLESS_MAIN(TestPytorchMxnet)
#include "tst_pytorch_mxnet.moc"

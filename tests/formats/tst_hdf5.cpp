#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/core/limits.h"
#include "model/export/export.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"
#include "tests/support/platform.h"
#include "tests/support/ramp.h"

#include <QFile>
#include <QTest>

#include <atomic>

using namespace ckpt;
using namespace ckpt::test;

namespace {

Names problemsOf(const Checkpoint& file)
{
    return problemCodes(diagnose(file, scanAll(file)).findings);
}

std::string messageAbout(const Checkpoint& file, std::string_view path)
{
    for (const Finding& finding : file.findings()) {
        if (std::ranges::count(finding.tensors, tensorIdAt(file, path)) > 0)
            return finding.message;
    }
    return {};
}

Bytes withFlipIn(std::string_view name, const std::vector<float>& values)
{
    Bytes bytes = readFile(fixture(name));
    bytes.at(asText(bytes).find(asText(bytesOf(values)))) ^= std::byte{1};
    return bytes;
}

WritePlan planHdf5(const Checkpoint& content)
{
    return formatOf(*openFixture("containers/variety.h5"))->write(content);
}

/// A worker gets all its bytes from us, so the moment at which it asks is the middle of its read.
class Saboteur final : public ByteSource {
public:
    explicit Saboteur(std::string_view name) : m_bytes(inMemory(readFile(fixture(name)))) {}

    std::uint64_t size() const override { return m_bytes->size(); }
    void endWorkerOnNextRead(ExitCause cause)
    {
        m_cause = cause;
        m_isArmed = true;
    }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        for (const int worker : m_isArmed ? ownWorkers() : std::vector<int>()) {
            if (m_isArmed.exchange(false))
                endWorker(worker, m_cause);
        }
        m_bytes->read(offset, out);
    }

    SharedBytes m_bytes;
    ExitCause m_cause{};
    mutable std::atomic<bool> m_isArmed = false;
};

} // namespace

class TestHdf5 : public QObject {
    Q_OBJECT

private slots:
    void readsEveryTypeInBothByteOrders()
    {
        const SharedCheckpoint file = openFixture("containers/variety.h5");
        QCOMPARE(problemsOf(*file), Names());
        const std::map<std::string, std::string_view> dtypes = {
            {"<f2", "float16"}, {">f2", "float16"},   {">f4", "float32"},    {"<f8", "float64"},
            {"i1", "int8"},     {"u1", "uint8"},      {">i2", "int16"},      {"<u4", "uint32"},
            {">i8", "int64"},   {"<c8", "complex64"}, {">c16", "complex128"}};
        for (const auto& [name, dtype] : dtypes) {
            QCOMPARE(tensorAt(*file, "types/" + name).dtypeName(), dtype);
            QCOMPARE(numbersAt(*file, "types/" + name), ramp(6));
        }
        QCOMPARE(tensorAt(*file, "types/bool").dtype(), DType::Bool);
        QCOMPARE(tensorAt(*file, "scalar").shape(), Shape());
        QCOMPARE(tensorAt(*file, "empty").shape(), (Shape{0, 4}));
    }

    void readsEveryLayoutFromAnyOffset()
    {
        const SharedCheckpoint file = openFixture("containers/variety.h5");
        QCOMPARE(numbersAt(*file, "layouts/compact"), ramp(6));
        QCOMPARE(numbersAt(*file, "layouts/unwritten"), Numbers(3, 2.5));
        QCOMPARE(numbersAt(*file, "layouts/fletcher32"), ramp(315, 1000));
        for (const char* path : {"layouts/chunked", "layouts/gzip"}) {
            const TensorReader reader(*file, tensorIdAt(*file, path));
            for (std::uint64_t first = 0; first < 315; first += 13) {
                Numbers numbers(std::min<std::uint64_t>(first + 1, 315 - first));
                reader.readNumbers(first, numbers);
                QCOMPARE(numbers, ramp(numbers.size(), static_cast<double>(first)));
            }
        }
    }

    void showsAttributesAndLinks()
    {
        const SharedCheckpoint file = openFixture("containers/variety.h5");
        QCOMPARE(valueTextAt(*file, "epoch"), "7");
        QCOMPARE(valueTextAt(*file, "note"), "résumé");
        QCOMPARE(valueTextAt(*file, "betas"), "[0.5, 0.75]");
        QCOMPARE(valueTextAt(*file, "@types"), "also a group");
        QCOMPARE(valueTextAt(*file, "types/<f8/unit"), "metres");
        QCOMPARE(valueTextAt(*file, "labels"), "[cat, dog]");

        QCOMPARE(file->pathOf(tensorIdAt(*file, "links/a_soft")), "links/z_weight");
        QCOMPARE(file->pathOf(tensorIdAt(*file, "links/z_weight_again")), "links/z_weight");
        QCOMPARE(file->targetOf(nodeAt(*file, "links/cycle")), nodeAt(*file, "links"));
        QCOMPARE(valueTextAt(*file, "links/loop"), "link to /links/loop");
        QCOMPARE(valueTextAt(*file, "links/outside"), "link to variety.h5:/types");
    }

    void namesWhatItCannotReach_data()
    {
        QTest::addColumn<QString>("words");
        QTest::newRow("lzf") << "filter 32000 (lzf)";
        QTest::newRow("external") << "in array.npy";
        QTest::newRow("virtual") << "in variety.h5";
        QTest::newRow("vast") << "never written";
        QTest::newRow("table") << "compound";
    }

    void namesWhatItCannotReach()
    {
        QFETCH(QString, words);
        const SharedCheckpoint file = openFixture("containers/out_of_reach.h5");
        QCOMPARE(tensorAt(*file, QTest::currentDataTag()).status, TensorStatus::Unsupported);
        QVERIFY(QString::fromStdString(messageAbout(*file, QTest::currentDataTag())).contains(words));
        QCOMPARE(numbersAt(*file, "plain"), ramp(4));
    }

    void readsKeras_data()
    {
        QTest::addColumn<QString>("kernel");
        QTest::addColumn<QString>("step");
        QTest::newRow("keras3.keras") << "layers/dense/vars/0" << "optimizer/vars/0";
        QTest::newRow("keras3.weights.h5") << "layers/dense/vars/0" << "optimizer/vars/0";
        QTest::newRow("keras_legacy.h5") << "model_weights/hidden/sequential/hidden/kernel"
                                         << "optimizer_weights/adam/iteration";
    }

    void readsKeras()
    {
        QFETCH(QString, kernel);
        QFETCH(QString, step);
        const SharedCheckpoint file = openFixture(std::string("containers/") + QTest::currentDataTag());
        QCOMPARE(problemsOf(*file), Names());
        QCOMPARE(numbersAt(*file, kernel.toStdString()), ramp(12));
        QCOMPARE(numbersAt(*file, step.toStdString()), Numbers{1});

        const Extent extent = *file->storage(tensorAt(*file, kernel.toStdString()).view.storage).extent;
        QCOMPARE(load<float>(file->file(extent.file).read(extent.range), 4), 1.0F);
    }

    void readsTheBFloat16OfKeras()
    {
        const SharedCheckpoint file = openFixture("containers/keras3_bfloat16.weights.h5");
        QCOMPARE(tensorAt(*file, "layers/dense/vars/0").dtype(), DType::BFloat16);
        QCOMPARE(numbersAt(*file, "layers/dense/vars/0"), ramp(12));
    }

    void readsJldAsJuliaSeesIt()
    {
        const SharedCheckpoint file = openFixture("containers/model.jld");
        QCOMPARE(file->format().id, "jld");
        QCOMPARE(tensorPaths(*file), (Names{"half", "layers/1/W", "layers/1/b", "layers/2/W", "layers/2/b", "none_yet",
                                            "opt/[layers/1/W]"}));
        QCOMPARE(tensorAt(*file, "layers/1/W").shape(), (Shape{2, 3}));
        QCOMPARE(numbersAt(*file, "layers/1/W"), ramp(6));
        QCOMPARE(tensorIdAt(*file, "layers/2/W"), tensorIdAt(*file, "layers/1/W"));
        QCOMPARE(numbersAt(*file, "half"), ramp(3));
        QCOMPARE(tensorAt(*file, "none_yet").shape(), (Shape{3, 0}));
        QCOMPARE(valueTextAt(*file, "layers/1/pad"), "(1, 2)");
        QCOMPARE(valueTextAt(*file, "layers/1/λ"), "NNlib.#relu");
        QCOMPARE(valueTextAt(*file, "hyper/lr"), "0.125");
        QCOMPARE(file->node(nodeAt(*file, "cycle/1")).kind, NodeKind::Reference);
    }

    void checksTheChecksums()
    {
        const SharedCheckpoint file = readBytes(withFlipIn("containers/variety.h5", {1001, 1002}));
        const Finding worst = diagnose(*file, scanAll(*file)).findings.front();
        QCOMPARE(worst.code, FindingCode::ChecksumMismatch);
        QCOMPARE(worst.tensors, std::vector{tensorIdAt(*file, "layouts/fletcher32")});
        QCOMPARE(problemsOf(*readBytes(withFlipIn("containers/keras3.keras", {9, 10, 11}))),
                 Names{"checksum-mismatch"});
    }

    void salvagesACutFile()
    {
        const Bytes whole = readFile(fixture("python/base_keras_chunked_gzip.h5"));
        const SharedCheckpoint file = readBytes(ByteSpan(whole).first(40'000));
        QCOMPARE(file->findings().front().message,
                 "The file was cut short: it has 40,000 bytes and should have at least 59,028.");
        QCOMPARE(numbersAt(*file, "conv/conv/kernel:0"), numbersAt(*readBytes(whole), "conv/conv/kernel:0"));
        QCOMPARE(problemsOf(*file), Names{"truncated"});
    }

    void seesThatAFileWasNeverClosed()
    {
        const SharedCheckpoint file = openFixture("containers/damaged_never_closed.h5");
        QCOMPARE(problemsOf(*file), Names{"never-closed"});
        QCOMPARE(numbersAt(*file, "flushed"), ramp(600));
    }

    void outlivesItsWorker_data()
    {
        QTest::addColumn<ExitCause>("cause");
        QTest::addColumn<QByteArray>("code");
        QTest::newRow("crashed") << ExitCause::Crash << QByteArray("reader-failed");
        QTest::newRow("went in circles") << ExitCause::CpuTimeLimit << QByteArray("reader-failed");
        QTest::newRow("killed for memory") << ExitCause::Other << QByteArray("unreadable");
    }

    void outlivesItsWorker()
    {
        QFETCH(ExitCause, cause);
        QFETCH(QByteArray, code);
        const auto bytes = std::make_shared<Saboteur>("containers/variety.h5");
        const SharedCheckpoint file = readCheckpoint(Input(bytes, "variety.h5"));
        QCOMPARE(ownWorkers().size(), 0U);

        bytes->endWorkerOnNextRead(cause);
        const Diagnosis diagnosis = diagnose(*file, scanAll(*file, {}, {.threads = 1}));
        QCOMPARE(problemCodes(diagnosis.findings), Names{code.toStdString()});
        QCOMPARE(diagnosis.findings.front().tensors.size(), cause == ExitCause::Other ? 0U : 1U);
        QCOMPARE(problemsOf(*file), Names());
    }

    void outlivesAWorkerThatDiesWhileOpening_data() { outlivesItsWorker_data(); }

    void outlivesAWorkerThatDiesWhileOpening()
    {
        QFETCH(ExitCause, cause);
        QFETCH(QByteArray, code);
        const auto bytes = std::make_shared<Saboteur>("containers/variety.h5");
        bytes->endWorkerOnNextRead(cause);
        QCOMPARE(problemCodes(readCheckpoint(Input(bytes, "variety.h5"))->findings()), Names{code.toStdString()});
    }

    void takesTrailingBytesForNoDamage()
    {
        Bytes bytes = readFile(fixture("containers/keras3.weights.h5"));
        QCOMPARE(std::ranges::count(readBytes(bytes)->findings(), FindingCode::TrailingBytes, &Finding::code), 0);
        bytes.resize(bytes.size() + 100, std::byte{'x'});
        const SharedCheckpoint file = readBytes(bytes);
        QCOMPARE(problemsOf(*file), Names());
        QCOMPARE(std::ranges::count(file->findings(), FindingCode::TrailingBytes, &Finding::code), 1);
    }

    void leavesTheFileFreeForItsTrainer()
    {
        const Scratch scratch;
        const std::string path = scratch.copyFixture("containers/variety.h5");
        const SharedCheckpoint file = openCheckpoint(path);
        QCOMPARE(numbersAt(*file, "layouts/gzip"), ramp(315));
        QFile trainer(QString::fromStdString(path));
        QVERIFY(trainer.open(QFile::ReadWrite));
        QVERIFY(lockForWriting(trainer.handle()));
        QCOMPARE(problemsOf(*openCheckpoint(path)), Names());
    }

    void copiesAFileThatNeedsNoChange()
    {
        for (const std::string name : {"keras3.keras", "keras_legacy.h5", "model.jld", "out_of_reach.h5"}) {
            const Scratch scratch;
            Export(openFixture("containers/" + name), {.target = scratch.path(name)}).run();
            QCOMPARE(readFile(scratch.path(name)), readFile(fixture("containers/" + name)));
        }
    }

    void writesTiesValuesAndAwkwardNames()
    {
        CheckpointBuilder builder("content");
        const NodeId group = builder.addGroup(rootNode, Segment::key(""), GroupKind::Dictionary);
        const TensorId tied = addTensor(builder, group, "a/b", DType::Float32, {2}, bytesOf<float>({1, 2}));
        builder.addName(group, Segment::key("a.b"), tied);
        addTensor(builder, rootNode, "half", DType::BFloat16, {}, bytesOf<std::uint16_t>({0x4040}));
        builder.addValue(rootNode, Segment::key("done"), Value::ofBool(true));
        builder.addValue(rootNode, Segment::key("losses"),
                         Value::ofList(std::vector(20'000, Value::ofReal(0.5, DType::Float32))));
        const SharedCheckpoint content = std::move(builder).finish();

        const WritePlan plan = planHdf5(*content);
        const SharedCheckpoint file = readBytes(carryOut(plan));
        QCOMPARE(tensorPaths(*file), (Names{"_/a.b", "_/a.b#2", "half"}));
        QCOMPARE(plan.flatNames.size(), 2U);
        QCOMPARE(file->tensorIds().size(), 2U);
        QCOMPARE(numbersAt(*file, "_/a.b#2"), (Numbers{1, 2}));
        QCOMPARE(tensorAt(*file, "half").dtype(), DType::BFloat16);
        QCOMPARE(numbersAt(*file, "half"), Numbers{3});
        for (const char* name : {"done", "losses"})
            QVERIFY(sameValue(file->valueAt(nodeAt(*file, name)), content->valueAt(nodeAt(*content, name))));
    }

    void notesAnExternalLinkInJld()
    {
        Bytes bytes(512); // A user block, which can be put in front of any file.
        std::ranges::copy(asBytes("Julia data file (HDF5), version 0.1.3"), bytes.begin());
        std::ranges::copy(readFile(fixture("containers/variety.h5")), std::back_inserter(bytes));
        const SharedCheckpoint file = readBytes(bytes);
        QCOMPARE(file->format().id, "jld");
        const auto note = std::ranges::find(file->findings(), FindingCode::ExternalData, &Finding::code);
        QVERIFY(note != file->findings().end());
        QCOMPARE(file->pathOf(note->node.value()), "links/outside");
    }

    void keepsNoneApartFromTextAndFromAnEmptyList()
    {
        CheckpointBuilder builder("content");
        builder.addValue(rootNode, Segment::key("none"), Value::none());
        builder.addValue(rootNode, Segment::key("text"), Value::ofText("none"));
        builder.addValue(rootNode, Segment::key("list"), Value::ofList({}));
        const SharedCheckpoint content = std::move(builder).finish();

        const WritePlan plan = planHdf5(*content);
        QCOMPARE(plan.notes, Names());
        const SharedCheckpoint file = readBytes(carryOut(plan));
        QCOMPARE(file->valueAt(nodeAt(*file, "none")).kind, Value::Kind::None);
        QCOMPARE(file->valueAt(nodeAt(*file, "text")).kind, Value::Kind::Text);
        QCOMPARE(file->valueAt(nodeAt(*file, "list")).kind, Value::Kind::List);
    }

    void takesOnlyTheAttributesOfKerasForBookkeeping()
    {
        CheckpointBuilder builder("content");
        for (const char* name : {"keras_version", "layer_names12", "name_of_run"})
            builder.addValue(rootNode, Segment::key(name), Value::ofText("2"));
        const SharedCheckpoint file = readBytes(carryOut(planHdf5(*std::move(builder).finish())));
        QCOMPARE(file->node(nodeAt(*file, "keras_version")).role, NodeRole::Metadata);
        QCOMPARE(file->node(nodeAt(*file, "layer_names12")).role, NodeRole::Metadata);
        QCOMPARE(file->node(nodeAt(*file, "name_of_run")).role, NodeRole::Content);
    }

    void refusesChunksThatExpandPastTheLimit()
    {
        Bytes bytes = readFile(fixture("containers/variety.h5"));
        const std::size_t chunkShape = asText(bytes).find(asText(bytesOf<std::uint32_t>({4, 9, 5, sizeof(float)})));
        bytes.at(chunkShape + 10) = std::byte{0x40}; // The last axis of a gzip chunk gains 2^22 elements.
        const SharedCheckpoint file = readBytes(bytes);
        QCOMPARE(problemCodes(file->findings()), Names{"over-limit"});
        QVERIFY(file->findings().front().message.find(limits::expansion.name) != std::string::npos);
    }
};

QTEST_APPLESS_MAIN(TestHdf5)
#include "tst_hdf5.moc"

#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/codecs/compression/crc32.h"
#include "model/core/totals.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

#include <atomic>
#include <limits>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

Diagnosis judge(const Shape& shape, const std::vector<float>& values, const Names& ignored = {},
                const Placement& placement = {})
{
    CheckpointBuilder builder("tree");
    const NodeId group = builder.addGroup(rootNode, Segment::key("buffer"), GroupKind::Dictionary);
    addTensor(builder, group, "[x]", DType::Float32, shape, bytesOf(values), placement);
    const SharedCheckpoint checkpoint = std::move(builder).finish();
    return diagnose(*checkpoint, scanAll(*checkpoint), ignored);
}

/// Bytes that are finite and not zero as any float.
class CountedNoise final : public ByteSource {
public:
    explicit CountedNoise(std::uint64_t size) : m_size(size) {}

    std::uint64_t size() const override { return m_size; }

    mutable std::atomic<std::uint64_t> bytesRead = 0;

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        bytesRead += out.size();
        for (std::byte& byte : out)
            byte = static_cast<std::byte>(0x30 + offset++ % 13);
    }

    std::uint64_t m_size;
};

} // namespace

class TestScan : public QObject {
    Q_OBJECT

private slots:
    void tellsDivergenceFromDesign()
    {
        QCOMPARE(judge({2}, {1, notANumber}).verdict, Verdict::NonFinite);
        QCOMPARE(judge({}, {notANumber}).verdict, Verdict::NonFinite);
        QCOMPARE(judge({2}, {0, infinity}).verdict, Verdict::NonFinite);
        QCOMPARE(judge({2}, {-infinity, -infinity}).verdict, Verdict::NonFinite);
        QCOMPARE(judge({}, {infinity}).verdict, Verdict::Healthy);
        QCOMPARE(judge({2}, {0, -infinity}).verdict, Verdict::Healthy);
    }

    void theWorstVerdictWins()
    {
        QCOMPARE(judge({1}, {1}, {}, Placement::cuda(2)).headline, "All values are here, but loading asks for cuda:2.");
        QCOMPARE(judge({1}, {notANumber}, {}, Placement::cuda(2)).headline, "1 of 1 tensor holds NaN or Inf.");
    }

    void ignoresByGlobGroupOrPath()
    {
        for (const char* glob : {"buf*", "buffer", "buffer/[x]"})
            QCOMPARE(judge({1}, {notANumber}, {glob}).verdict, Verdict::Healthy);
        QCOMPARE(judge({1}, {notANumber}, {"buf"}).verdict, Verdict::NonFinite);
    }

    void warnsOfAZeroMatrixButNotOfAZeroBias()
    {
        QCOMPARE(problemCodes(judge({2, 2}, {0, 0, 0, 0}).findings), Names{"all-zero"});
        QCOMPARE(problemCodes(judge({4}, {0, 0, 0, 0}).findings), Names());
    }

    void whatWasNotReadIsNotHealthy()
    {
        QCOMPARE(diagnose(*openFixture("python/base.safetensors"), {}).verdict, Verdict::Unchecked);
    }

    void aFailedChecksumSpoilsEveryViewOfTheStorage()
    {
        const Bytes values = bytesOf(std::vector<float>(1'500'000, 1)); // More than one chunk.
        CheckpointBuilder builder("tree");
        for (const std::uint32_t flip : {0U, 1U}) {
            for (const std::uint64_t length : {1'500'000U, 10U}) {
                const StorageId storage = builder.addStorage(
                    {.bytes = inMemory(values), .size = values.size(), .crc32 = crc32Of(values) ^ flip});
                builder.addTensor({.view = TensorView::rowMajor(storage, DType::Float32, {length})});
                builder.addTensor({.view = TensorView::rowMajor(storage, DType::Float32, {3})});
            }
        }
        const SharedCheckpoint checkpoint = std::move(builder).finish();
        for (const bool statistics : {true, false}) {
            const ScanResults results = scanAll(*checkpoint, {.statistics = statistics});
            for (const TensorId id : checkpoint->tensorIds()) {
                const bool isSound = indexOf(id) < 4;
                QCOMPARE(results.statusOf(*checkpoint, id), isSound ? TensorStatus::Ok : TensorStatus::Corrupt);
                QCOMPARE(results.summaryOf(id) != nullptr, isSound && statistics);
            }
        }
    }

    void countsBinsInOneReadWhereItCan_data()
    {
        QTest::addColumn<DType>("dtype");
        QTest::addColumn<quint64>("elements");
        QTest::addColumn<quint64>("reads");
        QTest::newRow("one block") << DType::Float32 << 60'000ULL << 1ULL;
        QTest::newRow("a table, from three chunks") << DType::BFloat16 << 4'200'001ULL << 1ULL;
        QTest::newRow("float8") << DType::Float8E4M3Fn << 300'000ULL << 1ULL;
        QTest::newRow("neither") << DType::Float32 << 70'000ULL << 2ULL;
    }

    void countsBinsInOneReadWhereItCan()
    {
        QFETCH(const DType, dtype);
        QFETCH(const quint64, elements);
        QFETCH(const quint64, reads);
        const auto values = std::make_shared<CountedNoise>(elements * sizeOf(dtype));
        CheckpointBuilder builder("tree");
        builder.addName(rootNode, Segment::key("x"), builder.addComputed(values, dtype, {elements}));
        const SharedCheckpoint checkpoint = std::move(builder).finish();

        const ScanResults results = scanAll(*checkpoint, {.bins = 64});
        QCOMPARE(values->bytesRead.load(), reads * values->size());
        const TensorResult& result = *results.find(TensorId{0});
        const Bins bins = {result.summary->min(), result.summary->max(), 64};
        QCOMPARE(result.histogram->bins, bins);
        QCOMPARE(result.histogram->counts, histogramOf({*checkpoint, TensorId{0}}, bins).counts);
    }

    void readsPreferredTensorsFirst()
    {
        const SharedCheckpoint checkpoint = openFixture("python/base.safetensors");
        const TensorId wanted = tensorIdAt(*checkpoint, "head.weight");
        Scan scan(*checkpoint, {});
        scan.prefer({wanted});
        const ScanUpdate first = scan.next({});
        QCOMPARE(first.tensors.size(), 1U);
        QCOMPARE(first.tensors.front()->id, wanted);
        QCOMPARE(scan.next({}).tensors.size(), 13U);
    }

    void aFileThatChangesGivesNoFigures()
    {
        const Scratch scratch;
        const std::string path = scratch.copyFixture("python/base.safetensors");
        const SharedCheckpoint checkpoint = openCheckpoint(path);
        writeFile(path, Bytes(30'000));
        const ScanResults results = scanAll(*checkpoint);
        QVERIFY(!results.summaryOf(TensorId{0}));
        const Diagnosis diagnosis = diagnose(*checkpoint, results);
        QCOMPARE(diagnosis.verdict, Verdict::Unchecked);
        QCOMPARE(problemCodes(diagnosis.findings), Names{"changed-on-disk"});
        QCOMPARE(diagnosis.remedies, std::vector{Remedy{Remedy::Action::Reload}});
    }

    void canBeCancelled()
    {
        const std::stop_source source;
        source.request_stop();
        QVERIFY_THROWS_EXCEPTION(Error, scanAll(*openFixture("python/base.safetensors"), {}, {source.get_token()}));
    }

    void countsAComponentArrayOnce()
    {
        const SharedCheckpoint file = openFixture("julia_awkward/components.jld2");
        QVERIFY(file->tensorIds().size() > 1);
        QCOMPARE(totalsOf(*file).tensors, 1U);
        QCOMPARE(diagnose(*file, scanAll(*file)).headline,
                 "This checkpoint is healthy: 1 tensor read in full, and it asks for no device.");
    }

    void tiesAndRepeatedElementsAreStoredOnce()
    {
        CheckpointBuilder builder("tree");
        const StorageId row = builder.addStorage({.bytes = inMemory(Bytes(12)), .size = 12});
        const TensorId expanded = builder.addTensor({.view = {row, 0, DType::Float32, {1000, 3}, {0, 1}}});
        builder.addName(rootNode, Segment::key("a"), expanded);
        builder.addName(rootNode, Segment::key("b"), expanded);
        QCOMPARE(totalsOf(*std::move(builder).finish()), (Totals{.tensors = 1, .elements = 3000, .bytes = 12}));
    }

    void offersRemedies_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("actions");
        QTest::addColumn<QString>("cure");
        const auto row = [](const char* name, const char* actions, const char* cure) {
            QTest::newRow(name) << name << actions << cure;
        };
        row("python/base.pt", "", "");
        row("python/torch_zip_cuda2.pt", "export-to-cpu", "torch_zip_cuda2.cpu.pt");
        row("python/torch_nan_inf.pt", "go-to-non-finite replace-tensors", "");
        row("python/torch_whole_module_missing_class_cuda2.pt", "export-weights-only",
            "torch_whole_module_missing_class_cuda2.weights.pt");
        row("python/damaged_crc_mismatch.pt", "drop-lost fill-from-donor", "damaged_crc_mismatch.mended.pt");
        row("python/damaged_empty.pt", "", "");
        row("julia/flux_state_gpu_cuda54.jld2", "show-snippet fill-from-donor", "flux_state_gpu_cuda54.mended.jld2");
    }

    void offersRemedies()
    {
        QFETCH(QString, name);
        const SharedCheckpoint file = openFixture(name.toStdString());
        const Diagnosis diagnosis = diagnose(*file, scanAll(*file));
        QStringList actions;
        for (const Remedy& remedy : diagnosis.remedies)
            actions << QString::fromUtf8(nameOf(remedy.action));
        QTEST(actions.join(u' '), "actions");
        QTEST(QString::fromStdString(diagnosis.cure() ? fileNameOf(diagnosis.cure()->target) : ""), "cure");
    }
};

QTEST_APPLESS_MAIN(TestScan)
#include "tst_scan.moc"

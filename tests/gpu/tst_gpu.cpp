#include "model/codecs/compression/crc32.h"
#include "model/core/totals.h"
#include "model/gpu/client/worker.h"
#include "model/gpu/verify/verify.h"
#include "tests/gpu/device/samples.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTest>

#include <thread>
#include <utility>

using namespace ckpt;
using namespace ckpt::gpu;
using namespace ckpt::test;
using namespace std::chrono_literals;

namespace {

QString besideTest(const QString& name)
{
    return QCoreApplication::applicationDirPath() + "/" + name;
}

WorkerOptions fakeGpu(const std::string& fault = {})
{
    return {besideTest("fake-gpu-worker").toStdString(), {fault}};
}

/// As the kernel goes about it.
Digest digestOf(DType dtype, Bytes elements, std::uint64_t firstWord = 0)
{
    const Piece piece = {encodingOf(dtype), firstWord, 0, static_cast<std::uint32_t>(elements.size())};
    elements.resize(elements.size() + wordSize);
    Digest digest = emptyDigest();
    for (std::uint32_t thread = 0; thread < threadsPerPiece; ++thread)
        digest = merged(digest, digestShare(piece, elements.data(), thread, threadsPerPiece));
    return digest;
}

TensorId addStored(CheckpointBuilder& builder, const std::string& name, Storage storage, std::uint64_t count)
{
    const StorageId stored = builder.addStorage(std::move(storage));
    const TensorId id = builder.addTensor({.view = TensorView::rowMajor(stored, DType::UInt8, {count})});
    builder.addName(rootNode, Segment::key(name), id);
    return id;
}

SharedCheckpoint twoTensors(const Placement& placement = {})
{
    CheckpointBuilder builder("two");
    const NodeId layer = builder.addGroup(rootNode, Segment::key("layer"), GroupKind::Dictionary);
    addTensor(builder, layer, "weight", DType::Float32, {4}, bytesOf<float>({1, -2, 3, NAN}), placement);
    addTensor(builder, rootNode, "steps", DType::Int64, {1}, bytesOf<std::int64_t>({INT64_MAX}), placement);
    return std::move(builder).finish();
}

Names outcomesOf(const Verification& verification)
{
    Names names;
    for (const std::optional<TensorCheck>& check : verification.tensors)
        names.emplace_back(check ? nameOf(check->outcome) : "-");
    return names;
}

bool has(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

/// Like a compressed stream, but it refuses to go back at all.
class OneWaySource final : public ByteSource {
public:
    std::uint64_t size() const override { return batchBytes + mebibyte; }
    bool seeksCheaply() const override { return false; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        if (std::exchange(m_next, offset + out.size()) != offset)
            throw Error(ErrorKind::Malformed, "Out of order.");
        std::ranges::fill(out, std::byte{7});
    }

    mutable std::uint64_t m_next = 0;
};

struct CliRun {
    int code;
    QByteArray out;
    QByteArray err;

    QJsonObject json() const { return QJsonDocument::fromJson(out).object(); }
};

/// Runs a copy of checkpoint-cli that finds the test double as its worker, or with no `fault`, no worker.
CliRun runCli(const std::optional<std::string>& fault, const QStringList& arguments)
{
    const Scratch scratch;
    const QString program = QString::fromStdString(scratch.path("checkpoint-cli"));
    QFile::copy(besideTest("../bin/checkpoint-cli"), program);
    if (fault) {
        const std::string script = "#!/bin/sh\nexec '" + fakeGpu().program + "' " + *fault + "\n";
        QFile(QString::fromStdString(scratch.write("checkpoint-gpu-worker", asBytes(script))))
            .setPermissions(QFile::ReadOwner | QFile::ExeOwner);
    }
    QProcess process;
    process.start(program, arguments);
    process.waitForFinished(120'000);
    return {process.exitCode(), process.readAllStandardOutput(), process.readAllStandardError()};
}

QString baseFile()
{
    return QString::fromStdString(fixture("python/base.safetensors"));
}

} // namespace

class TestGpu : public QObject {
    Q_OBJECT

private slots:
    void sendsAQuantizedWeightPacked()
    {
        for (const char* name : {"quantized/llama_cpp_Q4_K_M.gguf", "quantized/bnb_nf4_double"}) {
            const SharedCheckpoint file = openFixture(name);
            const Verification result = verify(*file, {.worker = fakeGpu()});
            QCOMPARE(result.outcome(), Outcome::Passed);
            QCOMPARE(result.count(Outcome::Passed), 12U);
            QCOMPARE(result.transfer.bytes, totalsOf(*file).bytes);
            for (const TensorId id : file->tensorIds())
                QVERIFY(!file->tensor(id).packing || !result.find(id)->figures);
        }
    }

    void arithmeticAgreesWithTheStatistics_data()
    {
        QTest::addColumn<int>("index");
        for (const DTypeInfo& info : knownDTypes())
            QTest::newRow(std::string(info.name).c_str()) << static_cast<int>(info.dtype);
    }

    void arithmeticAgreesWithTheStatistics()
    {
        QFETCH(int, index);
        const auto dtype = static_cast<DType>(index);
        const Bytes all = awkwardElements(dtype);

        // Over everything, the extremes are the dtype's own. Short runs test the order of what lies between.
        std::vector<Bytes> runs = {all};
        for (std::size_t at = 0; at < 2000; ++at)
            runs.push_back(randomBytes((1 + at % 3) * sizeOf(dtype), at));
        for (const Bytes& run : runs) {
            const Summary expected = Summary::of(infoOf(dtype).component, run);
            const Figures found = figuresOf(digestOf(dtype, run), dtype);
            QCOMPARE(found.nan, expected.nan());
            QCOMPARE(found.inf, expected.inf());
            QCOMPARE(found.min.has_value(), expected.hasFinite());
            QVERIFY(!found.min || (numberOf(*found.min) == expected.min() && numberOf(*found.max) == expected.max()));
        }
    }

    void checksumSeesEveryBitAndEveryMove()
    {
        const Bytes bytes = randomBytes(21);
        const std::uint64_t checksum = digestOf(DType::UInt8, bytes).checksum;
        for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
            Bytes flipped = bytes;
            flipped[bit / 8] ^= std::byte{1} << bit % 8;
            QVERIFY(digestOf(DType::UInt8, flipped).checksum != checksum);
        }
        QVERIFY(digestOf(DType::UInt8, bytes, 1).checksum != checksum);
        QVERIFY(digestOf(DType::Float64, bytesOf<double>({1, 2})).checksum !=
                digestOf(DType::Float64, bytesOf<double>({2, 1})).checksum);
    }

    void theOnDeviceTestPassesOnTheDouble()
    {
        QCOMPARE(QProcess::execute(besideTest("tst_on_device"), {besideTest("fake-gpu-worker")}), 0);
    }

    void streamsATensorLargerThanTheCard()
    {
        const Bytes bytes = randomBytes(90 * mebibyte + 2);
        CheckpointBuilder builder("large");
        addTensor(builder, rootNode, "small", DType::UInt8, {3}, randomBytes(3));
        const TensorId large = addTensor(builder, rootNode, "large", DType::BFloat16, {bytes.size() / 2}, bytes);
        std::vector<std::uint64_t> progress;
        const Verification result = verify(*std::move(builder).finish(), {.device = 1, .worker = fakeGpu()}, {},
                                           [&](Progress step) { progress.push_back(step.done); });

        QCOMPARE(outcomesOf(result), (Names{"passed", "passed"}));
        QCOMPARE(result.find(large)->figures->checksum, digestOf(DType::BFloat16, bytes).checksum);
        QCOMPARE(result.find(large)->figures->nan, Summary::of(DType::BFloat16, bytes).nan());
        QCOMPARE(progress.size(), 3U);
        QCOMPARE(progress.back(), bytes.size() + 3);
        QCOMPARE(result.fits(), false);
        QVERIFY(has(result.details(), "would not fit in the 70"));
    }

    void readsACompressedStreamInOrder()
    {
        Worker worker(fakeGpu(), {});
        worker.ask({Request::Kind::Open, 0});
        Pipeline pipeline(worker, {.threads = 8});
        const auto source = std::make_shared<OneWaySource>();
        std::string fault = "It never arrived.";
        pipeline.add({source, DType::UInt8, {source->size()}}, [&](const RoundTrip& each) { fault = each.fault(); });
        pipeline.finish();
        QCOMPARE(fault, "");
    }

    void verifiesOnlyTheSelection()
    {
        const SharedCheckpoint file = twoTensors();
        const Verification result = verify(*file, {.selection = {nodeAt(*file, "layer")}, .worker = fakeGpu()});
        QCOMPARE(outcomesOf(result), (Names{"passed", "-"}));
        QCOMPARE(result.transfer.bytes, 16U);
        QCOMPARE(result.bytesToLoad, 1024U);
        QCOMPARE(result.tensors[0]->figures->min->real, -2.0);
        QVERIFY(has(result.details(), "NaN or Inf in 1 tensor"));
    }

    void catchesAFlippedBit()
    {
        const SharedCheckpoint file = twoTensors();
        const auto reasonAfter = [&](const char* fault) {
            const Verification result =
                verify(*file, {.selection = {nodeAt(*file, "steps")}, .worker = fakeGpu(fault)});
            return result.outcome() == Outcome::Failed ? result.tensors[1]->reason : "";
        };
        QCOMPARE(reasonAfter("flip-on-device"), "The GPU and the host disagree on the checksum, minimum and maximum. "
                                                "What was copied back differs, first at byte 5.");
        QCOMPARE(reasonAfter("flip-on-return"), "What was copied back differs, first at byte 5.");
    }

    void aFailedChecksumDoesNotPass()
    {
        const Bytes bytes = randomBytes(100);
        CheckpointBuilder builder("summed");
        addStored(builder, "good",
                  {.bytes = inMemory(bytes), .size = 100, .extent = Extent{.range = {0, 100}}, .crc32 = crc32Of(bytes)},
                  100);
        addStored(builder, "bad", {.bytes = inMemory(bytes), .size = 100, .crc32 = 1}, 40);
        addStored(builder, "in member", {inMemory(bytes), 100, Extent{.range = {1010, 100}}}, 100);
        builder.addStorage({.bytes = inMemory(bytes), .size = 100, .extent = Extent{.range = {1000, 200}}, .crc32 = 1});
        const SharedCheckpoint file = std::move(builder).finish();
        const Verification result = verify(*file, {.worker = fakeGpu()});
        QCOMPARE(outcomesOf(result), (Names{"passed", "failed", "failed"}));
        QVERIFY(has(result.tensors[1]->reason, "CRC-32"));
    }

    void aPointerHasNothingToLoad()
    {
        CheckpointBuilder builder("pointer");
        const TensorId id = addStored(builder, "weight", {.size = 64, .placement = Placement::cuda(0)}, 64);
        builder.report({.code = FindingCode::PointerOnly, .message = "Only an address was saved."}, id);
        const Verification result = verify(*std::move(builder).finish(), {.worker = fakeGpu()});
        QCOMPARE(outcomesOf(result), Names{"not-checked"});
        QCOMPARE(result.find(id)->reason, "There is nothing to load. Only an address was saved.");
        QCOMPARE(result.transfer.bytes, 0U);
        QVERIFY(!result.fits());
    }

    void aFileThatChangesPassesNothing()
    {
        const Scratch scratch;
        const std::string path = scratch.copyFixture("python/base.safetensors");
        const Verification result = verify(*openCheckpoint(path), {.worker = fakeGpu()}, {},
                                           [&](Progress) { writeFile(path, randomBytes(9)); });
        QVERIFY(has(result.headline(), "changed on disk"));
        QCOMPARE(result.count(Outcome::Passed), 0U);
    }

    void cancelsWhileTheWorkerHangs()
    {
        std::stop_source stop;
        const std::jthread canceller([&] {
            std::this_thread::sleep_for(300ms);
            stop.request_stop();
        });
        std::optional<ErrorKind> thrown;
        try {
            verify(*twoTensors(), {.worker = fakeGpu("hang")}, {stop.get_token()});
        } catch (const Error& error) {
            thrown = error.kind();
        }
        QCOMPARE(thrown, ErrorKind::Cancelled);
    }

    void givesUpOnAWorkerThatStopsAnswering()
    {
        WorkerOptions worker = fakeGpu("hang");
        worker.timeout = 500ms;
        const Verification result = verify(*twoTensors(), {.worker = worker});
        QCOMPARE(result.failure->problem, Problem::WorkerHung);
        QCOMPARE(outcomesOf(result), (Names{"not-checked", "not-checked"}));
    }

    void holdsSavedDevicesAgainstTheMachine()
    {
        const SharedCheckpoint file = twoTensors(Placement::cuda(2));
        QCOMPARE(verify(*file, {.worker = fakeGpu()}).mismatch->message,
                 "Saved on cuda:2, and this machine has 2 GPUs.");
        QCOMPARE(mismatchOf(*file, gpuCountOf(findGpus(fakeGpu("no-driver"))))->message,
                 "Saved on cuda:2, and this machine has no NVIDIA GPU.");
        QVERIFY(!mismatchOf(*file, gpuCountOf(findGpus(fakeGpu("old-driver")))));
        QVERIFY(!mismatchOf(*file, 3));
        for (const std::optional<int> gpuCount : {std::optional(2), std::optional<int>()}) {
            QCOMPARE(mismatchOf(*twoTensors(*Placement::parse("xpu:0")), gpuCount)->message,
                     "Saved on xpu:0, which no NVIDIA GPU can stand in for.");
        }
    }

    void eachBadConditionHasItsMessage_data()
    {
        QTest::addColumn<QString>("code");
        QTest::addColumn<QString>("device");
        QTest::addColumn<QByteArray>("words");
        const auto row = [](const char* fault, const char* code, const char* words, const char* device = "cuda:0") {
            QTest::newRow(fault) << QString(code) << QString(device) << QByteArray(words);
        };
        row("no-driver", "no-driver", "No NVIDIA driver");
        row("old-driver", "old-driver", "supports CUDA 11.4, and this program was built with CUDA 12.8");
        row("no-gpu", "no-gpu", "finds no GPU");
        row("none", "bad-index", "no cuda:2: this machine has 2 GPUs", "cuda:2");
        row("out-of-memory", "out-of-memory", "Out of memory");
        row("busy", "gpu-busy", "reserved by another process");
        row("no-kernel", "unsupported-gpu", "no code for this GPU");
        row("illegal-address", "cuda-error", "CUDA error 700");
        row("die", "worker-died", "died: Killed");
    }

    void eachBadConditionHasItsMessage()
    {
        QFETCH(QString, code);
        QFETCH(QString, device);
        QFETCH(QByteArray, words);
        const CliRun run = runCli(QTest::currentDataTag(), {"verify", baseFile(), "--device", device, "--json"});
        QCOMPARE(run.code, 2);
        QVERIFY2(run.err.contains(words), run.err.constData());
        QCOMPARE(run.json().value("error")["code"].toString(), code);
        QVERIFY(!run.out.contains("passed") && !run.out.contains("\"checksum\""));
    }

    void theCommandsReport()
    {
        const CliRun passed = runCli("", {"verify", baseFile(), "--device", "cuda:1", "--json"});
        QCOMPARE(passed.code, 0);
        QCOMPARE(passed.json().value("tensors").toArray().size(), 14);
        QCOMPARE(passed.json().value("tensors")[0]["result"].toString(), "passed");
        QVERIFY(passed.json().value("fits").toBool());
        QVERIFY(passed.json().value("upload_bytes_per_second").toDouble() > 0);

        const CliRun failed = runCli("flip-on-device", {"verify", baseFile()});
        QCOMPARE(failed.code, 1);
        QVERIFY2(failed.out.contains("13 tensors passed and 1 failed"), failed.out.constData());
        QCOMPARE(runCli("", {"verify", fixture("python/damaged_truncated.safetensors").c_str()}).code, 1);
        QVERIFY(runCli("", {"verify", baseFile(), "--device", "cpu"}).err.contains("such as cuda:0"));

        const QJsonValue listed = runCli("busy", {"devices", "--json"}).json().value("devices");
        QVERIFY(listed[0]["trouble"].toString().contains("reserved"));
        QCOMPARE(listed[1]["compute_capability"].toString(), "8.6");
        QCOMPARE(listed[1]["free_bytes"].toInteger(), 70 << 20);
        QVERIFY(runCli("no-kernel", {"devices"}).out.contains("no code for this GPU"));
    }

    void memoryThatCannotBePinnedIsOnlySlower() { QCOMPARE(runCli("no-pinning", {"verify", baseFile()}).code, 0); }

    void havingNoGpuIsNoErrorForDevices()
    {
        QCOMPARE(runCli("no-gpu", {"devices"}).code, 0);
        QCOMPARE(runCli("die-at-once", {"devices"}).code, 2);
        const CliRun notBuilt = runCli(std::nullopt, {"devices"});
        QCOMPARE(notBuilt.code, 0);
        QVERIFY(notBuilt.out.contains("GPU support was left out"));
    }
};

QTEST_GUILESS_MAIN(TestGpu)
#include "tst_gpu.moc"

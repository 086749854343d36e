#include "model/analysis/compare/compare.h"
#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/scan/scan.h"
#include "model/core/text.h"
#include "tests/fuzz/exercise.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QElapsedTimer>
#include <QRandomGenerator>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr auto samples = std::to_array<const char*>({
    "containers/array.npy",
    "containers/keras3.keras",
    "containers/model.jld",
    "containers/objects.npy",
    "containers/variety.h5",
    "jax/chunked.msgpack",
    "jax/values.msgpack",
    "jls/run_1.12.jls",
    "joblib/plain.joblib",
    "joblib/stored.zip",
    "joblib/zlib.joblib",
    "julia/adam_iddict_tied.bson",
    "julia/adam_iddict_tied.jld2",
    "julia/compressed_shuffle_deflate.jld2",
    "julia/variety.bson",
    "julia/variety.jld2",
    "protobuf/encodings.onnx",
    "protobuf/graph_of_saved_model.pb",
    "protobuf/saver/model.ckpt.index",
    "protobuf/version1.ckpt",
    "python/base.safetensors",
    "python/base_compressed.npz",
    "python/base_fortran_bigendian.npz",
    "python/base_keras_chunked_gzip.h5",
    "python/base_sharded.safetensors.index.json",
    "python/mxnet_1.9_adam_gpu2.states",
    "python/mxnet_v2_gpu2.params",
    "python/torch_legacy_cuda2.pt",
    "python/torch_sparse_and_quantized.pt",
    "python/torch_tied_and_views.pt",
    "python/torch_training_state_cuda2.pt",
    "quantized/bnb_nf4_double/model.safetensors",
    "quantized/llama_cpp_Q4_K_M.gguf",
    "tflite/outside.tflite",
    "torchscript/ppo_cuda1.zip",
    "torchscript/program_2.16.pt2",
    "torchscript/program_2.4.pt2",
    "torchscript/scripted.pt",
    "torchscript/traced_1.1.pt",
});

/// A flip can hang the HDF5 worker, so this is several times the worker's timeout.
constexpr int slowestMilliseconds = 60'000;

/// A longer or another run: CKPT_DAMAGE_ROUNDS=1000 CKPT_DAMAGE_SEED=2
int setting(const char* name, int usual)
{
    return qEnvironmentVariableIsSet(name) ? qEnvironmentVariableIntValue(name) : usual;
}

/// Anywhere, but more often near the ends, where formats keep their structure.
std::size_t pickOffset(QRandomGenerator& random, std::size_t size)
{
    const int where = random.bounded(4);
    const std::size_t offset = random.bounded(quint64{where < 2 ? std::min<std::size_t>(size, 1000) : size});
    return where == 0 ? size - 1 - offset : offset;
}

/// Without its path, which salvage may have lost.
std::string contentOf(const Checkpoint& file, TensorId id)
{
    const Tensor& tensor = file.tensor(id);
    const SharedBytes values = TensorReader(file, id).asBytes();
    return std::string(tensor.dtypeName()) + " " + shapeText(tensor.shape()) + " " +
           std::string(asText(values->read({0, values->size()})));
}

/// The sample under its own name, beside the shards that an index needs.
struct Workbench : Scratch {
    Workbench()
    {
        copyFixture("python/base_sharded-00001-of-00002.safetensors");
        copyFixture("python/base_sharded-00002-of-00002.safetensors");
        copyFixture("protobuf/saver/model.ckpt.data-00000-of-00001");
    }

    SharedCheckpoint open(ByteSpan bytes) const
    {
        return openCheckpoint(write(fileNameOf(QTest::currentDataTag()), bytes));
    }
};

/// The tensors of a sound file.
class Originals {
public:
    explicit Originals(const Checkpoint& file)
    {
        for (const NodeId id : file.nodeIds()) {
            if (file.node(id).kind == NodeKind::Tensor && file.tensor(file.tensorAt(id)).status == TensorStatus::Ok)
                m_contents.insert(m_byPath[file.pathOf(id)] = contentOf(file, file.tensorAt(id)));
        }
    }

    /// Under a name that the original has, it must be that tensor; under any other, one of them.
    bool has(const std::string& path, const std::string& content) const
    {
        const auto named = m_byPath.find(path);
        return named == m_byPath.end() ? m_contents.contains(content) : named->second == content;
    }

private:
    std::map<std::string, std::string> m_byPath;
    std::set<std::string> m_contents;
};

/// The path and the values of every tensor that has some.
std::map<std::string, std::string> contentsOf(const Checkpoint& file)
{
    std::map<std::string, std::string> contents;
    for (const TensorId id : file.tensorIds()) {
        if (file.tensor(id).status == TensorStatus::Ok)
            contents[file.pathOf(id)] = contentOf(file, id);
    }
    return contents;
}

bool isCalledDamaged(const Checkpoint& file)
{
    const Verdict verdict = diagnose(file, scanAll(file)).verdict;
    return verdict == Verdict::Corrupt || verdict == Verdict::Unsupported;
}

bool differs(const SharedCheckpoint& a, const SharedCheckpoint& b)
{
    return std::ranges::count(compareCheckpoints(a, b).tensors, Change::Changed, &TensorPair::change) > 0;
}

/// Where the first file has values that a tensor shows, so that no flip there is harmless.
std::vector<ByteRange> valueRangesOf(const Checkpoint& file)
{
    std::vector<ByteRange> ranges;
    for (const TensorId id : file.tensorIds()) {
        const Tensor& tensor = file.tensor(id);
        const StorageInfo& storage = file.storageOf(id);
        const bool fillsStorage = !file.packedWeightOf(id) && tensor.views().size() == 1 &&
                                  tensor.view.span().size == storage.size && tensor.byteCount() == storage.size;
        if (tensor.status == TensorStatus::Ok && tensor.dtype() != DType::Bool && fillsStorage && storage.size > 0 &&
            storage.extent && storage.extent->file == FileId{0} && storage.extent->range.size == storage.size)
            ranges.push_back(storage.extent->range);
    }
    return ranges;
}

void addSamples()
{
    QTest::addColumn<int>("rounds");
    for (const char* name : samples)
        QTest::newRow(name) << setting("CKPT_DAMAGE_ROUNDS", 25);
}

} // namespace

class TestDamage : public QObject {
    Q_OBJECT

private slots:
    void aMangledFileIsNotOfferedToAnEditor()
    {
        const SharedCheckpoint file = openFixture("fuzz/mangled_but_parses.bson");
        QCOMPARE(problemCodes(file->findings()), Names{"text-mangled"});
        QVERIFY(!formatOf(*file));
        exercise(*file);
    }

    void hasASampleOfEveryFormat()
    {
        std::set<const Format*> covered;
        for (const char* name : samples)
            covered.insert(formatOf(*openFixture(name)));
        for (const Format* format : allFormats())
            QVERIFY2(covered.contains(format) || !format->recognises, std::string(format->name).c_str());
    }

    void aCutFileIsCorruptAndKeepsOnlyTrueValues_data() { addSamples(); }

    void aCutFileIsCorruptAndKeepsOnlyTrueValues()
    {
        QFETCH(int, rounds);
        const Workbench bench;
        const Bytes whole = readFile(fixture(QTest::currentDataTag()));
        const Originals originals(*bench.open(whole));
        const std::size_t needed = whole.size() - (asText(whole).ends_with("}\n") ? 1 : 0);
        QRandomGenerator random(setting("CKPT_DAMAGE_SEED", 1));
        for (int round = 0; round < rounds; ++round) {
            const std::size_t size = round == 0 ? needed - 1 : pickOffset(random, needed);
            const std::string cut = "cut to " + counted(size, "byte") + ": ";
            const SharedCheckpoint file = bench.open(ByteSpan(whole).first(size));
            const ScanResults results = scanAll(*file);
            const Diagnosis diagnosis = diagnose(*file, results);
            QVERIFY2(diagnosis.verdict == Verdict::Corrupt, (cut + diagnosis.headline).c_str());
            for (const TensorId id : file->tensorIds()) {
                const TensorResult* result = results.find(id);
                if (file->tensor(id).status == TensorStatus::Ok && result && !result->fault)
                    QVERIFY2(originals.has(file->pathOf(id), contentOf(*file, id)), (cut + file->pathOf(id)).c_str());
            }
            exercise(*file);
        }
    }

    void aFlippedValueIsNoticed_data() { addSamples(); }

    /// Where the format has a checksum, the verdict shows it. Elsewhere only a comparison with the original can.
    void aFlippedValueIsNoticed()
    {
        QFETCH(int, rounds);
        const Workbench bench;
        const SharedCheckpoint sound = openFixture(QTest::currentDataTag());
        const std::vector<ByteRange> ranges = valueRangesOf(*sound);
        if (ranges.empty())
            QSKIP("No values lie in this file as plain bytes. The test of flips anywhere covers it.");
        QRandomGenerator random(setting("CKPT_DAMAGE_SEED", 1));
        for (int round = 0; round < rounds; ++round) {
            const ByteRange range = ranges[random.bounded(quint64{ranges.size()})];
            const std::size_t offset = range.offset + random.bounded(quint64{range.size});
            Bytes bytes = readFile(sound->path());
            bytes[offset] ^= std::byte{1} << random.bounded(7); // The eighth may only turn 0 into -0, which is equal.
            const SharedCheckpoint file = bench.open(bytes);
            const bool isNoticed = sound->format().checksumsValues ? isCalledDamaged(*file) : differs(sound, file);
            QVERIFY2(isNoticed, ("a flip in byte " + std::to_string(offset) + " went unnoticed").c_str());
        }
    }

    void aFlippedFileEndsInAVerdict_data() { addSamples(); }

    void aFlippedFileEndsInAVerdict()
    {
        QFETCH(int, rounds);
        const Workbench bench;
        const SharedCheckpoint sound = openFixture(QTest::currentDataTag());
        QRandomGenerator random(setting("CKPT_DAMAGE_SEED", 1));
        for (int round = 0; round < rounds; ++round) {
            Bytes bytes = readFile(fixture(QTest::currentDataTag()));
            std::string flips = "flipped:";
            for (int count = random.bounded(1, 5); count > 0; --count) {
                const std::size_t offset = pickOffset(random, bytes.size());
                const int mask = random.bounded(2) == 0 ? 0xFF : 1 << random.bounded(8);
                bytes[offset] ^= static_cast<std::byte>(mask);
                flips += " " + std::to_string(offset) + "^" + std::to_string(mask);
            }
            QElapsedTimer timer;
            timer.start();
            try {
                const SharedCheckpoint file = bench.open(bytes);
                exercise(*file);
                if (sound->format().checksumsValues && !isCalledDamaged(*file))
                    QVERIFY2(contentsOf(*sound) == contentsOf(*file), (flips + " went unnoticed").c_str());
            } catch (const std::exception& error) {
                QFAIL((flips + ": " + error.what()).c_str());
            }
            QVERIFY2(timer.elapsed() < slowestMilliseconds, flips.c_str());
        }
    }
};

QTEST_APPLESS_MAIN(TestDamage)
#include "tst_damage.moc"

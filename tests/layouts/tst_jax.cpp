#include "model/analysis/compare/compare.h"
#include "model/analysis/scan/scan.h"
#include "model/codecs/compression/decompressed.h"
#include "model/core/text.h"
#include "model/watch/folder_poller.h"
#include "model/watch/judge.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/orbax_folder.h"
#include "tests/layouts/folder_copy.h"

#include <QDir>
#include <QRandomGenerator>
#include <QTest>

#include <atomic>
#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr auto saves =
    std::to_array<const char*>({"ocdbt", "zarr3", "uncompressed", "deep", "orbax_0.4.4/5", "orbax_0.2.6/5"});

SharedCheckpoint openSave(const std::string& name)
{
    return openFixture("jax/" + name);
}

/// The tensors that have the answer's dtype, shape and values, and by the same dotted name.
std::size_t countRight(const Checkpoint& save)
{
    static const SharedCheckpoint answer = openSave("tree.safetensors");
    std::size_t count = 0;
    for (const TensorId id : save.tensorIds()) {
        const Tensor& tensor = save.tensor(id);
        const std::string name = save.flatNameOf(tensor.mainName);
        count += tensor.status == TensorStatus::Ok && tensor.dtype() == tensorAt(*answer, name).dtype() &&
                 tensor.shape() == tensorAt(*answer, name).shape() && numbersOf({save, id}) == numbersAt(*answer, name);
    }
    return count;
}

Names filesBelow(const std::string& folder)
{
    Names names;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file())
            names.push_back(entry.path().lexically_relative(folder).generic_string());
    }
    std::ranges::sort(names);
    return names;
}

void addSaves()
{
    QTest::addColumn<int>("unused");
    for (const char* name : saves)
        QTest::newRow(name) << 0;
}

class CountedReads final : public ByteSource {
public:
    explicit CountedReads(SharedBytes source) : m_source(std::move(source)) {}
    std::uint64_t size() const override { return m_source->size(); }
    int count() const { return m_count; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        ++m_count;
        m_source->read(offset, out);
    }

    SharedBytes m_source;
    mutable std::atomic<int> m_count = 0;
};

} // namespace

class TestJax : public QObject {
    Q_OBJECT

private slots:
    void readsTheTree_data()
    {
        addSaves();
        for (const char* name :
             {"tree.msgpack", "chunked.msgpack", "ocdbt/_METADATA", "orbax_0.2.6/5/default/checkpoint"})
            QTest::newRow(name) << 0;
    }

    void readsTheTree()
    {
        const SharedCheckpoint save = openSave(QTest::currentDataTag());
        QCOMPARE(problemsIn(judge(*save)), "");
        QCOMPARE(save->tensorIds().size(), 5U);
        QCOMPARE(countRight(*save), 5U);
        QVERIFY(!save->format().checksumsValues);
    }

    void readsPlainValues()
    {
        const SharedCheckpoint flax = openSave("values.msgpack");
        QCOMPARE(valueTextAt(*flax, "integers"),
                 "[-1, -200, -9223372036854775808, 1099511627776, 18446744073709551615]");
        QCOMPARE(valueTextAt(*flax, "scalar"), "0.25");
        QCOMPARE(flax->valueAt(nodeAt(*flax, "complex")).items.back().real, 2.0);
        QCOMPARE(numbersAt(*flax, "mixed/1"), (Numbers{0, 1, 2}));
        QCOMPARE(flax->node(nodeAt(*flax, "numbered/3")).name.kind, Segment::Kind::NumberKey);
        QCOMPARE(tensorAt(*flax, "narrow").status, TensorStatus::Unsupported);
        for (const char* name : {"ocdbt", "orbax_0.4.4/5", "orbax_0.2.6/5"}) {
            const SharedCheckpoint orbax = openSave(name);
            QCOMPARE(valueTextAt(*orbax, "rate"), "0.5");
            QCOMPARE(valueTextAt(*orbax, "name"), "tiny");
        }
        const SharedCheckpoint orbax = openSave("ocdbt");
        QCOMPARE(orbax->valueAt(orbax->children(nodeAt(*orbax, "sizes")).back()).integer, 10);
        QCOMPARE(orbax->valueAt(nodeAt(*orbax, "nothing")).kind, Value::Kind::None);
    }

    void readsAnArrayThatIsTheWholeTree()
    {
        QCOMPARE(numbersAt(*openSave("bare"), "array"), numbersAt(*openSave("tree.safetensors"), "params.embedding"));
    }

    void readsWhatElseZarrAllows()
    {
        const SharedCheckpoint database = openSave("tensorstore");
        QCOMPARE(problemsIn(judge(*database)), "unsupported-tensor");
        QCOMPARE(numbersAt(*database, "columns"), numbersAt(*openSave("tree.safetensors"), "params.dense.kernel"));
        QCOMPARE(numbersAt(*database, "gaps"), (Numbers{0, 0, 1, 2, 0, 0, 0, 0, 3}));
        QCOMPARE(tensorAt(*database, "blosc").shape(), (Shape{2, 32}));
    }

    void aCutChunkedArrayKeepsItsNameAndShape()
    {
        const Bytes whole = readFile(fixture("jax/chunked.msgpack"));
        const SharedCheckpoint cut = readBytes(ByteSpan(whole).first(3000));
        QCOMPARE(problemCodes(cut->findings()), Names{"truncated"});
        QCOMPARE(tensorAt(*cut, "params/dense/kernel").shape(), (Shape{40, 32}));
        QCOMPARE(tensorAt(*cut, "params/dense/kernel").status, TensorStatus::Corrupt);
    }

    void anIndexOfShardsSpellsPathsWithSlashes()
    {
        const Scratch folder;
        folder.write("flax_model-00001-of-00001.msgpack", readFile(fixture("jax/tree.msgpack")));
        Names rows = tensorPaths(*openSave("tree.msgpack"));
        for (std::string& row : rows)
            row.insert(0, "\"").append("\":").append(R"("flax_model-00001-of-00001.msgpack")");
        folder.write("flax_model.msgpack.index.json", asBytes(R"({"weight_map": {)" + join(rows, ",") + "}}"));
        const SharedCheckpoint model = openCheckpoint(folder.folder());
        QCOMPARE(model->format().id, "flax-index");
        QCOMPARE(problemCodes(model->findings()), Names());
        QCOMPARE(countRight(*model), 5U);
    }

    void anAggregateAloneLacksItsArrays()
    {
        const SharedCheckpoint alone = readBytes(readFile(fixture("jax/orbax_0.4.4/5/default/checkpoint")));
        QCOMPARE(judge(*alone).verdict, Verdict::PointerOnly);
        QCOMPARE(countRight(*alone), 1U);
    }

    void namesWhatIsLost_data()
    {
        QTest::addColumn<QString>("save");
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("ifRemoved");
        QTest::addColumn<QString>("ifCut");
        QTest::addColumn<int>("survivors");
        const auto row = [](const char* save, const char* file, const char* ifRemoved, const char* ifCut,
                            int survivors) {
            QTest::addRow("%s/%s", save, file) << save << file << ifRemoved << ifCut << survivors;
        };
        row("uncompressed", "params.dense.kernel/1.0", "missing-shard", "truncated", 4);
        row("uncompressed", "params.dense.kernel/.zarray", "missing-shard", "truncated", 4);
        row("uncompressed", "_METADATA", "incomplete-save", "truncated", 5);
        row("ocdbt", "_strings.json", "incomplete-save", "truncated", 5);
        row("deep", "manifest.ocdbt", "missing-shard", "truncated", 5);
        row("zarr3", "manifest.ocdbt", "missing-shard", "truncated", 5);
    }

    void namesWhatIsLost()
    {
        QFETCH(const QString, save);
        QFETCH(const QString, file);
        QFETCH(const int, survivors);
        const FolderCopy copy(save.toStdString(), "jax");
        copy.cut(file.toStdString());
        QTEST(QString::fromStdString(problemsIn(judge(*copy.open()))), "ifCut");
        QCOMPARE(countRight(*copy.open()), static_cast<std::size_t>(survivors));
        copy.remove(file.toStdString());
        QTEST(QString::fromStdString(problemsIn(judge(*copy.open()))), "ifRemoved");
        QCOMPARE(countRight(*copy.open()), static_cast<std::size_t>(survivors));
    }

    void damageToAnyFileEndsInAVerdict_data() { addSaves(); }

    /// A cut must show unless every value is still right, since the merged tree does not use every file.
    void damageToAnyFileEndsInAVerdict()
    {
        const FolderCopy copy(QTest::currentDataTag(), "jax");
        QRandomGenerator random(1);
        for (const std::string& name : filesBelow(copy.folder())) {
            const Bytes whole = readFile(copy.path(name));
            copy.cut(name);
            QVERIFY2(judge(*copy.open()).verdict == Verdict::Corrupt || countRight(*copy.open()) == 5, name.c_str());
            for (int round = 0; round < 4; ++round) {
                Bytes flipped = whole;
                flipped[random.bounded(quint64{whole.size()})] ^= std::byte{1} << random.bounded(8);
                writeFile(copy.path(name), flipped);
                exercise(*copy.open());
            }
            writeFile(copy.path(name), whole);
        }
    }

    void aNameCannotLeadOutOfTheFolder()
    {
        const FolderCopy copy("uncompressed", "jax");
        std::filesystem::rename(copy.path("mask"), copy.beside("mask"));
        copy.replaceIn("_METADATA", R"("key": "mask")", R"("key": "../mask")");
        const SharedCheckpoint save = copy.open();
        QCOMPARE(problemCodes(save->findings()), Names{"malformed"});
        QVERIFY(contains(save->findings().front().message, "outside the folder"));
    }

    void anUnfinishedSaveShowsWhatItHas()
    {
        const FolderCopy copy("deep", "jax");
        for (const char* name : {"manifest.ocdbt", "d", "_METADATA", "commit_success.txt"})
            copy.remove(name);
        std::filesystem::rename(copy.folder(), copy.beside("3.orbax-checkpoint-tmp-0"));
        const SharedCheckpoint save = openCheckpoint(copy.beside("3.orbax-checkpoint-tmp-0"));
        QVERIFY(contains(judge(*save).headline, "has not finished"));
        QCOMPARE(countRight(*save), 5U);

        const FolderCopy files("uncompressed", "jax");
        for (const char* name : {"_METADATA", "_sharding", "_CHECKPOINT_METADATA"})
            files.remove(name);
        std::filesystem::rename(files.folder(), files.beside("a.orbax-checkpoint-tmp"));
        QCOMPARE(countRight(*openCheckpoint(files.beside("a.orbax-checkpoint-tmp"))), 5U);
    }

    void showsDevicesAndMeshes()
    {
        for (const auto& [recorded, shown] : {std::pair("cuda:1", "cuda:1"),
                                              {"gpu:0", "cuda:0"},
                                              {"cuda(id=2)", "cuda:2"},
                                              {"TPU_3(process=0,(1,1,0,0))", "tpu:3"}}) {
            const FolderCopy copy("deep", "jax");
            copy.replaceIn("_sharding", "cpu:0", recorded);
            QCOMPARE(deviceNames(*copy.open()), Names{shown});
            QCOMPARE(judge(*copy.open()).verdict, Verdict::DeviceTagged);
            QCOMPARE(judge(*exported(copy, "cpu.pt")).verdict, Verdict::Healthy);
        }
        QCOMPARE(valueTextAt(*openSave("ocdbt"), "_sharding/params.embedding"),
                 "P(None, 'model') over data 2 × model 2, on devices 0, 1, 2 and 3");
    }

    void convertsAndCompares()
    {
        const FolderCopy copy("zarr3", "jax");
        for (const char* name : {"out.safetensors", "out.pt", "folder"})
            QCOMPARE(countRight(*exported(copy, name)), 5U);
        const Comparison comparison = compareCheckpoints(copy.open(), openSave("chunked.msgpack"));
        QCOMPARE(std::ranges::count(comparison.tensors, Change::Identical, &TensorPair::change), 5);
    }

    void aStepIsItsItems()
    {
        const FolderCopy copy("run/10", "jax");
        QCOMPARE(valueTextAt(*copy.open(), "config/width"), "10");
        QCOMPARE(numbersAt(*copy.open(), "key/jax_random_key/checkpoint"), (Numbers{0, 3}));
        QVERIFY(contains(judge(*copy.open()).headline, "can resume from step 10"));
        copy.remove("config");
        QCOMPARE(problemCodes(copy.open()->findings()), Names{"incomplete-save"});
        QCOMPARE(judge(*copy.open()).weightsLoad, true);
        copy.remove("state");
        QCOMPARE(judge(*copy.open()).weightsLoad, false);
    }

    void aFolderOfStepsIsARun()
    {
        const FolderCopy run("run", "jax");
        std::filesystem::copy(fixture("jax/orbax_0.2.6/5"), run.path("5"), std::filesystem::copy_options::recursive);
        QCOMPARE(problemCodes(run.open()->findings()), Names{"folder-of-saves"});

        const std::string growing = "11.orbax-checkpoint-tmp/state.orbax-checkpoint-tmp/ocdbt.process_0/d/0";
        run.write(growing, "x");
        std::map<std::string, watch::Candidate> found;
        for (const watch::Candidate& candidate : watch::FolderPoller(run.folder()).poll({}).candidates)
            found[candidate.name] = candidate;
        QCOMPARE(found.size(), 4U);
        for (const char* step : {"5", "9", "10"})
            QCOMPARE(watch::openCandidate(found.at(step), {})->composition()->step, std::stoul(step));

        // A long save must not count as still, and so as abandoned.
        run.write(growing, "xx");
        QVERIFY(!watch::isUnchanged(found.at("11.orbax-checkpoint-tmp")));
    }

    void knowsOptaxStates()
    {
        const SharedCheckpoint file = openSave("optax.msgpack");
        const Roles roles(*file);
        for (const TensorId id : file->tensorIds()) {
            const std::string path = file->pathOf(id);
            QVERIFY2(roles.of(id) == (path == "params/dense/kernel" ? Role::Parameter : Role::Optimizer), path.c_str());
        }
    }

    void knowsAModelInsideItsOptimizer()
    {
        CheckpointBuilder builder("save");
        const auto add = [&](const Names& path) {
            NodeId parent = rootNode;
            for (const std::string& name : std::span(path).first(path.size() - 1)) {
                const std::optional<NodeId> known = builder.draft().childNamed(parent, name);
                parent = known ? *known : builder.addGroup(parent, Segment::key(name), GroupKind::Dictionary);
            }
            return addTensor(builder, parent, path.back(), DType::UInt8, {1}, Bytes(1));
        };
        const std::map<TensorId, Role> expected = {
            {add({"optimizer", "target", "dense", "kernel"}), Role::Parameter},
            {add({"optimizer", "state", "param_states", "dense", "kernel", "momentum"}), Role::Optimizer},
            {add({"actor_optimizer", "model", "dense", "kernel", "value"}), Role::Parameter},
            {add({"actor_optimizer", "opt_state", "0", "mu", "dense", "kernel", "value"}), Role::Optimizer},
            {add({"dropout", "rngs", "key", "value"}), Role::Other},
            {add({"cell", "inner_state"}), Role::Weight},
            {add({"cell", "kernel"}), Role::Parameter},
            {add({"batch_stats", "norm", "mean"}), Role::Weight}};
        const Roles roles(builder.draft());
        for (const auto& [id, role] : expected)
            QVERIFY2(roles.of(id) == role, builder.draft().pathOf(id).c_str());
    }

    /// As for a tensor whose last axis is divided over many devices.
    void manyChunksSideBySideAreNotDecodedAgainForEachRow()
    {
        constexpr int rows = 100;
        const QByteArray packed = qCompress(QByteArray(rows, 'x')).mid(4);
        const auto stored = std::make_shared<CountedReads>(textInMemory(packed.toStdString()));
        std::vector<SharedBytes> chunks(300);
        std::ranges::generate(chunks, [&] { return decompressed(Compression::Zlib, stored, rows); });
        for (std::uint64_t row = 0; row < rows; ++row) {
            for (const SharedBytes& chunk : chunks)
                chunk->read({row, 1});
        }
        QCOMPARE_LT(stored->count(), 3 * 300);
    }

    void theFuzzTargetReachesTheArrays()
    {
        const Scratch scratch;
        QVERIFY(QDir::setCurrent(QString::fromStdString(scratch.folder())));
        const std::string nodes = fixture("jax/ocdbt/d");
        QVERIFY(fuzzOrbaxFolder(readFile(joinPath(nodes, filesBelow(nodes).front()))));
        QCOMPARE(numbersAt(*openCheckpoint("fuzz-folder"), "step"), Numbers{7});
    }
};

QTEST_APPLESS_MAIN(TestJax)
#include "tst_jax.moc"

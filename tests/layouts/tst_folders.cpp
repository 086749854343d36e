#include "model/core/text.h"
#include "tests/layouts/folder_copy.h"
#include "tests/support/platform.h"

#include <QRandomGenerator>
#include <QTest>

#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

using Harm = std::function<void(const FolderCopy&)>;

namespace {

namespace fs = std::filesystem;

constexpr auto everyFolder =
    std::to_array({"adapter", "dcp", "dcp_safetensors", "dcp_zstd", "pipeline", "ranks_hybrid", "ranks_sharded",
                   "ranks_tp", "run/checkpoint-4", "sentence", "sharded", "zero2", "zero3"});

std::string zeroFile(int rank, std::string_view kind, int step = 3)
{
    return "global_step" + std::to_string(step) + (kind == "optim" ? "/bf16_" : "/") + "zero_pp_rank_" +
           std::to_string(rank) + "_mp_rank_00_" + std::string(kind) + "_states.pt";
}

Harm removing(std::string name)
{
    return [name = std::move(name)](const FolderCopy& copy) { copy.remove(name); };
}

Harm cutting(std::string name)
{
    return [name = std::move(name)](const FolderCopy& copy) { copy.cut(name); };
}

Harm taking(std::string from, std::string name)
{
    return [from = std::move(from), name = std::move(name)](const FolderCopy& copy) { copy.take(from, name); };
}

Harm replacing(std::string name, std::string from, std::string to)
{
    return [name = std::move(name), from = std::move(from), to = std::move(to)](const FolderCopy& copy) {
        copy.replaceIn(name, from, to);
    };
}

void row(const char* title, const char* folder, const Harm& harm, const char* problems, bool weightsLoad,
         const char* words)
{
    QTest::newRow(title) << QByteArray(folder) << harm << QByteArray(problems) << weightsLoad << QByteArray(words);
}

void addSplitRows()
{
    row("DCP, rank missing", "dcp", removing("__1_0.distcp"), "missing-shard", false, "__1_0.distcp is missing");
    row("DCP, rank cut", "dcp", cutting("__0_0.distcp"), "truncated", true, "__0_0.distcp: The file was cut");
    row("DCP, no metadata", "dcp", removing(".metadata"), "incomplete-save", false, "hidden file");
    row("DCP, metadata cut", "dcp", cutting(".metadata"), "truncated", false, ".metadata: ");
    row("DCP, a rank left over", "dcp_zstd", taking("dcp/__2_0.distcp", "__2_0.distcp"), "unlisted-shard", true,
        "__2_0.distcp");
    row("DCP, a name that leads out", "dcp", replacing(".metadata", "__1_0.distcp", "../_0.distcp"),
        "malformed unlisted-shard", false, "outside the folder");
    row("pieces, rank missing", "dcp_safetensors", removing("shard-00002-model-00001-of-00001.safetensors"),
        "missing-shard", false, "shard-00002-*");
    row("ranks, one missing", "ranks_tp", removing("model_world_size_4_rank_3.pt"), "missing-shard", false,
        "model_world_size_4_rank_3.pt is missing");
    row("ranks, optimizer cut", "ranks_tp", cutting("optim_world_size_4_rank_1.pt"), "truncated", true,
        "cannot resume");
    row("ranks, another mesh", "ranks_tp",
        taking("ranks_hybrid/model_world_size_4_rank_1.pt", "model_world_size_4_rank_1.pt"),
        "malformed replicas-differ", false, "The pieces");
    row("ZeRO-3, partition missing", "zero3", removing(zeroFile(1, "optim")), "missing-shard", false,
        "from a save of 2 ranks");
    row("ZeRO-3, first model file missing", "zero3", removing(zeroFile(0, "model")), "missing-shard", false, "rank_0");
    row("ZeRO-2, partition cut", "zero2", cutting(zeroFile(1, "optim")), "rounded-weights truncated", true,
        "cannot resume");
    row("ZeRO-2, an older partition", "zero2", taking("zero2_earlier/" + zeroFile(1, "optim", 2), zeroFile(1, "optim")),
        "mixed-saves", true, "mixture");
    row("ZeRO-2, an older model file", "zero2",
        taking("zero2_earlier/global_step2/mp_rank_00_model_states.pt", "global_step3/mp_rank_00_model_states.pt"),
        "mixed-saves", true, "mixture");
    row("ZeRO, tensor parallelism", "zero2",
        taking("zero2/global_step3/mp_rank_00_model_states.pt", "global_step3/mp_rank_01_model_states.pt"),
        "not-joined", true, "tensor parallelism");
    row("ZeRO, latest leads nowhere", "zero2", replacing("latest", "3", "4"), "incomplete-save", false, "global_step4");
}

void addHuggingFaceRows()
{
    const char* save = "run/checkpoint-4";
    const std::string index = "model.safetensors.index.json";
    row("Trainer, optimizer cut", save, cutting("optimizer.pt"), "truncated", true, "cannot resume");
    row("Trainer, optimizer missing", save, removing("optimizer.pt"), "incomplete-save", true, "lacks optimizer.pt");
    row("Trainer, state missing", save, removing("trainer_state.json"), "incomplete-save", true,
        "lacks trainer_state.json");
    row("Trainer, state cut", save, cutting("trainer_state.json"), "truncated", true, "trainer_state.json: ");
    row("Trainer, weights missing", save, removing("model.safetensors"), "incomplete-save", false, "no weights");
    row("Trainer, an older optimizer", save, taking("run/checkpoint-2/optimizer.pt", "optimizer.pt"), "mixed-saves",
        true, "the optimizer from step 2");
    row("Trainer, NaN in the log", save, replacing("trainer_state.json", "null", "NaN"), "", true,
        "resume from step 4");
    row("config with a byte-order mark", save, replacing("config.json", "{", "\xEF\xBB\xBF{"), "", true, "healthy");
    row("config with more layers", "sharded", replacing("config.json", R"(layers": 2)", R"(layers": 4)"),
        "config-mismatch", false, "Layers 2 and 3 are missing");
    row("config cut", "sharded", cutting("config.json"), "truncated", false, "config.json: ");
    row("index lost", "sharded", removing(index), "incomplete-save", false, "All the shards are here");
    row("index stale", "sharded", replacing(index, "00001-of", "00002-of"), "stale-index", true, "and they are in");
    row("one file before the index", "sharded", taking("run/checkpoint-2/model.safetensors", "model.safetensors"),
        "shadowed-weights", true, "model.safetensors is the one that loads");
    row("a variant", "sharded", taking("run/checkpoint-2/model.safetensors", "model.fp16.safetensors"), "", true,
        "also holds model.fp16.safetensors");
    row("names in two shards", "sharded",
        taking("run/checkpoint-2/model.safetensors", "model-00003-of-00003.safetensors"),
        "duplicate-name shadowed-weights", true, "different values in");
    row("adapter of another rank", "adapter", replacing("adapter_config.json", R"("r": 2)", R"("r": 8)"),
        "config-mismatch", false, "has r 8");
    row("adapter with no config", "adapter", removing("adapter_config.json"), "will-not-load", false, "PEFT needs it");
    row("pipeline, component missing", "pipeline", removing("scheduler"), "incomplete-save", false, "lists scheduler");
    row("pipeline, a name that leads out", "pipeline",
        replacing("model_index.json", R"("unet")", R"("../pipeline/unet")"), "incomplete-save", false, "is missing");
    row("sentence, layer missing", "sentence", removing("1_Dense/model.safetensors"), "incomplete-save", false,
        "1_Dense");
}

std::vector<std::string> filesBelow(const std::string& folder)
{
    std::vector<std::string> paths;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file())
            paths.push_back(entry.path().generic_string());
    }
    std::ranges::sort(paths);
    return paths;
}

} // namespace

class TestFolders : public QObject {
    Q_OBJECT

private slots:
    void soundFoldersAreHealthy()
    {
        for (const std::string name : everyFolder) {
            const SharedCheckpoint folder = openFixture("folders/" + name);
            const Diagnosis diagnosis = judge(*folder);
            QVERIFY2(problemsIn(diagnosis).empty() && diagnosis.weightsLoad == true, diagnosis.headline.c_str());
            QCOMPARE(diagnosis.canResume, folder->composition()->hasOptimizer);
            QCOMPARE(folder->composition()->step.has_value(), folder->composition()->hasOptimizer);
        }
    }

    void piecesJoinToTheFrameworksTensors()
    {
        for (const std::string name :
             {"dcp", "dcp_zstd", "dcp_safetensors", "ranks_tp", "ranks_hybrid", "ranks_sharded", "zero2", "zero3"}) {
            const SharedCheckpoint folder = openFixture("folders/" + name);
            const SharedCheckpoint whole = openFixture("folders/" + name + ".safetensors");
            const std::string prefix = folder->weightsNode() == rootNode ? "" : "model/";
            for (const std::string& key : tensorPaths(*whole)) {
                QCOMPARE(tensorAt(*folder, prefix + key).shape(), tensorAt(*whole, key).shape());
                QCOMPARE(numbersAt(*folder, prefix + key), numbersAt(*whole, key));
            }
        }
    }

    void keepsTiesAndSaysWhichRankHoldsWhat()
    {
        const SharedCheckpoint zero = openFixture("folders/zero3");
        QCOMPARE(tensorIdAt(*zero, "model/head.weight"), tensorIdAt(*zero, "model/embed.weight"));

        const SharedCheckpoint ranks = openFixture("folders/ranks_tp");
        std::map<std::uint32_t, Shape> offsets;
        for (const RankPiece& piece : tensorAt(*ranks, "model/up.weight").pieces)
            offsets[piece.rank] = piece.offset;
        QCOMPARE(offsets, (decltype(offsets){{0, {0, 0}}, {2, {4, 0}}, {1, {7, 0}}, {3, {11, 0}}}));
    }

    void namesWhatIsWrong_data()
    {
        QTest::addColumn<QByteArray>("folder");
        QTest::addColumn<Harm>("harm");
        QTest::addColumn<QByteArray>("problems");
        QTest::addColumn<bool>("weightsLoad");
        QTest::addColumn<QByteArray>("words");
        addSplitRows();
        addHuggingFaceRows();
    }

    void namesWhatIsWrong()
    {
        QFETCH(const QByteArray, folder);
        QFETCH(const Harm, harm);
        QFETCH(const QByteArray, problems);
        QFETCH(const bool, weightsLoad);
        QFETCH(const QByteArray, words);
        const FolderCopy copy(folder.toStdString());
        harm(copy);
        const Diagnosis diagnosis = judge(*copy.open());
        std::string said = diagnosis.headline;
        for (const Finding& finding : diagnosis.findings)
            said += finding.code == FindingCode::PickleImports ? "" : " " + finding.message + " " + finding.remedy;
        QVERIFY2(problemsIn(diagnosis) == problems.toStdString(), (problemsIn(diagnosis) + ": " + said).c_str());
        QVERIFY2(diagnosis.weightsLoad == weightsLoad && contains(said, words.toStdString()), said.c_str());
    }

    void aFileThatCannotStandAloneOpensItsFolder()
    {
        for (const std::string& name :
             Names{"dcp/.metadata", "dcp/__1_0.distcp", "ranks_tp/optim_world_size_4_rank_2.pt",
                   "ranks_sharded/rank1.pt", "zero3/" + zeroFile(1, "model"), "zero3/latest",
                   "run/checkpoint-2/config.json", "pipeline/model_index.json"})
            QVERIFY2(openFixture("folders/" + name)->files().size() > 1, name.c_str());
        for (const std::string name : {"run/checkpoint-2/optimizer.pt", "run/checkpoint-2/model.safetensors"})
            QVERIFY2(!openFixture("folders/" + name)->composition(), name.c_str());
    }

    void aFileWithoutItsSiblingsSaysSo()
    {
        for (const std::string name :
             {"ranks_tp/model_world_size_4_rank_0.pt", "dcp/__0_0.distcp", "ranks_sharded/rank1.pt"}) {
            const Scratch scratch;
            QCOMPARE(judge(*openCheckpoint(scratch.copyFixture("folders/" + name))).findings.front().code,
                     FindingCode::Partial);
        }
        const Diagnosis shard = judge(*openFixture("folders/sharded/model-00001-of-00003.safetensors"));
        QCOMPARE(shard.verdict, Verdict::Healthy);
        QVERIFY(contains(shard.headline, "one of 3 shards"));
    }

    void numberedFilesAreNotAlwaysRanks()
    {
        const Scratch scratch;
        for (const std::string name : {"lora_rank_0.pt", "lora_rank_1.pt", "lora_rank_2.pt"})
            scratch.write(name, readFile(fixture("python/base.pt")));
        QVERIFY(!openCheckpoint(scratch.path("lora_rank_1.pt"))->composition());
        QCOMPARE(problemCodes(openCheckpoint(scratch.folder())->findings()), Names{"folder-of-saves"});
    }

    void followsTheCacheToItsBlobs()
    {
        if (isWindows)
            QSKIP(linksNeedPrivilege);
        const Scratch scratch;
        const fs::path repository = scratch.path("models--someone--tiny");
        for (const char* folder : {"blobs", "refs", "snapshots/abc", "snapshots/old"})
            fs::create_directories(repository / folder);
        writeFile((repository / "refs/main").string(), asBytes("abc"));
        for (const std::string& path : filesBelow(fixture("folders/sharded"))) {
            const std::string blob = std::to_string(std::hash<std::string>()(path));
            fs::copy(path, repository / "blobs" / blob);
            fs::create_symlink("../../blobs/" + blob, repository / "snapshots/abc" / fileNameOf(path));
        }
        const Names expected = tensorPaths(*openFixture("folders/sharded"));
        QCOMPARE(tensorPaths(*openCheckpoint(repository.string())), expected);
        QCOMPARE(tensorPaths(*openCheckpoint((repository / "snapshots/abc").string())), expected);
    }

    void saysWhatAFolderHoldsInstead()
    {
        const Diagnosis run = judge(*openFixture("folders/run"));
        QCOMPARE(run.headline, "This folder is not one checkpoint. It holds 2 saves: checkpoint-2/ and checkpoint-4/.");
        QCOMPARE(run.remedies, std::vector<Remedy>{{Remedy::Action::WatchRun}});
        QCOMPARE(judge(*openFixture("folders/pipeline/scheduler")).headline,
                 "There is no checkpoint in this folder. It holds scheduler_config.json.");
    }

    void noticesARenamedFolder()
    {
        const FolderCopy copy("dcp");
        const SharedCheckpoint folder = copy.open();
        fs::rename(copy.folder(), copy.beside("moved"));
        QVERIFY(contains(judge(*folder).find(FindingCode::ChangedOnDisk)->message, "renamed or deleted"));
    }

    /// A cut file must never pass, and no damage may do worse than give a verdict.
    void damageToAnyFileEndsInAVerdict()
    {
        QRandomGenerator random(qEnvironmentVariableIntValue("CKPT_DAMAGE_SEED"));
        const int rounds = std::max(qEnvironmentVariableIntValue("CKPT_DAMAGE_ROUNDS"), 3);
        for (const std::string name : everyFolder) {
            const FolderCopy copy(name);
            const SharedCheckpoint sound = copy.open();
            for (const FileInfo& file : sound->files()) {
                const Bytes bytes = readFile(file.path);
                writeFile(file.path, ByteSpan(bytes).first(random.bounded(quint64{bytes.size() - 2})));
                QVERIFY2(judge(*copy.open()).verdict >= Verdict::Corrupt, file.path.c_str());
                for (int round = 0; round < rounds; ++round) {
                    Bytes flipped = bytes;
                    flipped[random.bounded(quint64{bytes.size()})] ^= std::byte{1} << random.bounded(8);
                    writeFile(file.path, flipped);
                    QVERIFY(!judge(*copy.open()).headline.empty());
                }
                writeFile(file.path, bytes);
            }
        }
    }
};

QTEST_APPLESS_MAIN(TestFolders)
#include "tst_folders.moc"

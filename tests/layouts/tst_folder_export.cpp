#include "model/core/target_name.h"
#include "model/core/text.h"
#include "model/export/export.h"
#include "tests/layouts/folder_copy.h"

#include <QTest>

#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

namespace {

namespace fs = std::filesystem;

std::set<std::string> namesBelow(const std::string& folder)
{
    std::set<std::string> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
        names.insert(entry.path().lexically_relative(folder).generic_string());
    return names;
}

std::set<std::string> keysOf(const Checkpoint& checkpoint)
{
    const Names paths = tensorPaths(checkpoint);
    return {paths.begin(), paths.end()};
}

} // namespace

class TestFolderExport : public QObject {
    Q_OBJECT

private slots:
    void aFlatFileGetsTheWeightsAndNamesTheRest()
    {
        const FolderCopy save("run/checkpoint-4");
        QCOMPARE(keysOf(*exported(save, "flat.safetensors")), keysOf(*openCheckpoint(save.path("model.safetensors"))));
        const Export plan(save.open(), {.target = save.beside("other.npz")});
        QVERIFY(contains(join(plan.preview().notes, " "), "also keeps optimizer, rng_state, scheduler"));
    }

    void aNestedFileGetsTheOptimizerToo()
    {
        const FolderCopy zero("zero3");
        const SharedCheckpoint joined = exported(zero, "joined.pt");
        QCOMPARE(keysOf(*joined), keysOf(*zero.open()));
        QCOMPARE(problemsIn(judge(*joined)), "");
        QCOMPARE(tensorIdAt(*joined, "model/head.weight"), tensorIdAt(*joined, "model/embed.weight"));
    }

    void aFolderStaysAFolderWithItsOtherFiles()
    {
        for (const std::string name : {"run/checkpoint-4", "pipeline", "sentence", "sharded", "adapter"}) {
            const FolderCopy source(name);
            source.write("tokenizer/vocab.txt", "a b c");
            const std::set<std::string> expected = namesBelow(source.folder());
            source.write(".git/config", "secret");
            source.take("dcp.safetensors", "older/weights.safetensors");
            QCOMPARE(problemsIn(judge(*exported(source, "copy"))), "");
            exported(source, "copy", {.replaceTarget = true});
            QCOMPARE(namesBelow(source.beside("copy")), expected);
        }
    }

    void replacesNoFolderThatHoldsMore()
    {
        const FolderCopy source("pipeline");
        exported(source, "copy");
        writeFile(source.beside("copy/unet/notes.txt"), asBytes("precious"));
        QVERIFY(contains(refusalOf(source, "copy", {.replaceTarget = true}), "holds unet/notes.txt"));
        QVERIFY(contains(refusalOf(source, "pipeline", {.replaceTarget = true}), "folder of the source"));
    }

    void ranksBecomeAModelFolder()
    {
        const FolderCopy ranks("ranks_tp");
        ranks.write("huggingface/config.json", "{}");
        ranks.write("huggingface/tokenizer.json", "{}");
        QCOMPARE(keysOf(*exported(ranks, "model")), keysOf(*openFixture("folders/ranks_tp.safetensors")));
        QCOMPARE(namesBelow(ranks.beside("model")),
                 (std::set<std::string>{"config.json", "model.safetensors", "tokenizer.json"}));
    }

    void rebuildsACutIndex()
    {
        const FolderCopy source("sharded");
        source.cut("model.safetensors.index.json");
        const SharedCheckpoint mended = exported(source, "mended");
        QCOMPARE(problemsIn(judge(*mended)), "");
        QCOMPARE(keysOf(*mended), keysOf(*openFixture("folders/sharded")));
    }

    void refusesAJoinThatWouldBeWrong()
    {
        const FolderCopy parallel("zero2");
        parallel.take("zero2/global_step3/mp_rank_00_model_states.pt", "global_step3/mp_rank_01_model_states.pt");
        QVERIFY(contains(refusalOf(parallel, "out.pt"), "cannot be joined. It was saved with tensor parallelism"));

        const FolderCopy mixed("zero2");
        mixed.take("zero2_earlier/global_step2/mp_rank_00_model_states.pt", "global_step3/mp_rank_00_model_states.pt");
        QVERIFY(contains(refusalOf(mixed, "out.safetensors"), "mixture"));

        const FolderCopy lacking("dcp");
        lacking.remove("__1_0.distcp");
        QVERIFY(contains(refusalOf(lacking, "out.safetensors"), "are not in this checkpoint"));
        QCOMPARE(namesBelow(lacking.beside("")).count("out.safetensors"), 0U);
    }

    void aDonorFillsWhatARankTook()
    {
        const FolderCopy lacking("dcp");
        lacking.remove("__1_0.distcp");
        const SharedCheckpoint filled =
            exported(lacking, "out.safetensors", {.donor = fixture("folders/dcp.safetensors")});
        QCOMPARE(numbersAt(*filled, "embed.weight"), numbersAt(*openFixture("folders/dcp"), "model/embed.weight"));

        const FolderCopy cut("run/checkpoint-4");
        cut.cut("model.safetensors");
        QCOMPARE(problemsIn(judge(*exported(cut, "mended", {.donor = fixture("folders/run/checkpoint-2")}))), "");
    }

    void suggestsATargetThatKeepsWhatThereIs()
    {
        const auto nameFor = [](const std::string& name) {
            return fileNameOf(suggestedTarget(*openFixture("folders/" + name)));
        };
        QCOMPARE(nameFor("zero3/latest"), "zero3.cpu.pt");
        QCOMPARE(nameFor("ranks_sharded"), "ranks_sharded.cpu.safetensors");
        QCOMPARE(nameFor("run/checkpoint-4/"), "checkpoint-4.cpu");
    }
};

QTEST_APPLESS_MAIN(TestFolderExport)
#include "tst_folder_export.moc"

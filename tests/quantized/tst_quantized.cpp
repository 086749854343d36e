#include "model/analysis/compare/compare.h"
#include "model/core/target_name.h"
#include "model/core/text.h"
#include "tests/layouts/folder_copy.h"

#include <QTest>

#include <filesystem>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr std::string_view downProjection = "model.layers.0.mlp.down_proj.weight";

struct Quantized : FolderCopy {
    explicit Quantized(std::string_view name) : FolderCopy(name, "quantized") {}
};

std::string messagesOf(const Diagnosis& diagnosis)
{
    std::string text;
    for (const Finding& finding : diagnosis.findings)
        text += finding.message + "\n";
    return text;
}

void addSchemes()
{
    QTest::addColumn<QString>("encoding");
    for (const auto& [name, encoding] : std::map<std::string, const char*>{{"awq_int4", "awq-int4"},
                                                                           {"bnb_fp4_in_bfloat16", "fp4"},
                                                                           {"bnb_int8", "llm-int8"},
                                                                           {"bnb_nf4_double", "nf4"},
                                                                           {"ct_int4", "packed-int4"},
                                                                           {"ct_int4_asymmetric", "packed-int4"},
                                                                           {"ct_int8_channel", "scaled-int8"},
                                                                           {"ct_mxfp4", "mxfp4"},
                                                                           {"ct_nvfp4", "nvfp4"},
                                                                           {"fp8_block", "scaled-fp8"},
                                                                           {"fp8_block_ue8m0", "scaled-fp8"},
                                                                           {"gptq_int3", "gptq-int3"},
                                                                           {"gptq_int4_act_order", "gptq-int4"},
                                                                           {"gptq_int8", "gptq-int8"}})
        QTest::newRow(name.c_str()) << QString(encoding);
}

} // namespace

/// tst_cli holds the figures of these fixtures against their writers', and tests/interop their order and their exports.
class TestQuantized : public QObject {
    Q_OBJECT

private slots:
    void oneRowStandsForTheWeight()
    {
        const SharedCheckpoint model = openFixture("quantized/gptq_int4_act_order");
        const Tensor& weight = tensorAt(*model, downProjection);
        QCOMPARE(weight.shape(), (Shape{64, 128}));
        QCOMPARE(bitsPerWeight(weight), 4 + 16.0 / 32 + 4.0 / 32 + 32.0 / 64);
        Names arrays;
        for (const NodeId id : model->children(weight.mainName))
            arrays.push_back(model->node(id).name.text);
        QCOMPARE(arrays, (Names{"qweight", "scales", "qzeros", "g_idx"}));
        QCOMPARE(totalsOf(*model).elements, totalsOf(*openFixture("quantized/llama_base")).elements);
    }

    void isAsFarFromItsOriginalAsItsEncodingExplains_data() { addSchemes(); }
    void isAsFarFromItsOriginalAsItsEncodingExplains()
    {
        QFETCH(const QString, encoding);
        const Comparison comparison = compareCheckpoints(
            openFixture("quantized/llama_base"), openFixture(std::string("quantized/") + QTest::currentDataTag()));
        QCOMPARE(comparison.tensors.size(), 12U);
        for (const TensorPair& pair : comparison.tensors) {
            QCOMPARE(pair.cost.has_value(), contains(pair.name, "_proj"));
            if (!pair.cost)
                continue;
            QCOMPARE(comparison.b.tensorAt(*pair.b).dtypeName(), encoding.toStdString());
            QCOMPARE(pair.cost->error, pair.difference->relativeL2());
            QVERIFY2(pair.cost->error < 0.35 && !pair.cost->isExcessive(), pair.name.c_str());
        }
    }

    void anyPartOfAWeightEqualsThatOfTheWhole_data() { addSchemes(); }
    void anyPartOfAWeightEqualsThatOfTheWhole()
    {
        const SharedCheckpoint model = openFixture(std::string("quantized/") + QTest::currentDataTag());
        const TensorReader weight(*model, tensorIdAt(*model, downProjection));
        const TensorReader stored = weight.permuted(weight.memoryOrder());
        const Numbers whole = numbersOf(stored);
        for (const auto& [first, count] : {std::pair{1, 1}, {31, 3}, {61, 70}, {1001, 4097}, {8191, 1}}) {
            Numbers part(count);
            stored.readNumbers(first, part);
            QVERIFY(std::ranges::equal(part, std::span(whole).subspan(first, count)));
        }
    }

    void staysPackedInItsOwnFormat_data() { addSchemes(); }
    void staysPackedInItsOwnFormat()
    {
        const Quantized model(QTest::currentDataTag());
        const SharedCheckpoint stored = openAsStored(model.path("model.safetensors"));
        QCOMPARE(judge(*exported(model, "copy")).verdict, Verdict::Healthy);
        QCOMPARE(judge(*exported(model, "rebuilt", {.dropLost = true})).verdict, Verdict::Healthy);
        exported(model, "one.safetensors");
        for (const char* name : {"copy/model.safetensors", "rebuilt/model.safetensors", "one.safetensors"})
            QVERIFY2(compareCheckpoints(stored, openAsStored(model.beside(name))).isIdentical(), name);

        const SharedCheckpoint converted = exported(model, "plain.pt");
        QCOMPARE(tensorAt(*converted, downProjection).dtypeName(), "float32");
        QVERIFY(compareCheckpoints(model.open(), converted).isIdentical());
    }

    void anUnknownSchemeGivesNoFigures_data()
    {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        QTest::addColumn<QString>("reason");
        QTest::newRow("gptq_int8") << "{" << "" << "no config.json";
        QTest::newRow("gptq_int3") << R"("gptq")" << R"("future")" << "future";
        QTest::newRow("fp8_block") << "weight_block_size" << "other" << "size of its blocks";
        QTest::newRow("awq_int4") << "gemm" << "gemv" << "only GEMM";
        QTest::newRow("ct_int4") << R"("group_size": 32)" << R"("group_size": 16)" << "fit no group";
    }

    void anUnknownSchemeGivesNoFigures()
    {
        QFETCH(const QString, from);
        QFETCH(const QString, to);
        QFETCH(const QString, reason);
        const Quantized model(QTest::currentDataTag());
        model.replaceIn("config.json", from.toStdString(), to.toStdString());
        if (to.isEmpty())
            model.remove("config.json");
        const Diagnosis diagnosis = judge(*model.open());
        QCOMPARE(diagnosis.verdict, Verdict::Unchecked);
        QVERIFY2(contains(diagnosis.headline, reason.toStdString()), diagnosis.headline.c_str());
        QCOMPARE(tensorAt(*model.open(), downProjection).status, TensorStatus::Unsupported);
        QCOMPARE(refusalOf(model, "same.safetensors"), "");
        QVERIFY(contains(refusalOf(model, "plain.pt"), "cannot be decoded"));
    }

    void aMissingArrayIsDamage_data()
    {
        QTest::addColumn<QString>("array");
        for (const auto& [name, array] : std::map<std::string, const char*>{{"awq_int4", "qzeros"},
                                                                            {"bnb_int8", "SCB"},
                                                                            {"bnb_nf4_double", "weight.nested_absmax"},
                                                                            {"bnb_fp4_in_bfloat16", "weight.absmax"},
                                                                            {"ct_int4", "weight_packed"},
                                                                            {"ct_int4_asymmetric", "weight_zero_point"},
                                                                            {"ct_int8_channel", "weight_scale"},
                                                                            {"ct_nvfp4", "weight_global_scale"},
                                                                            {"fp8_block", "weight_scale_inv"},
                                                                            {"gptq_int4_act_order", "g_idx"},
                                                                            {"gptq_int8", "qweight"}})
            QTest::newRow(name.c_str()) << QString(array);
    }

    void aMissingArrayIsDamage()
    {
        QFETCH(const QString, array);
        const Quantized model(QTest::currentDataTag());
        const std::string key = "down_proj." + array.toStdString() + '"';
        model.replaceIn("model.safetensors", key, std::string(key.size() - 1, 'x') + '"');
        const Diagnosis diagnosis = judge(*model.open());
        QCOMPARE(diagnosis.verdict, Verdict::Corrupt);
        QVERIFY2(contains(diagnosis.headline, "has no " + array.toStdString()), diagnosis.headline.c_str());
        QVERIFY(contains(refusalOf(model, "copy"), downProjection));

        // The donor gives all of the weight, since codes mean nothing with another's scales.
        const std::string whole = fixture(std::string("quantized/") + QTest::currentDataTag());
        QCOMPARE(numbersAt(*exported(model, "mended", {.donor = whole}), downProjection),
                 numbersAt(*openCheckpoint(whole), downProjection));
    }

    void theConfigIsHeldAgainstTheDecodedWeights()
    {
        const Quantized narrow("ct_int4");
        narrow.replaceIn("config.json", R"("intermediate_size": 128)", R"("intermediate_size": 96)");
        QVERIFY(contains(judge(*narrow.open()).headline, "config.json has intermediate_size 96"));
        const Quantized silent("ct_int8_channel");
        silent.replaceIn("config.json", "quantization_config", "other");
        QVERIFY(contains(judge(*silent.open()).headline, "config.json says nothing of quantization"));
    }

    void onlyTheConfigTellsTheVersionsOfGptqApart()
    {
        const Quantized model("gptq_int8");
        const double before = numbersAt(*model.open(), downProjection).front();
        const double scale = numbersAt(*model.open(), std::string(downProjection) + "/scales").front();
        model.replaceIn("config.json", R"("bits")", R"("checkpoint_format": "gptq_v2", "bits")");
        QCOMPARE(numbersAt(*model.open(), downProjection).front(), before + scale);
    }

    void aScaleThatIsNotFiniteNamesItsBlock()
    {
        QVERIFY(contains(messagesOf(judge(*openFixture("quantized/fp8_nan_scale"))),
                         "weight_scale_inv[1, 0] is not finite, and with it the block that starts at [32, 0]."));
        QVERIFY(contains(messagesOf(judge(*openFixture("quantized/gguf_nan_scale.gguf"))),
                         "The scale of block 1, which starts at [1, 0],"));
    }

    void ggufShowsEveryKindOfValue()
    {
        const SharedCheckpoint file = openFixture("quantized/gguf_metadata.gguf");
        QCOMPARE(valueTextAt(*file, "__metadata__/general.name"), "tiny ✓");
        QCOMPARE(valueTextAt(*file, "__metadata__/test.uint64"), "9223372036854775809");
        QCOMPARE(valueTextAt(*file, "__metadata__/test.int8"), "-100");
        QCOMPARE(valueTextAt(*file, "__metadata__/test.float64"), "0.1");
        QCOMPARE(valueTextAt(*file, "__metadata__/test.nested"), "[[1, 2], [3]]");
    }

    void ggufPartsAreOneCheckpoint()
    {
        const Quantized parts("gguf_split");
        QCOMPARE(tensorPaths(*openCheckpoint(parts.path("model-00003-of-00003.gguf"))).size(), 6U);
        QCOMPARE(suggestedTarget(*parts.open()), parts.beside("model.cpu.gguf"));
        const SharedCheckpoint joined = exported(parts, "joined.gguf");
        QCOMPARE(problemsIn(judge(*joined)), "");
        QVERIFY(compareCheckpoints(parts.open(), joined).isIdentical());
        QCOMPARE(exported(parts, "copy")->files().size(), 3U);

        std::filesystem::copy(parts.path("model-00002-of-00003.gguf"), parts.beside("renamed.gguf"));
        QVERIFY(judge(*openCheckpoint(parts.beside("renamed.gguf"))).find(FindingCode::OneOfSeveral));
        parts.remove("model-00003-of-00003.gguf");
        std::filesystem::copy(parts.beside("renamed.gguf"), parts.path("model-00003-of-00003.gguf"));
        QVERIFY(
            contains(judge(*parts.open()).headline, "model-00003-of-00003.gguf is not the part that its name says"));
        parts.remove("model-00003-of-00003.gguf");
        QVERIFY(contains(judge(*parts.open()).headline, "is missing. All the parts have 6 tensors."));
        QVERIFY(contains(refusalOf(parts, "filled.gguf", {.donor = joined->path()}), "cannot give"));
        parts.remove("model-00001-of-00003.gguf");
        QVERIFY(contains(refusalOf(parts, "headless.gguf", {.dropLost = true}), "without the first"));
    }

    void aCutGgufIsFilledWithTheDonorsBlocks()
    {
        const Quantized cut("damaged_gguf_cut_data.gguf");
        const std::string whole = fixture("quantized/gguf_metadata.gguf");
        QVERIFY(readFile(exported(cut, "mended.gguf", {.donor = whole})->path()) == readFile(whole));
        QVERIFY(!Export(cut.open(), {.target = cut.beside("rest.gguf"), .dropLost = true}).preview().warnings.empty());
        const SharedCheckpoint rest = exported(cut, "rest.gguf", {.dropLost = true});
        QCOMPARE(tensorPaths(*rest).size(), 4U);
        QCOMPARE(valueTextAt(*rest, "__metadata__/general.name"), "tiny ✓");
    }

    void nothingElseBecomesGguf()
    {
        QVERIFY(contains(refusalOf(Quantized("llama_base"), "model.gguf"), "cannot be written in that format"));
    }
};

QTEST_APPLESS_MAIN(TestQuantized)
#include "tst_quantized.moc"

#include "model/analysis/compare/compare.h"
#include "model/analysis/compare/wording.h"
#include "model/core/text.h"
#include "model/io/error.h"
#include "model/reports/common/text_layout.h"
#include "model/reports/comparison/comparison_report.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

TensorId addFloats(CheckpointBuilder& builder, std::string name, const std::vector<float>& numbers = {1},
                   NodeId parent = rootNode)
{
    return addTensor(builder, parent, std::move(name), DType::Float32, {numbers.size()}, bytesOf(numbers));
}

SharedCheckpoint built(const std::function<void(CheckpointBuilder&)>& fill)
{
    CheckpointBuilder builder("test");
    fill(builder);
    return std::move(builder).finish();
}

/// One small tensor for each word.
SharedCheckpoint withNames(const QString& names)
{
    return built([&](CheckpointBuilder& builder) {
        for (const QString& name : names.split(u' '))
            addFloats(builder, name.toStdString());
    });
}

Comparison compare(const SharedCheckpoint& a, const SharedCheckpoint& b, const PairingOptions& pairing = {})
{
    return compareCheckpoints(a, b, {.pairing = pairing});
}

/// "-" marks a name that only A has, and "+" one that only B has.
QString rowsOf(const Comparison& comparison)
{
    QStringList rows;
    for (const TensorPair& pair : comparison.tensors)
        rows.append(QString::fromStdString(std::string(pair.a ? "" : "+") + (pair.b ? "" : "-") + pair.name));
    return rows.join(u' ');
}

const TensorPair& pairNamed(const Comparison& comparison, std::string_view name)
{
    const auto found = std::ranges::find(comparison.tensors, name, &TensorPair::name);
    if (found == comparison.tensors.end())
        throw std::runtime_error("There is no pair " + std::string(name));
    return *found;
}

Names namesOf(const Comparison& comparison, Change change)
{
    Names names;
    for (const TensorPair& pair : comparison.tensors) {
        if (pair.change == change)
            names.push_back(pair.name);
    }
    return names;
}

} // namespace

class ComparisonTest : public QObject {
    Q_OBJECT

private slots:
    void pairsNames_data()
    {
        QTest::addColumn<QString>("a");
        QTest::addColumn<QString>("b");
        QTest::addColumn<QString>("rows");
        const auto row = [](const char* name, const char* a, const char* b, const char* rows) {
            QTest::newRow(name) << a << b << rows;
        };
        row("nested and flat", "m/l10/w m/l2/w", "m.l2.w m.l10.w", "m.l2.w m.l10.w");
        row("DataParallel", "fc.w old", "module.fc.w module.new", "fc.w +new -old");
        row("a wrapper on each side", "module.w", "_orig_mod.w", "w");
        row("a wrapper inside", "model/fc.w opt/0 opt/1", "model/module.fc.w opt/0 opt/1", "model.fc.w opt.0 opt.1");
        row("a word that ends like one", "submodule.w x", "subw x", "-submodule.w +subw x");
        row("a nesting", "fc.w fc.b", "state_dict/fc.w state_dict/fc.b opt/0/m", "fc.b fc.w +opt.0.m");
        row("a nesting and a wrapper", "fc.w", "state_dict/module.fc.w", "fc.w");
        row("a prefix that A has too", "model.w head.w", "model.model.w model.head.w", "head.w model.w");
        row("the model before its average", "fc.w", "ema/fc.w model/fc.w", "+ema.fc.w fc.w");
        row("two usual containers", "model/w o/0 o/1", "state_dict/w o/0 o/1", "o.0 o.1 w");
        row("two unusual ones", "gen/a.w gen/b.w", "netG/a.w netG/b.w", "a.w b.w");
        row("MXNet's Module", "arg:fc_w arg:fc_b aux:bn_mean", "fc_w fc_b bn_mean", "bn_mean fc_b fc_w");
        row("a layer for a layer", "old.w old.b", "new.w new.b", "+new.b +new.w -old.b -old.w");
        row("a bias that moved", "l.1.w l.1.b l.2.w", "l.1.w l.2.w l.2.b", "-l.1.b l.1.w +l.2.b l.2.w");
        row("one stray ending", "w b", "w new.b", "-b +new.b w");
        row("one flat name twice", "a.b a/b", "a.b a/b", "a.b a.b");
    }

    void pairsNames()
    {
        QFETCH(QString, a);
        QFETCH(QString, b);
        QFETCH(QString, rows);
        QCOMPARE(rowsOf(compare(withNames(a), withNames(b))), rows);
        QCOMPARE(compare(withNames(b), withNames(a)).tensors.size(), rows.count(u' ') + 1U);
    }

    void saysWhatItInferred()
    {
        const Comparison comparison = compare(withNames("a.w b.w c.w"), withNames("net/module.a.w net/module.b.w"));
        QCOMPARE(pairingSummary(comparison), "2 of 3 names matched, 2 after leaving out \"net.module.\" in B.");
        QCOMPARE(headlineOf(comparison), "2 of 3 identical, 1 removed.");
    }

    void comparesFromASubtree()
    {
        const SharedCheckpoint both = withNames("model/fc.w model2/x ema/fc.w");
        QCOMPARE(rowsOf(compare(both, both, {.subtreeA = "model", .subtreeB = "ema/"})), "fc.w");
        QCOMPARE(rowsOf(compare(both, both, {.subtreeA = "model2/x", .subtreeB = "ema/fc.w"})), "model2.x");
        QVERIFY_THROWS_EXCEPTION(Error, compare(both, both, {.subtreeA = "mod"}));
    }

    void renamesAndWarnsOfCollisions()
    {
        const Comparison comparison = compare(withNames("n.gamma m.gamma m.weight x"), withNames("n.weight m.weight x"),
                                              {.renames = {RenameRule::parse("gamma$=weight"), {"^weight", "w"}}});
        QCOMPARE(rowsOf(comparison), "-m.gamma m.weight n.weight x");
        QCOMPARE(comparison.warnings.size(), 2U);
        QVERIFY(comparison.warnings[1].find("m.gamma and m.weight would both be m.weight") != std::string::npos);
        QVERIFY_THROWS_EXCEPTION(Error, RenameRule::parse("nothing"));
    }

    void transposesOnlyOnRequest()
    {
        const auto matrix = [](const Shape& shape, const std::vector<float>& numbers) {
            return built(
                [&](auto& builder) { addTensor(builder, rootNode, "w", DType::Float32, shape, bytesOf(numbers)); });
        };
        const SharedCheckpoint a = matrix({2, 3}, {1, 2, 3, 4, 5, 6});
        const SharedCheckpoint b = matrix({3, 2}, {1, 4, 2, 5, 3, 6});
        const Comparison asSaved = compare(a, b);
        QCOMPARE(asSaved.tensors[0].change, Change::Reshaped);
        QCOMPARE(remarksOn(asSaved, asSaved.tensors[0]), "2×3 → 3×2, fits if transposed");
        QVERIFY(compare(a, b, {.transposed = {"*"}}).isIdentical());
    }

    void givesNoRowsToKeysAndParts()
    {
        const SharedCheckpoint rich = built([](CheckpointBuilder& builder) {
            const TensorId weight = addFloats(builder, "w", {1, 2});
            addFloats(builder, "half", {1}, builder.draft().tensor(weight).mainName);
            builder.addName(rootNode, Segment::key("key"), weight, NodeRole::KeyUse);
        });
        const SharedCheckpoint flat = built([](CheckpointBuilder& builder) {
            addFloats(builder, "w", {1, 2});
            addFloats(builder, "key", {1, 2});
        });
        QCOMPARE(rowsOf(compare(rich, rich)), "w");
        QVERIFY(compare(rich, flat).isIdentical());
    }

    void followsPlainValuesThroughAConversion()
    {
        const auto original = [](int epoch) {
            return built([&](CheckpointBuilder& builder) {
                builder.addValue(rootNode, Segment::key("epoch"), Value::ofInteger(epoch));
                builder.addValue(rootNode, Segment::key("lr"), Value::ofReal(0.5));
            });
        };
        const SharedCheckpoint converted = built([](CheckpointBuilder& builder) {
            builder.setFormat({.id = "flat"});
            addTensor(builder, rootNode, "lr", DType::Float32, {}, bytesOf<float>({0.5}));
            const NodeId metadata = builder.addGroup(rootNode, Segment::key("__metadata__"), GroupKind::Dictionary);
            builder.setRole(metadata, NodeRole::Metadata);
            builder.addValue(metadata, Segment::key("epoch"), Value::ofText("3"));
            builder.addValue(metadata, Segment::key("format"), Value::ofText("pt"));
        });
        QVERIFY(compare(original(3), converted).isIdentical());
        QVERIFY(compare(converted, original(3)).isIdentical());
        const Comparison later = compare(converted, original(4));
        QVERIFY(!later.isIdentical());
        QCOMPARE(remarksOn(later.values[0]), "3 → 4");
        QCOMPARE(later.metadata.size(), 1U);
    }

    void neverCallsDamageIdentical()
    {
        const SharedCheckpoint cut = openFixture("python/damaged_truncated.safetensors");
        QCOMPARE(headlineOf(compare(cut, cut)),
                 "7 of 14 identical, 7 incomparable. Neither file could be read in full.");

        Bytes appended = readFile(fixture("python/base.safetensors"));
        appended.resize(appended.size() + 5);
        const Comparison comparison = compare(openFixture("python/base.safetensors"), readBytes(appended));
        QCOMPARE(comparison.tensorCounts().different(), 0U);
        QVERIFY(!comparison.isIdentical());
        QVERIFY_THROWS_EXCEPTION(Error, compare(cut, openFixture("python/damaged_empty.pt")));
    }

    void findsTheSameWeightsInEveryFormat_data()
    {
        QTest::addColumn<QString>("file");
        for (const char* file : {"base.safetensors", "torch_legacy_cuda2.pt", "base_compressed.npz",
                                 "base_fortran_bigendian.npz", "base_sharded.safetensors.index.json"})
            QTest::newRow(file) << file;
    }

    void findsTheSameWeightsInEveryFormat()
    {
        QFETCH(QString, file);
        const Comparison comparison =
            compare(openFixture("python/base.pt"), openFixture("python/" + file.toStdString()));
        QCOMPARE(headlineOf(comparison), "All 14 tensors are identical.");
        QVERIFY(comparison.isIdentical());
        QCOMPARE(remarksOn(comparison, pairNamed(comparison, "fc1.weight")),
                 file.contains("cuda2") ? "cpu → cuda:2" : "");
    }

    void agreesWithPyTorchOnAFineTune()
    {
        const Bytes text = readFile(fixtureRoot() + "/python/expected.json");
        const QJsonValue expected = QJsonDocument::fromJson(
            QByteArray::fromStdString(std::string(asText(text))))["finetuned_module_prefix.pt"]["diff"];
        const Comparison comparison =
            compare(openFixture("python/base.pt"), openFixture("python/finetuned_module_prefix.pt"));
        for (const Change change : {Change::Identical, Change::Reshaped, Change::Added, Change::Removed}) {
            const QJsonArray names = expected[QString::fromUtf8(nameOf(change))].toArray();
            QCOMPARE(comparison.tensorCounts()[change], static_cast<std::uint64_t>(names.size()));
            for (const auto& name : names)
                QCOMPARE(pairNamed(comparison, name.toString().toStdString()).change, change);
        }

        const QJsonArray pairs = QJsonDocument::fromJson(comparisonJson(comparison).c_str())["pairs"].toArray();
        QCOMPARE(expected["changed"].toObject().size(), 4);
        for (int rank = 0; rank < 4; ++rank) {
            const QJsonValue pair = pairs[rank];
            const QJsonValue figures = expected["changed"][pair["a"].toString()];
            QCOMPARE(pair["b"].toString(), "module." + pair["a"].toString());
            QCOMPARE(pair["elements_changed"].toInt(), figures["elements"].toInt());
            QCOMPARE(pair["max_abs"].toDouble(), figures["max_abs"].toDouble());
            QCOMPARE(pair["l2"].toDouble(), figures["l2"].toDouble());
            QCOMPARE(pair["dtype_a"] != pair["dtype_b"], figures["dtype_changed"].toBool());
        }
    }

    void agreesWithJuliaOnALaterEpoch()
    {
        const Comparison comparison =
            compare(openFixture("julia/flux_state_cpu.jld2"), openFixture("julia/flux_state_cpu_later_epoch.jld2"));
        QCOMPARE(pairNamed(comparison, "model_state.layers.1.layers.1.layers.1.weight").change, Change::Identical);
        QCOMPARE(namesOf(comparison, Change::Added), Names{"model_state.layers.1.layers.2.layers.1.bias"});
        QCOMPARE(namesOf(comparison, Change::Removed), Names{"model_state.layers.1.layers.1.layers.3.bias"});
        QCOMPARE(namesOf(comparison, Change::Reshaped), Names{"model_state.layers.2.weight"});
    }

    void cannotCompareValuesThatAreLostOrFailTheirChecksum()
    {
        const SharedCheckpoint lost = openFixture("julia/flux_state_gpu_cuda54.jld2");
        QCOMPARE(compare(lost, lost).tensorCounts()[Change::Identical], 0U);
        const SharedCheckpoint flipped = openFixture("python/damaged_crc_mismatch.pt");
        QCOMPARE(compare(flipped, flipped).tensorCounts()[Change::Incomparable], 1U);
    }

    void keepsNamesAsText()
    {
        const Comparison comparison = compare(withNames("=cmd|\"x\" <script>&\x1b[2J"), withNames("w"));
        const std::string csv = comparisonCsv(comparison);
        const std::string html = comparisonHtml(comparison);
        const std::string json = comparisonJson(comparison);
        QVERIFY(csv.find("tensor,\"'=cmd|\"\"x\"\"\",,removed,") != std::string::npos);
        QVERIFY(html.find("<script") == std::string::npos && html.find("&lt;script&gt;&amp;") != std::string::npos);
        for (const std::string& report : {csv, html, json, comparisonText(comparison, {}, true)})
            QVERIFY(report.find('\x1b') == std::string::npos);
        const QJsonArray pairs = QJsonDocument::fromJson(json.c_str())["pairs"].toArray();
        QCOMPARE(pairs[1]["a"].toString(), "<script>&\x1b[2J");
        QVERIFY(pairs[1]["b"].isNull());
    }
};

QTEST_GUILESS_MAIN(ComparisonTest)
#include "tst_comparison.moc"

#include "model/analysis/scan/scan.h"
#include "model/engine/local_engine.h"
#include "model/formats/contract/format.h"
#include "model/items/common/background_jobs.h"
#include "model/items/common/display_text.h"
#include "model/items/findings/byte_map.h"
#include "model/items/findings/findings_model.h"
#include "model/items/findings/tensor_list_model.h"
#include "model/items/tree/cells.h"
#include "model/items/tree/parameter_model.h"
#include "model/items/tree/row_text.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QAbstractItemModelTester>
#include <QSignalSpy>
#include <QTest>

#include <cmath>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr int timeoutMs = 60'000;

TensorId addFloats(CheckpointBuilder& builder, NodeId parent, std::string name, const std::vector<float>& numbers)
{
    return addTensor(builder, parent, std::move(name), DType::Float32, {numbers.size()}, bytesOf(numbers));
}

SharedCheckpoint withKeys(const Names& keys)
{
    CheckpointBuilder builder("test");
    for (const std::string& key : keys)
        addFloats(builder, rootNode, key, {1});
    return std::move(builder).finish();
}

/// "a(x y) b" is a group with two rows, and then one more row.
QString sketch(const Outline& outline, const Arrangement& arrangement, RowId parent = rootRow)
{
    QStringList rows;
    for (const RowId id : arrangement.children(parent)) {
        const QString below = sketch(outline, arrangement, id);
        const OutlineRow& row = outline.row(id);
        rows << (row.isSection() ? Cells::titleOf(row.section) : toQString(row.label)) +
                    (below.isEmpty() ? below : u'(' + below + u')');
    }
    return rows.join(u' ');
}

QString sketch(const SharedCheckpoint& checkpoint, const TreeQuery& query = {})
{
    const Outline outline(checkpoint);
    const ScanResults results = scanAll(*checkpoint);
    const RowFindings findings(outline, diagnose(*checkpoint, results));
    return sketch(outline, Arrangement({outline, results, findings, {}}, query));
}

SharedCheckpoint threeLayers()
{
    CheckpointBuilder builder("test");
    addFloats(builder, rootNode, "a.weight", {1, 3});
    addFloats(builder, rootNode, "a.bias", {5});
    addFloats(builder, rootNode, "b.weight", {-4, -2, 0, 0});
    addFloats(builder, rootNode, "b.bias", {9});
    addFloats(builder, rootNode, "Head", {NAN});
    return std::move(builder).finish();
}

QString textAt(const ParameterModel& model, std::string_view path, TreeColumn column)
{
    const Outline& outline = *model.outline();
    return model.indexOfRow(outline.rowOf(nodeAt(outline.checkpoint(), path)), column).data().toString();
}

} // namespace

class TestTreeItems : public QObject {
    Q_OBJECT

    std::unique_ptr<Engine> m_engine = makeLocalEngine(backgroundJobs());

private slots:
    void sortsTheTreeIntoSections()
    {
        CheckpointBuilder builder("test");
        const NodeId state = builder.addGroup(rootNode, Segment::key("state"), GroupKind::Dictionary);
        const NodeId model = builder.addGroup(state, Segment::key("model"), GroupKind::Dictionary);
        const NodeId optimizer = builder.addGroup(state, Segment::key("optimizer"), GroupKind::Dictionary);
        addFloats(builder, model, "fc.weight", {1, 2});
        builder.addValue(model, Segment::key("stride"), Value::ofInteger(2));
        addFloats(builder, optimizer, "fc.weight.exp_avg", {3, 4});
        builder.addValue(state, Segment::key("epoch"), Value::ofInteger(3));
        const SharedCheckpoint checkpoint = std::move(builder).finish();
        QCOMPARE(sketch(checkpoint), "Weights(state › model(fc.weight stride)) Optimizer(state › "
                                     "optimizer(fc.weight.exp_avg)) Other(state(epoch))");

        const Outline outline(checkpoint);
        const NodeId weight = nodeAt(*checkpoint, "state/model/fc.weight");
        const NodeId moment = nodeAt(*checkpoint, "state/optimizer/fc.weight.exp_avg");
        QCOMPARE(outline.parameters(), 2);
        QCOMPARE(outline.partnerOf(outline.rowOf(weight)), moment);
        QCOMPARE(outline.partnerOf(outline.rowOf(moment)), weight);
        QCOMPARE(outline.partOf(std::array{outline.row(outline.rowOf(model)).parent}).top, model);
        const Outline::Part both = outline.partOf(std::array{outline.rowOf(weight), outline.rowOf(moment)});
        QCOMPARE(both.top, state);
        QCOMPARE(both.entries, (std::vector{weight, moment}));
    }

    void filtersByGlobAndCondition_data()
    {
        QTest::addColumn<QString>("filter");
        QTest::addColumn<QString>("rows");
        QTest::newRow("glob") << "*.BIAS" << "a(bias) b(bias)";
        QTest::newRow("glob for the end") << "?.w*t" << "a(weight) b(weight)";
        QTest::newRow("NaN") << "NaN" << "Head";
        QTest::newRow("elements") << "size>2" << "b(weight)";
        QTest::newRow("with spaces") << "size >= 2 a." << "a(weight)";
        QTest::newRow("bytes") << "size=8B" << "a(weight)";
        QTest::newRow("a prefix") << "size>1k" << "";
        QTest::newRow("a figure") << "min<-3.5" << "b(weight)";
        QTest::newRow("a share") << "zeros>=50%" << "b(weight)";
        QTest::newRow("half typed") << "size>" << "";
    }

    void filtersByGlobAndCondition()
    {
        QFETCH(const QString, filter);
        QTEST(sketch(threeLayers(), {.filter = filter}), "rows");
    }

    void aFlatListSortsAcrossGroups()
    {
        QCOMPARE(sketch(threeLayers(), {.isFlat = true, .sortColumn = TreeColumn::Max}),
                 "weight weight bias bias Head");
    }

    void tellsFilesOfOneNameApart()
    {
        const Names paths = {"/a/c-2/m.pt", "/a/c-4/m.pt", "/b/c-4/m.pt", "/b/other.pt"};
        QCOMPARE(displayNameAmong(paths[0], paths), "c-2/m.pt");
        QCOMPARE(displayNameAmong(paths[1], paths), "a/c-4/m.pt");
        QCOMPARE(displayNameAmong(paths[3], paths), "other.pt");
    }

    void foldsKeys_data()
    {
        QTest::addColumn<Names>("keys");
        QTest::addColumn<QString>("expected");
        QTest::newRow("dots") << Names{"fc.weight", "fc.bias", "step"} << "fc(weight bias) step";
        QTest::newRow("slashes") << Names{"dense/kernel", "dense/bias"} << "dense(kernel bias)";
        QTest::newRow("chain") << Names{"model.layers.0.w", "model.layers.0.b"} << "model.layers.0(w b)";
        QTest::newRow("alone") << Names{"embed.weight", "ln.w", "ln.b"} << "embed.weight ln(w b)";
        QTest::newRow("2 before 10") << Names{"h.1.w", "h.10.w", "h.2.w"} << "h(1.w 2.w 10.w)";
        QTest::newRow("author's order") << Names{"stem", "conv10", "bn10", "conv2", "bn2", "fc"}
                                        << "stem conv2 bn2 conv10 bn10 fc";
        QTest::newRow("key and prefix") << Names{"a", "a.x", "a.y"} << "a a(x y)";
        QTest::newRow("numbers") << Names{"0.5", "0.75"} << "0.5 0.75";
        QTest::newRow("empty pieces") << Names{"", ".a", ".b", "c.", "c..d"} << " .a .b c. c..d";
    }

    void foldsKeys()
    {
        QFETCH(const Names, keys);
        QFETCH(const QString, expected);
        QCOMPARE(sketch(withKeys(keys)), expected);
    }

    void joinsChainsOfGroups()
    {
        CheckpointBuilder builder("test");
        const NodeId layers = builder.addGroup(rootNode, Segment::key("layers"), GroupKind::List);
        const NodeId first = builder.addGroup(layers, Segment::index(1), GroupKind::Object);
        addFloats(builder, first, "fc.w", {1});
        addFloats(builder, first, "fc.b", {1});
        const SharedCheckpoint checkpoint = std::move(builder).finish();
        QCOMPARE(sketch(checkpoint), "layers › 1 › fc(w b)");

        const Outline outline(checkpoint);
        QCOMPARE(outline.rowOf(layers), outline.rowOf(first));
        QCOMPARE(outline.pathOf(outline.rowOf(first)), "layers/1/fc");
    }

    void keysOfManyDotsStayShallow()
    {
        Names keys;
        for (std::string prefix; keys.size() < 500; prefix += "a.")
            keys.push_back(prefix + "w");
        const Outline outline(withKeys(keys));
        QCOMPARE(outline.row(rootRow).totals.tensors, 500U);
        QVERIFY(outline.rowIds().size() < 600);
    }

    void countsTiesOnceAndPartsNever()
    {
        CheckpointBuilder builder("test");
        const NodeId encoder = builder.addGroup(rootNode, Segment::key("encoder"), GroupKind::Dictionary);
        const NodeId decoder = builder.addGroup(rootNode, Segment::key("decoder"), GroupKind::Dictionary);
        const TensorId tied = addFloats(builder, encoder, "embed", {1, 2, NAN});
        builder.addName(decoder, Segment::key("embed"), tied);
        builder.addName(decoder, Segment::key("head"), tied);
        const TensorId flat = addFloats(builder, decoder, "flat", {1, 2, 3, 4});
        const TensorView half = TensorView::rowMajor(builder.draft().tensor(flat).view.storage, DType::Float32, {2});
        builder.addName(builder.draft().children(decoder).back(), Segment::key("half"),
                        builder.addTensor({.view = half}), NodeRole::Part);
        const SharedCheckpoint checkpoint = std::move(builder).finish();

        const Outline outline(checkpoint);
        QCOMPARE(outline.row(outline.rowOf(encoder)).totals.elements, 3U);
        QCOMPARE(outline.row(outline.rowOf(decoder)).totals.elements, 7U);
        QCOMPARE(outline.row(rootRow).totals.elements, 7U);
        QCOMPARE(outline.row(rootRow).totals.tensors, 2U);
        QCOMPARE(outline.row(rootRow).totals.bytes, 28U);

        const RowFindings findings(outline, diagnose(*checkpoint, scanAll(*checkpoint)));
        for (const RowId group : {rootRow, outline.rowOf(encoder), outline.rowOf(decoder)}) {
            QCOMPARE(findings.at(group).tone, Tone::Bad);
            QCOMPARE(findings.at(group).count, 1U);
        }
        QVERIFY(!findings.of(flat));
    }

    void filters()
    {
        const SharedCheckpoint checkpoint = threeLayers();
        QCOMPARE(sketch(checkpoint, {.filter = "bias"}), "a(bias) b(bias)");
        QCOMPARE(sketch(checkpoint, {.filter = "B/we"}), "b(weight)");
        QCOMPARE(sketch(checkpoint, {.filter = " bias  a. "}), "a(bias)");
        QCOMPARE(sketch(checkpoint, {.filter = "head"}), "Head");
        QCOMPARE(sketch(checkpoint, {.filter = "non-finite"}), "Head");
        QCOMPARE(sketch(checkpoint, {.filter = "float32 weight"}), "a(weight) b(weight)");
        QCOMPARE(sketch(checkpoint, {.filter = "32"}), "");
    }

    void sortsGroupsByTheirFirstTensor()
    {
        const SharedCheckpoint checkpoint = threeLayers();
        const auto sorted = [&](TreeColumn column, Qt::SortOrder order) {
            return sketch(checkpoint, {.sortColumn = column, .order = order});
        };
        QCOMPARE(sorted(TreeColumn::Mean, Qt::AscendingOrder), "b(weight bias) a(weight bias) Head");
        QCOMPARE(sorted(TreeColumn::Mean, Qt::DescendingOrder), "b(bias weight) a(bias weight) Head");
        QCOMPARE(sorted(TreeColumn::Count, Qt::AscendingOrder), "Head a(bias weight) b(bias weight)");
        QCOMPARE(sorted(TreeColumn::Status, Qt::DescendingOrder), "Head a(weight bias) b(weight bias)");
        QCOMPARE(sorted(TreeColumn::Name, Qt::DescendingOrder), "b(weight bias) a(weight bias) Head");
    }

    void writesExpressions()
    {
        for (const Conventions& conventions : {Conventions(), juliaConventions}) {
            CheckpointBuilder builder("test");
            builder.setFormat({.conventions = conventions});
            const NodeId model = builder.addGroup(rootNode, Segment::key("a\"$\\"), GroupKind::Object);
            const NodeId layers = builder.addGroup(model, Segment::field("layers"), GroupKind::List);
            const NodeId layer = builder.addGroup(layers, Segment::index(1), GroupKind::Object);
            const NodeId odd = builder.addValue(layer, Segment::field("2"), Value::none());
            const NodeId lost = builder.addValue(layer, {Segment::Kind::Invented, "?"}, Value::none());
            addFloats(builder, rootNode, "w", {1});
            const NodeId entry = builder.addValue(rootNode, {Segment::Kind::Identity, "[w]"}, Value::none());
            const SharedCheckpoint checkpoint = std::move(builder).finish();

            QCOMPARE(expressionFor(*checkpoint, odd), conventions.firstIndex == 0
                                                          ? "getattr(checkpoint[\"a\\\"$\\\\\"].layers[1], \"2\")"
                                                          : "getfield(checkpoint[\"a\\\"\\$\\\\\"].layers[1], 2)");
            QCOMPARE(expressionFor(*checkpoint, entry), "checkpoint[checkpoint[\"w\"]]");
            QCOMPARE(expressionFor(*checkpoint, lost), "");
        }
    }

    void writesExactStatistics()
    {
        const SharedCheckpoint checkpoint = threeLayers();
        const Outline outline(checkpoint);
        QCOMPARE(statisticsText(outline, scanAll(*checkpoint), outline.rowOf(nodeAt(*checkpoint, "a.weight"))),
                 "path\ta.weight\ndtype\tfloat32\nshape\t2\nplacement\tcpu\nstatus\tok\n"
                 "min\t1\nmax\t3\nmean\t2\nstd\t1\nnan\t0\ninf\t0\nzeros\t0\n");
    }

    void toolTipsAreNeverMarkup() { QVERIFY(plainToolTip("<img src=x>").contains("&lt;img src=x&gt;")); }

    void modelsKeepTheirContract_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name :
             {"python/base.safetensors", "python/damaged_truncated.safetensors", "python/damaged_empty.pt",
              "python/torch_tied_and_views.pt", "python/torch_nan_inf.pt", "julia/cyclic.jld2",
              "julia/flux_state_gpu_cuda54.jld2", "julia/adam_iddict_tied.bson"})
            QTest::newRow(name) << name;
    }

    void modelsKeepTheirContract()
    {
        QFETCH(const QString, name);
        Document document(*m_engine, fixture(name.toStdString()));
        ParameterModel parameters(document);
        FindingsModel findings(document);
        TensorListModel tensors;
        const QAbstractItemModelTester parametersTester(&parameters);
        const QAbstractItemModelTester findingsTester(&findings);
        const QAbstractItemModelTester tensorsTester(&tensors);
        QTRY_VERIFY_WITH_TIMEOUT(parameters.outline() && document.state() == Document::State::Finished, timeoutMs);

        const int rows = parameters.rowCount();
        QSignalSpy resets(&parameters, &QAbstractItemModel::modelReset);
        for (int column = 0; column < treeColumnCount; ++column) {
            parameters.sort(column, Qt::DescendingOrder);
            QVERIFY(resets.wait(timeoutMs));
            QCOMPARE(parameters.rowCount(), rows);
        }
        parameters.setFilter("no such name");
        QVERIFY(resets.wait(timeoutMs));
        QCOMPARE(parameters.rowCount(), 0);

        QCOMPARE(findings.rowCount(), std::ssize(document.diagnosis().findings));
        for (int row = 0; row < findings.rowCount(); ++row) {
            tensors.setTensors(findings.checkpoint(), findings.findingAt(row).tensors);
            QCOMPARE(tensors.rowCount(), std::ssize(findings.findingAt(row).tensors));
        }
    }

    void lostTensorsHaveNoFigures()
    {
        Document document(*m_engine, fixture("julia/flux_state_gpu_cuda54.jld2"));
        ParameterModel model(document);
        QTRY_VERIFY_WITH_TIMEOUT(model.outline() && document.state() == Document::State::Finished, timeoutMs);
        const Manifest& checkpoint = *document.manifest();
        const std::string path = checkpoint.pathOf(document.diagnosis().findings.front().tensors.front());
        QCOMPARE(textAt(model, path, TreeColumn::Status), "pointer-only");
        QCOMPARE(textAt(model, path, TreeColumn::Mean), noFigure());

        QVERIFY(!model.hasVerification());
        model.setVerification(
            std::make_shared<std::vector<TensorMark>>(checkpoint.tensorIds().size(), TensorMark{Tone::Bad, "skipped"}));
        QCOMPARE(textAt(model, path, TreeColumn::Verified), "skipped");
    }

    void mapsACutFile()
    {
        const SharedCheckpoint checkpoint = openFixture("python/damaged_truncated.safetensors");
        const ByteMap map(checkpoint, diagnose(*checkpoint, {}).findings);
        const auto size = static_cast<double>(checkpoint->file({}).size());
        const auto fullSize = static_cast<double>(openFixture("python/base.safetensors")->file({}).size());

        QVERIFY(map.damage().back().isMissing);
        QCOMPARE(map.damage().back().begin, size / fullSize);
        QCOMPARE(map.damage().back().end, 1.0);
        QVERIFY(!map.bandIn({0, 0.001})); // The header.
        const ByteMap::Band& first = map.bands().front();
        QCOMPARE(map.bandIn({first.begin, first.end}), &first);
        QVERIFY(!map.damageIn({0, first.end}));
    }
};

QTEST_GUILESS_MAIN(TestTreeItems)
#include "tst_tree_items.moc"

#include "model/analysis/compare/compare.h"
#include "model/export/command_text.h"
#include "model/export/proposals.h"
#include "tests/support/checkpoints.h"
#include "tests/support/platform.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

/// A slash in a path ends a group.
SharedCheckpoint treeOf(const Names& paths)
{
    CheckpointBuilder builder("tree.pt");
    for (std::string path : paths) {
        NodeId parent = rootNode;
        for (std::size_t slash = 0; (slash = path.find('/')) != std::string::npos; path.erase(0, slash + 1)) {
            const std::optional<NodeId> group = builder.draft().childNamed(parent, path.substr(0, slash));
            parent =
                group ? *group : builder.addGroup(parent, Segment::key(path.substr(0, slash)), GroupKind::Dictionary);
        }
        addTensor(builder, parent, path, DType::Float32, {2, 2}, bytesOf(std::vector<float>(4, 1)));
    }
    return std::move(builder).finish();
}

/// What follows the two paths.
QString flagsOf(const std::optional<ExportRequest>& request)
{
    return request ? QString::fromStdString(commandFor(*request, "in")).mid(28) : QStringLiteral("none");
}

Names namesIn(const QString& list)
{
    Names names;
    for (const QString& name : list.split(u' '))
        names.push_back(name.toStdString());
    return names;
}

} // namespace

class TestProposals : public QObject {
    Q_OBJECT

private slots:
    void aSelectionBecomesFewPaths()
    {
        const SharedCheckpoint tree =
            treeOf(namesIn("net/h.1.weight net/h.1.bias net/h.10.weight net/h.10.bias ema/w"));
        const std::array entries = {nodeAt(*tree, "net/h.1.weight"), nodeAt(*tree, "net/h.1.bias"),
                                    nodeAt(*tree, "net/h.10.bias")};
        QCOMPARE(flagsOf(requestForPart(*tree, nodeAt(*tree, "net"), entries)),
                 "--root net --select h.1 --select h.10.bias");
        QCOMPARE(flagsOf(requestForPart(*tree, rootNode, std::array{nodeAt(*tree, "ema")})), "--select ema");
    }

    void aPairingBecomesRules_data()
    {
        QTest::addColumn<QString>("a");
        QTest::addColumn<QString>("b");
        QTest::addColumn<QString>("flags");
        QTest::newRow("equal") << "fc.weight fc.bias" << "fc.weight fc.bias" << "none";
        QTest::newRow("wrapped") << "module.fc.weight module.fc.bias" << "fc.weight fc.bias" << "--rename '^module.='";
        QTest::newRow("inside") << "fc._orig_mod.weight out.weight" << "fc.weight out.weight"
                                << "--rename '._orig_mod.=.'";
        QTest::newRow("lightning") << "state_dict/model.fc.weight state_dict/model.fc.bias" << "fc.weight fc.bias"
                                   << "--root state_dict --rename '^model.='";
        QTest::newRow("nested") << "fc.weight fc.bias" << "net/fc.weight net/fc.bias" << "--rename '^=net/'";
    }

    void aPairingBecomesRules()
    {
        QFETCH(QString, a);
        QFETCH(QString, b);
        QString flags = flagsOf(requestForNamesOfB(compareCheckpoints(treeOf(namesIn(a)), treeOf(namesIn(b)))));
        QTEST(isWindows ? flags.replace(u'"', u'\'') : flags, "flags");
    }

    void textStaysTextInTheCommand()
    {
        if (isWindows)
            QSKIP("Its shells have other quotes, which tst_windows checks.");
        const ExportRequest request = {
            .devices = {.rules = {{Placement::cuda(1), Placement::cuda(0)}}, .otherDevices = Placement::cpu()},
            .excluded = {"-x", "$(it's)"},
            .maxShardSize = 5'000'000'000};
        QCOMPARE(flagsOf(request),
                 R"x(--map 'cuda:1=cuda:0' --to cpu --exclude=-x --exclude '$(it'\''s)' --max-shard-size 5GB)x");
    }

    void sizesAreReadAsTransformersReadsThem()
    {
        QCOMPARE(parseSize("5GB"), 5'000'000'000U);
        QCOMPARE(parseSize("1.5 kib"), 1536U);
        QCOMPARE(parseSize("200M"), 200'000'000U);
        QCOMPARE(parseSize("77"), 77U);
        for (const char* text : {"", "GB", "5 iB", "nan", "5GBs", "1e30"})
            QVERIFY_THROWS_EXCEPTION(Refusal, parseSize(text));
    }
};

QTEST_GUILESS_MAIN(TestProposals)
#include "tst_proposals.moc"

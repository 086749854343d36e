#include "model/codecs/pickle/census.h"
#include "model/codecs/pickle/reader.h"
#include "model/codecs/zip/archive.h"
#include "model/core/address_set.h"
#include "model/formats/bson/census.h"
#include "model/formats/hdf5/census/census.h"
#include "model/formats/jld2/census.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;
using namespace std::string_literals;

namespace {

Tally censusOf(const Bytes& bytes, std::string_view name)
{
    const SharedBytes file = inMemory(bytes);
    if (name.ends_with(".bson"))
        return bson::takeCensus(*file);
    if (name.ends_with(".jld2"))
        return jld2::takeCensus(file);
    return hdf5::takeCensus(*file, hdf5::Superblock::read(*file, hdf5::Superblock::find(*file).value()));
}

std::uint64_t entriesIn(const Checkpoint& file)
{
    return file.nodeIds().size() - 1; // The root is none.
}

SharedCheckpoint layers(int count, int tensorsInEach)
{
    CheckpointBuilder builder("");
    for (int layer = 0; layer < count; ++layer) {
        const NodeId group = builder.addGroup(rootNode, Segment::key(std::to_string(layer)), GroupKind::Dictionary);
        for (int i = 0; i < tensorsInEach; ++i)
            addTensor(builder, group, "w" + std::to_string(i), DType::Float32, {1}, bytesOf<float>({1}));
    }
    return std::move(builder).finish();
}

} // namespace

/// A census must count enough to refuse a file early, and never so much that it refuses one which would have opened.
class TestCensus : public QObject {
    Q_OBJECT

private slots:
    void countsEveryEntryOfAnExport_data()
    {
        QTest::addColumn<QString>("like");
        QTest::addColumn<int>("count");
        QTest::addColumn<int>("tensorsInEach");
        for (const char* like : {"containers/variety.h5", "julia/variety.bson", "julia/variety.jld2"}) {
            QTest::addRow("%s, small groups", like) << like << 3 << 2;
            QTest::addRow("%s, many groups", like) << like << 2500 << 1; // An HDF5 tree of three levels.
        }
    }

    void countsEveryEntryOfAnExport()
    {
        QFETCH(const QString, like);
        QFETCH(const int, count);
        QFETCH(const int, tensorsInEach);
        const SharedCheckpoint content = layers(count, tensorsInEach);
        const Bytes bytes = carryOut(formatOf(*openFixture(like.toStdString()))->write(*content));
        QCOMPARE(censusOf(bytes, like.toStdString()).entries(), entriesIn(*content));
    }

    void countsEveryEntryOfAModel()
    {
        for (const char* name :
             {"containers/dense.h5", "containers/keras3.weights.h5", "containers/keras_legacy.h5", "julia/cyclic.jld2",
              "julia/adam_iddict_tied.bson", "julia/flux_state_cpu.jld2", "julia/nested_groups.jld2"})
            QCOMPARE(censusOf(readFile(fixture(name)), name).entries(), entriesIn(*openFixture(name)));
    }

    void countsFewerWhereOnlyDecodingTells()
    {
        for (const char* name : {"julia/variety.jld2", "julia/variety_jld2v04.jld2", "julia/adam_iddict_tied.jld2",
                                 "julia/optimisers_leaf_tree.jld2", "julia/damaged_cut_60.bson"}) {
            const std::uint64_t counted = censusOf(readFile(fixture(name)), name).entries();
            const std::uint64_t shown = entriesIn(*openFixture(name));
            QCOMPARE_LE(counted, shown);
            QCOMPARE_GE(counted, shown / 3);
        }
    }

    void remembersNoAddressOutsideTheFile()
    {
        AddressSet visited(1000);
        QVERIFY(visited.insert(48));
        QVERIFY(!visited.insert(48));
        QVERIFY(visited.insert(64));
        QVERIFY(!visited.insert(1000));
    }

    void takesNoDamageForExcess()
    {
        for (const char* name : {"containers/dense.h5", "containers/variety.h5", "containers/model.jld",
                                 "julia/adam_iddict_tied.jld2", "julia/adam_iddict_tied.bson"}) {
            Bytes bytes = readFile(fixture(name));
            // From behind any superblock, and by a step that meets each byte of a field somewhere.
            for (std::size_t offset = 610; offset < bytes.size(); offset += 13) {
                bytes[offset] ^= std::byte{0x7F};
                QCOMPARE_LT(censusOf(bytes, name).entries(), limits::nodes.most / 10);
                bytes[offset] ^= std::byte{0x7F};
            }
        }
    }

    void countsMostOfWhatAPickleCostsAndNoMore()
    {
        for (const char* name : {"python/torch_training_state_cuda2.pt", "python/torch_dtypes.pt",
                                 "python/torch_whole_module_missing_class_cuda2.pt"}) {
            const zip::Archive archive(inMemory(readFile(fixture(name))));
            const SharedBytes opcodes = archive.open(archive.entries().front());
            pickle::Graph graph;
            QVERIFY(!pickle::read(graph, opcodes).damage);
            const auto [counted, tree] = pickle::takeCensus(*opcodes, 0);
            QCOMPARE_LE(tree.entries(), entriesIn(*openFixture(name)));
            QCOMPARE_LE(counted, graph.weight());
            QCOMPARE_GE(counted, graph.weight() * 3 / 4);
        }
    }

    void countsAListAsEntriesOnlyIfItCannotFold()
    {
        const auto treeOf = [](const std::string& opcodes) {
            const std::string text = "\x80\2" + opcodes + ".";
            const Tally tree = pickle::takeCensus(*inMemory({asBytes(text).begin(), asBytes(text).end()}), 0).tree;
            return std::pair(tree.entries(), tree.values());
        };
        using Counts = std::pair<std::uint64_t, std::uint64_t>;
        QCOMPARE(treeOf("](K\1K\2K\3\x86"
                        "e"),
                 Counts(0, 3));                                  // [1, (2, 3)]
        QCOMPARE(treeOf("](K\1K\2e}K\3K\4sa"), Counts(4, 3));    // [1, 2, {3: 4}]
        QCOMPARE(treeOf("cm\nC\n)\x81}K\1K\2sb"), Counts(0, 0)); // An object, which may hide its attributes.
    }

    void refusesAPickleBeforeAnyOfItIsDecoded()
    {
        // The reader would stop at the class with no name, and call the file damaged.
        std::string text = "\x80\2]q\0(K\1K\1ec\n\n"s;
        for (std::uint64_t i = 0; i <= limits::objects.most; ++i)
            text += "N0"; // Push and pop.
        const SharedCheckpoint file = readBytes(asBytes(text));
        QCOMPARE(problemCodes(file->findings()), Names{"over-limit"});
        QVERIFY(file->findings().front().message.find(limits::objects.name) != std::string::npos);
    }
};

QTEST_APPLESS_MAIN(TestCensus)
#include "tst_census.moc"

#include "model/export/export.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QRandomGenerator>
#include <QTest>

#include <algorithm>
#include <array>

using namespace ckpt;
using namespace ckpt::test;

namespace {

/// Nested containers of tensors in either memory order, with ties and plain values among them.
class RandomTree {
public:
    explicit RandomTree(quint32 seed) : m_random(seed), m_firstIndex(seed % 2)
    {
        m_builder.setFormat({.conventions = {.firstIndex = m_firstIndex}});
    }

    SharedCheckpoint build() &&
    {
        addTensor(rootNode, Segment::key("first"));
        fill(rootNode, GroupKind::Dictionary, 0);
        return std::move(m_builder).finish();
    }

private:
    template <typename Choices>
    auto oneOf(const Choices& choices)
    {
        return choices[m_random.bounded(static_cast<quint32>(choices.size()))];
    }

    Segment nameIn(GroupKind kind, std::uint32_t position)
    {
        if (kind == GroupKind::List || kind == GroupKind::Tuple)
            return Segment::index(m_firstIndex + position);
        const std::string text = oneOf(std::array{"table", "σ²", "layer_"}) + std::to_string(position);
        return kind == GroupKind::Dictionary ? Segment::key(oneOf(std::array{"", "block 1."}) + text)
                                             : Segment::field(text);
    }

    void addTensor(NodeId parent, Segment name)
    {
        const DType dtype = oneOf(std::array{DType::Float32, DType::Float64, DType::Float16, DType::Int64, DType::Int16,
                                             DType::UInt8, DType::Bool, DType::Complex64});
        Shape shape(m_random.bounded(5));
        std::ranges::generate(shape, [&] { return oneOf(std::array{0, 1, 2, 2, 3, 3, 4, 5, 7}); });
        Bytes bytes(elementCount(shape) * sizeOf(dtype));
        std::ranges::generate(bytes, [&] { return std::byte(m_random.bounded(dtype == DType::Bool ? 2 : 256)); });
        const StorageId storage = m_builder.addStorage({.bytes = inMemory(bytes), .size = bytes.size()});
        const auto layout = m_random.bounded(2) == 0 ? TensorView::rowMajor : TensorView::columnMajor;
        m_tensors.push_back(m_builder.addTensor({.view = layout(storage, dtype, shape, 0)}));
        m_builder.addName(parent, std::move(name), m_tensors.back());
    }

    void fill(NodeId parent, GroupKind kind, int depth)
    {
        const std::uint32_t count = m_random.bounded(1U, depth == 1 ? 14U : 5U);
        for (std::uint32_t position = 0; position < count; ++position) {
            Segment name = nameIn(kind, position);
            const int choice = m_random.bounded(depth < 3 ? 7 : 4);
            if (choice < 2) {
                addTensor(parent, std::move(name));
            } else if (choice == 2) {
                m_builder.addName(parent, std::move(name), oneOf(m_tensors));
            } else if (choice == 3) {
                m_builder.addValue(parent, std::move(name),
                                   oneOf(std::array{Value::none(), Value::ofInteger(-7), Value::ofReal(0.25),
                                                    Value::ofBool(true), Value::ofText("résumé"), Value::ofTuple({})}));
            } else {
                const GroupKind inner =
                    oneOf(std::array{GroupKind::Dictionary, GroupKind::List, GroupKind::Tuple, GroupKind::NamedTuple});
                fill(m_builder.addGroup(parent, std::move(name), inner), inner, depth + 1);
            }
        }
    }

    QRandomGenerator m_random;
    std::uint32_t m_firstIndex;
    CheckpointBuilder m_builder{"random"};
    std::vector<TensorId> m_tensors;
};

std::map<std::string, TensorId> tensorsByFlatName(const Checkpoint& checkpoint)
{
    std::map<std::string, TensorId> tensors;
    for (const NodeId id : checkpoint.nodeIds()) {
        if (checkpoint.node(id).kind == NodeKind::Tensor)
            tensors.emplace(checkpoint.flatNameOf(id), checkpoint.tensorAt(id));
    }
    return tensors;
}

void compareTrees(const Checkpoint& expected, const Checkpoint& actual, bool keepsTies)
{
    const std::map<std::string, TensorId> wanted = tensorsByFlatName(expected);
    const std::map<std::string, TensorId> found = tensorsByFlatName(actual);
    QCOMPARE(problemCodes(actual.findings()), Names());
    QCOMPARE(found.size(), wanted.size());
    for (const auto& [name, id] : wanted) {
        QVERIFY2(found.contains(name), name.c_str());
        const TensorReader before(expected, id);
        const TensorReader after(actual, found.at(name));
        QCOMPARE(after.dtype(), before.dtype());
        QCOMPARE(after.shape(), before.shape());
        const ByteRange all = {0, before.byteCount()};
        QVERIFY2(after.asBytes()->read(all) == before.asBytes()->read(all), name.c_str());
    }
    if (keepsTies)
        QCOMPARE(actual.tensorIds().size(), expected.tensorIds().size());
}

bool hasTies(std::string_view extension)
{
    return extension == ".pt" || extension == ".jld2" || extension == ".bson" || extension == ".h5";
}

} // namespace

class TestRoundTrip : public QObject {
    Q_OBJECT

private slots:
    void randomTreesSurviveEveryWriter_data()
    {
        QTest::addColumn<int>("formatIndex");
        for (int i = 0; i < std::ssize(allFormats()); ++i) {
            const Format& format = *allFormats()[i];
            // A .npy holds one tensor, and MXNet has neither complex numbers nor, in its usual records, scalars.
            if (format.write && format.extensions.front() != ".npy" && format.extensions.front() != ".params")
                QTest::newRow(std::string(format.name).c_str()) << i;
        }
    }

    void randomTreesSurviveEveryWriter()
    {
        QFETCH(int, formatIndex);
        const Format& format = *allFormats()[formatIndex];
        const std::string extension(format.extensions.front());
        const std::array<std::string, 6> onward = {".pt", ".jld2", ".bson", ".safetensors", ".h5", ".npz"};
        const Scratch scratch;
        for (quint32 seed = 0; seed < 36 && !QTest::currentTestFailed(); ++seed) {
            const std::string name = std::to_string(seed);
            const SharedCheckpoint tree = RandomTree(seed).build();
            const SharedCheckpoint written =
                openCheckpoint(scratch.write(name + extension, carryOut(format.write(*tree))));
            compareTrees(*tree, *written, hasTies(extension));

            const std::string& next = onward.at(seed / 2 % onward.size());
            const std::string converted = scratch.path(name + ".converted").append(next);
            Export(written, {.target = converted}).run();
            compareTrees(*tree, *openCheckpoint(converted), hasTies(extension) && hasTies(next));
        }
    }
};

QTEST_APPLESS_MAIN(TestRoundTrip)
#include "tst_round_trip.moc"

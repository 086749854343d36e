#include "model/formats/contract/pieces.h"
#include "tests/support/checkpoints.h"

#include <QRandomGenerator>
#include <QTest>

#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

struct Box {
    Shape offset;
    Shape shape;
};

/// Joins boxes of a tensor whose elements count up from 0. Each piece is a strided view of that tensor.
SharedCheckpoint joinedFrom(const Shape& shape, const std::vector<Box>& boxes)
{
    std::vector<std::int32_t> elements(2 * elementCount(shape) + 2);
    std::iota(elements.begin(), elements.end(), 0);
    CheckpointBuilder builder("pieces");
    const Bytes bytes = bytesOf(elements);
    const StorageId storage = builder.addStorage({.bytes = inMemory(bytes), .size = bytes.size()});
    SplitTensor split = {DType::Int32, shape};
    for (const Box& box : boxes) {
        TensorView view = TensorView::rowMajor(storage, DType::Int32, shape);
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            view = slicedView(view, axis, box.offset[axis], box.shape[axis]);
        split.pieces.push_back({box.offset, view, static_cast<std::uint32_t>(split.pieces.size())});
    }
    builder.addName(rootNode, Segment::key("w"), addJoined(builder, split));
    return std::move(builder).finish();
}

/// Cuts one box after another in two, along any axis. Some halves are empty.
std::vector<Box> randomTiling(const Shape& shape, QRandomGenerator& random)
{
    std::vector<Box> boxes = {{Shape(shape.size()), shape}};
    for (int cuts = shape.empty() ? 0 : random.bounded(8); cuts > 0; --cuts) {
        Box& box = boxes[random.bounded(quint64{boxes.size()})];
        const std::size_t axis = random.bounded(quint64{shape.size()});
        Box rest = box;
        box.shape[axis] = random.bounded(quint64{box.shape[axis] + 1});
        rest.offset[axis] += box.shape[axis];
        rest.shape[axis] -= box.shape[axis];
        boxes.push_back(rest);
    }
    std::ranges::shuffle(boxes, random);
    return boxes;
}

} // namespace

class TestPieces : public QObject {
    Q_OBJECT

private slots:
    void anyTilingGivesAnyRangeOfBytes()
    {
        QRandomGenerator random(1);
        for (int round = 0; round < 500; ++round) {
            Shape shape(random.bounded(5));
            std::ranges::generate(shape, [&] { return random.bounded(1, 6); });
            const SharedCheckpoint joined = joinedFrom(shape, randomTiling(shape, random));
            QCOMPARE(problemCodes(joined->findings()), Names());

            std::vector<std::int32_t> elements(elementCount(shape));
            std::iota(elements.begin(), elements.end(), 0);
            const Bytes expected = bytesOf(elements);
            const SharedBytes bytes = joined->storage(tensorAt(*joined, "w").view.storage).bytes;
            QCOMPARE(bytes->read({0, bytes->size()}), expected);
            const std::uint64_t offset = random.bounded(quint64{expected.size()});
            const std::uint64_t size = random.bounded(quint64{expected.size() - offset}) + 1;
            QCOMPARE(asText(bytes->read({offset, size})), asText(expected).substr(offset, size));
        }
    }

    void namesAHoleAnOverlapAndAMisfit()
    {
        const auto flawOf = [](const std::vector<Box>& boxes) {
            const SharedCheckpoint joined = joinedFrom({4, 6}, boxes);
            return tensorAt(*joined, "w").status == TensorStatus::Corrupt ? joined->findings().front().message : "";
        };
        QCOMPARE(flawOf({{{0, 0}, {2, 6}}, {{2, 0}, {2, 4}}}), "The pieces leave a hole: no rank holds [2:4, 4:6].");
        QCOMPARE(flawOf({}), "The pieces leave a hole: no rank holds any of it.");
        // Their sizes add up, so a count of elements would pass these.
        QCOMPARE(flawOf({{{0, 0}, {2, 6}}, {{1, 0}, {2, 6}}}),
                 "The pieces overlap: ranks 0 and 1 both hold [1:2, 0:6].");
        QCOMPARE(flawOf({{{0, 0}, {2, 6}}, {{3, 0}, {2, 6}}}),
                 "Rank 1's piece does not fit the shape and dtype of its tensor.");
    }
};

QTEST_APPLESS_MAIN(TestPieces)
#include "tst_pieces.moc"

#include "model/codecs/compression/decompressed.h"
#include "model/io/error.h"
#include "model/values/element.h"
#include "tests/support/checkpoints.h"

#include <QRandomGenerator>
#include <QTest>

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

template <typename Number>
TensorView stored(CheckpointBuilder& builder, DType dtype, Shape shape, const std::vector<Number>& numbers)
{
    const StorageId storage =
        builder.addStorage({.bytes = inMemory(bytesOf(numbers)), .size = numbers.size() * sizeof(Number)});
    return TensorView::rowMajor(storage, dtype, std::move(shape));
}

TensorReader readerOf(CheckpointBuilder& builder, Tensor tensor)
{
    return {builder.draft(), builder.addTensor(std::move(tensor))};
}

/// The plain definition of a strided view, over a storage in which each element is its own position.
double positionOf(const TensorView& view, std::uint64_t element)
{
    std::uint64_t position = view.byteOffset / sizeOf(view.dtype);
    for (std::size_t axis = view.shape.size(); axis-- > 0; element /= view.shape[axis])
        position += element % view.shape[axis] * view.strides[axis];
    return static_cast<double>(position);
}

SharedBytes zlibOf(ByteSpan bytes)
{
    const QByteArray packed = qCompress(reinterpret_cast<const uchar*>(bytes.data()), std::ssize(bytes)).mid(4);
    const ByteSpan stream = std::as_bytes(std::span(packed.constData(), packed.size()));
    return inMemory({stream.begin(), stream.end()});
}

} // namespace

class TestValues : public QObject {
    Q_OBJECT

private slots:
    void decodesTheSmallFloats()
    {
        QCOMPARE(patternValues(DType::Float16)[0x7BFF], 65504.0);
        QCOMPARE(patternValues(DType::Float16)[0x8001], -0x1p-24);
        QCOMPARE(patternValues(DType::BFloat16)[0x3FC0], 1.5);
        QCOMPARE(patternValues(DType::Float8E4M3Fn)[0x7E], 448.0);
        QCOMPARE(patternValues(DType::Float8E4M3Fnuz)[0x7F], 240.0);
        QCOMPARE(patternValues(DType::Float8E5M2Fnuz)[0x7F], 57344.0);
        QCOMPARE(patternValues(DType::Float8E8M0Fnu)[0], 0x1p-127);
        QVERIFY(std::isinf(patternValues(DType::Float8E5M2)[0x7C]));
        QVERIFY(std::isnan(patternValues(DType::Float8E4M3Fn)[0xFF]));
        QVERIFY(std::isnan(patternValues(DType::Float8E4M3Fnuz)[0x80]));
    }

    void readsAnyRangeOfAnyStrides()
    {
        std::vector<std::uint32_t> positions(3'000'000);
        std::iota(positions.begin(), positions.end(), 0);
        CheckpointBuilder builder("views");
        TensorView view = stored(builder, DType::UInt32, {}, positions);
        const std::vector<std::uint64_t> steps = {0, 1, 1, 2, 7, 40, 600, 1024, 20'000};
        QRandomGenerator random(1);
        for (int round = 0; round < 300; ++round) {
            view.byteOffset = 4 * std::uint64_t{random.bounded(50U)};
            view.shape.resize(random.bounded(5));
            view.strides.resize(view.shape.size());
            std::ranges::generate(view.shape, [&] { return random.bounded(1, 30); });
            std::ranges::generate(view.strides, [&] { return steps[random.bounded(9)]; });

            const auto total = static_cast<quint32>(elementCount(view.shape));
            const std::uint32_t first = random.bounded(total);
            Numbers actual(random.bounded(std::min(total - first, 20'000U)) + 1);
            TensorReader(builder.draft(), view).readNumbers(first, actual);
            Numbers expected(actual.size());
            std::ranges::generate(expected, [&, element = first]() mutable { return positionOf(view, element++); });
            QCOMPARE(actual, expected);
        }
    }

    void scalesFollowTheirChannelThroughAView()
    {
        CheckpointBuilder builder("quantized");
        const Quantization::PerChannel channels = {stored<double>(builder, DType::Float64, {2}, {0.5, 2}),
                                                   stored<std::int64_t>(builder, DType::Int64, {2}, {0, 1}), 0};
        const TensorReader reader =
            readerOf(builder, {.view = stored<std::int8_t>(builder, DType::QInt8, {2, 3}, {1, 2, 3, 4, 5, -6}),
                               .quantization = Quantization{.perChannel = channels}});
        QCOMPARE(numbersOf(reader), (Numbers{0.5, 1, 1.5, 6, 8, -14}));
        QCOMPARE(numbersOf(reader.withAxesReversed().sliced(0, 1, 2)), (Numbers{1, 8, 1.5, -14}));
    }

    void repeatedCoordinatesAddUp()
    {
        CheckpointBuilder builder("sparse");
        const TensorView indices = stored<std::int64_t>(builder, DType::Int64, {2, 3}, {1, 0, 1, 2, 1, 2});
        const TensorReader reader =
            readerOf(builder, {.view = stored<std::uint16_t>(builder, DType::Float16, {3}, {0x3C00, 0x4000, 0x4200}),
                               .sparsity = Sparsity{.shape = {2, 3}, .indices = {indices}}});
        QCOMPARE(numbersOf(reader), (Numbers{0, 2, 0, 0, 0, 4}));
        QCOMPARE(numbersOf(reader.distinctValues().values), (Numbers{2, 4}));
        QCOMPARE(reader.distinctValues().zeros, 4U);
    }

    void aSparseIndexOutOfRangeIsDamage()
    {
        CheckpointBuilder builder("sparse");
        const TensorView indices = stored<std::int64_t>(builder, DType::Int64, {1, 1}, {-1});
        const TensorReader reader = readerOf(builder, {.view = stored<float>(builder, DType::Float32, {1}, {1}),
                                                       .sparsity = Sparsity{.shape = {4}, .indices = {indices}}});
        QVERIFY_THROWS_EXCEPTION(Error, numbersOf(reader));
    }

    void aBroadcastIsReadOnceAndNeverWalked()
    {
        CheckpointBuilder builder("broadcast");
        TensorView view = stored<float>(builder, DType::Float32, {2}, {1, 3});
        view.shape = {500'000'000, 2, 1'000'000'000};
        view.strides = {0, 1, 0};
        const TensorReader reader = readerOf(builder, {.view = view});
        QCOMPARE(numbersOf(reader.distinctValues().values), (Numbers{1, 3}));
        QCOMPARE(reader.distinctValues().repeats, 500'000'000'000'000'000U);
        QVERIFY_THROWS_EXCEPTION(Error, reader.asBytes());
    }

    void decompressesAtAnyOffset()
    {
        constexpr std::size_t elements = 50'000;
        Bytes plain(4 * elements + 3);
        std::ranges::generate(plain, [random = QRandomGenerator(2)]() mutable { return std::byte(random.bounded(9)); });
        Bytes shuffled = plain;
        for (std::size_t i = 0; i < 4 * elements; ++i)
            shuffled[i % 4 * elements + i / 4] = plain[i];

        const SharedBytes source = unshuffled(decompressed(Compression::Zlib, zlibOf(shuffled), plain.size()), 4);
        for (const ByteRange range : {ByteRange{150'001, 50'002}, {3, 6}, {0, plain.size()}, {200'001, 1}})
            QVERIFY(std::ranges::equal(source->read(range), std::span(plain).subspan(range.offset, range.size)));
    }

    void aStreamMustHaveItsStatedSize()
    {
        const SharedBytes stream = zlibOf(Bytes(100));
        QVERIFY_THROWS_EXCEPTION(Error, decompressed(Compression::Zlib, stream, 99)->read({0, 99}));
        QVERIFY_THROWS_EXCEPTION(Error, decompressed(Compression::Zlib, stream, 101)->read({0, 101}));
        QVERIFY_THROWS_EXCEPTION(Error, decompressed(Compression::Zlib, slice(stream, {0, 6}), 100)->read({0, 100}));
        QVERIFY_THROWS_EXCEPTION(Error, decompressed(Compression::Zlib, stream, gibibyte));
    }
};

QTEST_APPLESS_MAIN(TestValues)
#include "tst_values.moc"

#include "model/analysis/compare/difference_task.h"
#include "model/io/error.h"
#include "model/values/element.h"
#include "tests/support/checkpoints.h"

#include <QRandomGenerator>
#include <QScopeGuard>
#include <QTest>

#include <hwy/targets.h>

#include <atomic>
#include <complex>
#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

using Exact = std::complex<long double>;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

template <typename Number>
TensorReader vectorOf(DType dtype, const std::vector<Number>& numbers)
{
    return {inMemory(bytesOf(numbers)), dtype, {numbers.size()}};
}

Exact exactOf(const Value& value)
{
    if (value.isSequence())
        return {value.items[0].real, value.items[1].real};
    if (value.kind == Value::Kind::Real)
        return value.real;
    if (value.dtype == DType::UInt64)
        return static_cast<long double>(static_cast<std::uint64_t>(value.integer));
    return static_cast<long double>(value.integer);
}

/// Elements in row-major order, and a reader that finds them in a random layout.
struct Sample {
    DType dtype;
    Bytes elements;

    Exact at(std::uint64_t position) const
    {
        return exactOf(elementValue(dtype, ByteSpan(elements).subspan(position * sizeOf(dtype), sizeOf(dtype))));
    }

    TensorReader scattered(const Shape& shape, QRandomGenerator& random) const
    {
        std::vector<std::size_t> order(shape.size());
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin(), order.end(), random);
        Strides strides(shape.size());
        std::uint64_t room = 1 + random.bounded(2);
        for (const std::size_t axis : order) {
            strides[axis] = room;
            room = room * shape[axis] + random.bounded(2);
        }

        const std::size_t size = sizeOf(dtype);
        const std::uint64_t offset = random.bounded(9);
        const bool bigEndian = random.bounded(4) == 0;
        Bytes stored = elements;
        if (bigEndian)
            swapByteOrder(dtype, stored);
        Bytes bytes(offset + room * size);
        for (std::uint64_t position = 0; position < elementCount(shape); ++position) {
            std::uint64_t place = 0;
            std::uint64_t rest = position;
            for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
                place += rest % shape[axis] * strides[axis];
            std::memcpy(&bytes[offset + place * size], &stored[position * size], size);
        }
        CheckpointBuilder builder("sample");
        const StorageId storage = builder.addStorage({.bytes = inMemory(bytes),
                                                      .size = bytes.size(),
                                                      .byteOrder = bigEndian ? std::endian::big : std::endian::little});
        return {builder.draft(), TensorView{storage, offset, dtype, shape, strides}};
    }
};

/// Random bits reach every special value and extreme; tame numbers keep any one of them from hiding the rest.
Sample randomSample(DType dtype, std::uint64_t count, bool isTame, QRandomGenerator& random)
{
    Sample sample = {dtype, Bytes(count * sizeOf(dtype))};
    const DType part = infoOf(dtype).component;
    for (std::size_t at = 0; at < sample.elements.size(); at += sizeOf(part)) {
        double number = 0;
        do {
            const std::uint64_t bits = random.generate64() >> (isTame && isInteger(part) ? 59 : 0);
            const std::uint64_t pattern = part == DType::Bool ? bits & 1 : bits;
            std::memcpy(&sample.elements[at], &pattern, sizeOf(part));
            decodeElements(part, ByteSpan(sample.elements).subspan(at, sizeOf(part)), {&number, 1});
        } while (isTame &&
                 (std::isnan(number) || std::abs(number) >= 100 || (!isInteger(part) && std::abs(number) <= 1e-6)));
    }
    return sample;
}

bool isFinite(Exact number)
{
    return std::isfinite(number.real()) && std::isfinite(number.imag());
}

bool isSame(Exact a, Exact b)
{
    const auto same = [](long double x, long double y) { return x == y || (std::isnan(x) && std::isnan(y)); };
    return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

Difference plainDifference(const Sample& a, const Sample& b, std::uint64_t count, Tolerance tolerance)
{
    if (isInteger(a.dtype) && isInteger(b.dtype))
        tolerance = {};
    Difference sum = {.elements = count};
    for (std::uint64_t i = 0; i < count; ++i) {
        const Exact x = a.at(i);
        const Exact y = b.at(i);
        if (isFinite(x) && isFinite(y)) {
            sum.changed += std::abs(y - x) > tolerance.absolute + tolerance.relative * std::abs(x) ? 1 : 0;
            sum.maxAbs = std::max(sum.maxAbs, static_cast<double>(std::abs(y - x)));
            sum.squaresA += std::norm(x);
            sum.squaresB += std::norm(y);
            sum.squaredGaps += std::norm(y - x);
            sum.products += (x * std::conj(y)).real();
        } else if (!isSame(x, y)) {
            ++sum.changed;
            ++sum.nonFiniteChanged;
            sum.newNonFinite += isFinite(x) ? 1 : 0;
        }
    }
    return sum;
}

bool isClose(double actual, double expected)
{
    return actual == expected || std::abs(actual - expected) <= 1e-11 * std::abs(expected);
}

/// Like a compressed stream, and it counts how often it is made to start over.
class Stream final : public ByteSource {
public:
    explicit Stream(Bytes bytes) : m_bytes(std::move(bytes)) {}
    std::uint64_t size() const override { return m_bytes.size(); }
    bool seeksCheaply() const override { return false; }
    int rewinds() const { return m_rewinds; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        m_rewinds += offset < m_next.exchange(offset + out.size()) ? 1 : 0;
        std::memcpy(out.data(), &m_bytes[offset], out.size());
    }

    Bytes m_bytes;
    mutable std::atomic<std::uint64_t> m_next = 0;
    mutable std::atomic<int> m_rewinds = 0;
};

constexpr std::uint64_t rows = 2500;
constexpr std::uint64_t columns = 2100;

/// A matrix of several tiles, stored by rows or by columns, with a spike at [2000, 1111] if `shift` is not zero.
Bytes largeMatrix(bool byColumns, float shift)
{
    std::vector<float> numbers(rows * columns);
    for (std::uint64_t row = 0; row < rows; ++row) {
        for (std::uint64_t column = 0; column < columns; ++column) {
            const float gap = row == 2000 && column == 1111 ? 8 * shift : shift;
            numbers[byColumns ? column * rows + row : row * columns + column] =
                static_cast<float>((row * 31 + column * 17) % 1009) + gap;
        }
    }
    return bytesOf(numbers);
}

} // namespace

class DifferenceTest : public QObject {
    Q_OBJECT

private slots:
    void agreesWithAPlainLoop_data()
    {
        QTest::addColumn<qint64>("target");
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets())
            QTest::newRow(hwy::TargetName(target)) << qint64{target};
    }

    void agreesWithAPlainLoop()
    {
        QFETCH(qint64, target);
        hwy::SetSupportedTargetsForTest(target);
        const auto restore = qScopeGuard([] { hwy::SetSupportedTargetsForTest(0); });
        QRandomGenerator random(2461);
        const auto randomDType = [&] {
            constexpr std::array usual = {DType::Float32, DType::BFloat16, DType::Float16, DType::Float64};
            return random.bounded(2) ? usual.at(random.bounded(4))
                                     : static_cast<DType>(random.bounded(static_cast<int>(DType::QInt8)));
        };

        for (int round = 0; round < 400; ++round) {
            Shape shape(random.bounded(5));
            for (std::uint64_t& length : shape)
                length = random.bounded(shape.size() < 3 ? 110 : 12);
            const std::uint64_t count = elementCount(shape);
            const bool isTame = random.bounded(3) > 0;
            const Sample a = randomSample(randomDType(), count, isTame, random);
            Sample b = randomSample(random.bounded(2) ? a.dtype : randomDType(), count, isTame, random);
            if (a.dtype == b.dtype)
                std::copy_n(a.elements.begin(), random.generate64() % (count + 1) * sizeOf(a.dtype),
                            b.elements.begin());
            const Tolerance tolerance = random.bounded(2) ? Tolerance() : Tolerance{0.1237, 0.3171};

            const Difference expected = plainDifference(a, b, count, tolerance);
            const Difference actual = compareTensors(a.scattered(shape, random), b.scattered(shape, random), tolerance);
            const QByteArray context = QByteArray::number(round) + ": " + nameOf(a.dtype).data() + " and " +
                                       nameOf(b.dtype).data() + ", " + shapeText(shape).c_str();
            QVERIFY2(actual.elements == count && actual.changed == expected.changed, context);
            QVERIFY2(actual.nonFiniteChanged == expected.nonFiniteChanged, context);
            QVERIFY2(actual.newNonFinite == expected.newNonFinite, context);
            QVERIFY2(isClose(actual.maxAbs, expected.maxAbs), context);
            QVERIFY2(isClose(actual.l2(), expected.l2()), context);
            QVERIFY2(isClose(actual.relativeL2(), expected.relativeL2()), context);
            QVERIFY2(std::abs(actual.cosine().value_or(2) - expected.cosine().value_or(2)) < 1e-11, context);
            if (actual.maxAbs > 0) {
                const auto gap = static_cast<double>(std::abs(b.at(actual.maxAbsAt) - a.at(actual.maxAbsAt)));
                QVERIFY2(isClose(gap, expected.maxAbs), context);
            }
            if (actual.nonFiniteChanged > 0) {
                const Exact x = a.at(actual.nonFiniteAt);
                const Exact y = b.at(actual.nonFiniteAt);
                QVERIFY2(!isSame(x, y) && !(isFinite(x) && isFinite(y)), context);
            }
        }
    }

    void givesTheTextbookFigures()
    {
        const Difference difference =
            compareTensors(vectorOf<float>(DType::Float32, {3, 4, 0}), vectorOf<double>(DType::Float64, {3, 4, 12}));
        QCOMPARE(difference.changed, 1U);
        QCOMPARE(difference.l2(), 12.0);
        QCOMPARE(difference.relativeL2(), 12.0 / 5);
        QCOMPARE(difference.cosine().value_or(0), 5.0 / 13);
        QCOMPARE(difference.maxAbsAt, 2U);
    }

    void countsNonFiniteValuesApart()
    {
        const Difference difference =
            compareTensors(vectorOf<double>(DType::Float64, {notANumber, infinity, 1, infinity, 0.0, 2}),
                           vectorOf<double>(DType::Float64, {-notANumber, infinity, notANumber, -infinity, -0.0, 5}));
        QCOMPARE(difference.changed, 3U);
        QCOMPARE(difference.nonFiniteChanged, 2U);
        QCOMPARE(difference.newNonFinite, 1U);
        QCOMPARE(difference.l2(), 3.0);
        QCOMPARE(difference.worstPosition(), std::optional<std::uint64_t>(2));
    }

    void tellsLargeIntegersApartWhateverTheTolerance()
    {
        constexpr std::int64_t large = 1LL << 62;
        const TensorReader a = vectorOf<std::int64_t>(DType::Int64, {large, -1, 7});
        const TensorReader b = vectorOf<std::uint64_t>(DType::UInt64, {large + 1, UINT64_MAX, 7});
        QCOMPARE(compareTensors(a, b, {.absolute = 5, .relative = 0.1}).changed, 2U);
        QCOMPARE(compareTensors(a.sliced(0, 0, 1), b.sliced(0, 0, 1)).maxAbs, 1.0);
    }

    void findsAnElementAcrossTilesOnAnyNumberOfThreads()
    {
        const TensorReader a(inMemory(largeMatrix(false, 0)), DType::Float32, {rows, columns});
        const TensorReader b =
            TensorReader(inMemory(largeMatrix(true, 0.25)), DType::Float32, {columns, rows}).withAxesReversed();
        const Difference alone = compareTensors(a, b, {}, {.threads = 1});
        QCOMPARE(alone.changed, rows * columns);
        QCOMPARE(alone.maxAbs, 2.0);
        QCOMPARE(alone.maxAbsAt, 2000 * columns + 1111);
        QCOMPARE(compareTensors(b, a).maxAbsAt, alone.maxAbsAt);

        const Difference together = compareTensors(a, b, {}, {.threads = 5});
        QVERIFY(together.squaredGaps == alone.squaredGaps && together.products == alone.products);
    }

    void readsACompressedSideStraightThrough()
    {
        const auto stream = std::make_shared<Stream>(largeMatrix(true, 0.25));
        const Difference difference =
            compareTensors(TensorReader(inMemory(largeMatrix(false, 0)), DType::Float32, {rows, columns}),
                           TensorReader(stream, DType::Float32, {columns, rows}).withAxesReversed());
        QCOMPARE(difference.maxAbsAt, 2000 * columns + 1111);
        QCOMPARE(stream->rewinds(), 0);
    }

    void refusesToVisitElementsThatAreOnlyImplied()
    {
        CheckpointBuilder builder("expanded");
        const StorageId storage = builder.addStorage({.bytes = inMemory(Bytes(4)), .size = 4});
        const TensorReader huge(builder.draft(), TensorView{storage, 0, DType::Float32, {1ULL << 50}, {0}});
        QVERIFY_THROWS_EXCEPTION(Error, compareTensors(huge, huge));
    }
};

QTEST_GUILESS_MAIN(DifferenceTest)
#include "tst_difference.moc"

#include "model/analysis/inspect/grid.h"
#include "model/analysis/inspect/quantiles.h"
#include "model/analysis/inspect/ranges.h"
#include "model/analysis/inspect/search.h"
#include "model/analysis/inspect/slices.h"
#include "model/analysis/inspect/subtraction.h"
#include "tests/support/checkpoints.h"

#include <QRandomGenerator>
#include <QTest>

#include <atomic>
#include <cmath>
#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

TensorReader tensorOf(const Numbers& numbers, Shape shape)
{
    return {inMemory(bytesOf(numbers)), DType::Float64, std::move(shape)};
}

TensorReader counting(const Shape& shape)
{
    Numbers numbers(elementCount(shape));
    std::iota(numbers.begin(), numbers.end(), 0);
    return tensorOf(numbers, shape);
}

/// The same elements, stored by columns.
TensorReader columnMajor(const TensorReader& tensor)
{
    const TensorReader reversed = tensor.withAxesReversed();
    return tensorOf(numbersOf(reversed), reversed.shape()).withAxesReversed();
}

/// Zeros that take no memory, and a count of how many were asked for.
class Zeros final : public ByteSource {
public:
    std::uint64_t size() const override { return UINT64_MAX; }
    mutable std::atomic<std::uint64_t> bytesRead = 0;

private:
    void readInside(std::uint64_t /*offset*/, std::span<std::byte> out) const override
    {
        bytesRead += out.size();
        std::ranges::fill(out, std::byte());
    }
};

} // namespace

class InspectionTest : public QObject {
    Q_OBJECT

private slots:
    void startsOnTheAxesOfOneFilter()
    {
        using Axes = std::vector<std::size_t>;
        QCOMPARE(Plane::of({8, 4, 3, 3}, AxisOrder::RowMajor).rowAxes, Axes{2});
        QCOMPARE(Plane::of({3, 3, 4, 8}, AxisOrder::ColumnMajor).columnAxes, Axes{1});
        QCOMPARE(Plane::of({8, 4, 1, 1}, AxisOrder::RowMajor).columnAxes, Axes{1});
        QCOMPARE(Plane::of({7}, AxisOrder::RowMajor).rows(), 7U);
        QCOMPARE(numbersOf(matrixOf(tensorOf({5}, {}), Plane::of({}, AxisOrder::RowMajor))), Numbers{5});
    }

    void findsEveryCellOfASliceAndOfTiles()
    {
        const Shape shape = {2, 3, 4, 5, 6};
        const Plane slice = {shape, {1, 2, 0, 4, 0}, {4}, {2}};
        for (const Plane& plane : {slice, slice.tiled()}) {
            const Numbers numbers = numbersOf(matrixOf(counting(shape), plane));
            QCOMPARE(numbers.size(), plane.rows() * plane.columns());
            for (std::size_t i = 0; i < numbers.size(); ++i) {
                const MatrixCell cell = {i / plane.columns(), i % plane.columns()};
                QCOMPARE(numbers[i], static_cast<double>(positionAt(shape, plane.indexOf(cell))));
                QVERIFY(plane.cellOf(plane.indexOf(cell)) == cell);
            }
        }
        QCOMPARE(slice.tiled().rows(), 12U);
    }

    void aggregatesBlocksInEitherOrder()
    {
        const TensorReader matrix = tensorOf({1, -7, 2, 3, 3, notANumber, 4, 0, 9}, {3, 3});
        const BlockAxis byTwos = BlockAxis::over({0, 3}, 3, 2);
        for (const TensorReader& each : {matrix, columnMajor(matrix)}) {
            const Grid grid = gridOf(each, byTwos, byTwos);
            QCOMPARE(grid.at(0, 0).value(Aggregate::Largest), -7.0);
            QCOMPARE(grid.at(0, 0).value(Aggregate::Mean), 0.0);
            QCOMPARE(grid.at(0, 0).value(Aggregate::RootMeanSquare), std::sqrt(17.0));
            QCOMPARE(grid.at(0, 1).nonFinite, 1U);
            QCOMPARE(grid.at(0, 1).value(Aggregate::Mean), 2.0);
            QCOMPARE(grid.at(1, 0).value(Aggregate::Mean), 2.0);
            QCOMPARE(grid.at(1, 1).value(Aggregate::Largest), 9.0);
        }
    }

    void aggregatesAcrossBandsAndReads()
    {
        const Grid grid =
            gridOf(counting({2000, 700}), BlockAxis::over({5, 1990}, 2000, 3), BlockAxis::over({0, 700}, 700, 9));
        for (std::size_t row = 0; row < grid.rows.blocks(); ++row) {
            for (std::size_t column = 0; column < grid.columns.blocks(); ++column) {
                const Stretch rows = grid.rows.block(row);
                const Stretch columns = grid.columns.block(column);
                QCOMPARE(grid.at(row, column).finite, rows.count * columns.count);
                QCOMPARE(grid.at(row, column).largest, static_cast<double>((rows.end() - 1) * 700 + columns.end() - 1));
            }
        }
    }

    void readsOnlyWhatIsZoomedIn()
    {
        const auto zeros = std::make_shared<Zeros>();
        const Grid grid = gridOf({zeros, DType::Float32, {150'000, 4096}}, BlockAxis::over({90'000, 20}, 150'000, 200),
                                 BlockAxis::over({4000, 10}, 4096, 200));
        QVERIFY(grid.isExact());
        QCOMPARE(zeros->bytesRead.load(), 20U * 10 * 4);
    }

    void selectsExactQuantiles()
    {
        constexpr std::array shares = {0.0, 0.01, 0.5, 0.99, 1.0};
        QRandomGenerator random(55);
        for (const DType dtype : {DType::Float32, DType::Float64, DType::BFloat16, DType::Int32, DType::UInt8}) {
            std::vector<std::uint32_t> bits(20'000);
            random.fillRange(bits.data(), std::ssize(bits));
            const TensorReader reader(inMemory(bytesOf(bits)), dtype, {10'000});
            Numbers sorted = numbersOf(reader);
            std::erase_if(sorted, [](double number) { return !std::isfinite(number); });
            std::ranges::sort(sorted);
            const Numbers quantiles = quantilesOf(reader, shares);
            for (std::size_t i = 0; i < shares.size(); ++i)
                QVERIFY(quantiles[i] == sorted[static_cast<std::size_t>(shares.at(i) * double(sorted.size() - 1))]);
        }
        QVERIFY(quantilesOf(tensorOf({notANumber}, {1}), shares).empty());
    }

    void findsTheNextNonFiniteValue()
    {
        Numbers numbers(100'000);
        numbers[7] = notANumber;
        numbers[90'001] = -HUGE_VAL;
        for (const TensorReader& matrix : {tensorOf(numbers, {250, 400}), columnMajor(tensorOf(numbers, {250, 400}))}) {
            QCOMPARE(findNonFinite(matrix, 7).value_or(0), 7U);
            QCOMPARE(findNonFinite(matrix, 8).value_or(0), 90'001U);
            QCOMPARE(findNonFinite(matrix, 90'002).value_or(0), 7U);
        }
        QVERIFY(!findNonFinite(counting({9}), 9));
    }

    void givesAwkwardValuesARange()
    {
        QVERIFY(histogramRange({2, 2}, false) == (Interval{1, 3}));
        QVERIFY(histogramRange({0, 0}, false).width() > 0);
        QVERIFY(binsOver(histogramRange({0, 1}, true), true, 1000) == (Bins{-0.5, 1.5, 2}));
        QVERIFY(binsOver({-0.5, 999.5}, true, 1000) == (Bins{-0.5, 999.5, 100}));
        QVERIFY(colorRange(summarize(tensorOf({-1, 4}, {2})), false) == (Interval{-4, 4}));
        QVERIFY(colorRange(summarize(tensorOf({1, 4}, {2})), false) == (Interval{1, 4}));
        QVERIFY(colorRange(summarize(tensorOf({notANumber}, {1})), true).width() > 0);
    }

    void subtractsWhateverTheOrder()
    {
        const TensorReader a = columnMajor(tensorOf({1, 2, notANumber, 4, 5, 6}, {1, 2, 3}));
        const TensorReader b = tensorOf({1, 5, notANumber, 3, 5, 6}, {1, 2, 3});
        QCOMPARE(numbersOf(subtracted(a, b)), (Numbers{0, 3, 0, -1, 0, 0}));
        QCOMPARE(histogramOfDifference(a, b, {-3, 3, 6}).counts, (std::vector<std::uint64_t>{0, 0, 1, 4, 0, 1}));

        const auto integer = [](std::int64_t number) {
            return TensorReader(inMemory(bytesOf(std::vector{number})), DType::Int64, {});
        };
        QCOMPARE(numbersOf(subtracted(integer(1LL << 60), integer((1LL << 60) + 1))), Numbers{1});
    }
};

QTEST_GUILESS_MAIN(InspectionTest)
#include "tst_inspection.moc"

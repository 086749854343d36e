#include "model/analysis/statistics/histogram.h"
#include "model/analysis/statistics/kernels.h"
#include "model/analysis/statistics/summary.h"
#include "model/io/read_latency.h"
#include "model/values/element.h"
#include "tests/support/checkpoints.h"

#include <QRandomGenerator>
#include <QTest>

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numeric>

using namespace ckpt;
using namespace ckpt::test;

namespace {

template <typename Number>
TensorReader readerOf(DType dtype, const std::vector<Number>& numbers)
{
    return {inMemory(bytesOf(numbers)), dtype, {numbers.size() * sizeof(Number) / sizeOf(dtype)}};
}

template <typename Number, typename Make>
std::vector<Number> generated(std::size_t count, Make make)
{
    std::vector<Number> numbers(count);
    QRandomGenerator random(3);
    std::ranges::generate(numbers, [&] { return static_cast<Number>(make(random)); });
    return numbers;
}

/// Each of the patterns whose value is wanted, in turn, until there are some thousands.
TensorReader readerOfPatterns(DType dtype, const std::function<bool(double)>& isWanted)
{
    const std::span<const double> values = patternValues(dtype);
    Bytes elements;
    while (elements.size() < 5000) {
        for (std::size_t pattern = 0; pattern < values.size(); ++pattern) {
            if (isWanted(values[pattern]))
                std::ranges::copy(std::as_bytes(std::span(&pattern, 1)).first(sizeOf(dtype)),
                                  std::back_inserter(elements));
        }
    }
    return readerOf(dtype, elements);
}

/// Holds the tuned path against two plain passes in long double.
void compareWithReference(const TensorReader& reader)
{
    Numbers finite = numbersOf(reader);
    const auto nan = std::erase_if(finite, [](double number) { return std::isnan(number); });
    const auto inf = std::erase_if(finite, [](double number) { return std::isinf(number); });
    const long double mean = std::accumulate(finite.begin(), finite.end(), 0.0L) / finite.size();
    long double squares = 0;
    for (const double number : finite)
        squares += (number - mean) * (number - mean);
    const long double deviation = std::sqrt(squares / finite.size());
    const auto [min, max] = std::ranges::minmax(finite);

    const Summary summary = summarize(reader);
    QCOMPARE(summary.nan(), nan);
    QCOMPARE(summary.inf(), inf);
    QCOMPARE(summary.zeros(), static_cast<std::uint64_t>(std::ranges::count(finite, 0.0)));
    QVERIFY(summary.min() == min && summary.max() == max);
    QVERIFY(std::abs(summary.mean() - mean) <= 1e-13L * std::max(std::abs(min), std::abs(max)));
    QVERIFY(std::abs(summary.deviation() - deviation) <= 1e-9L * deviation);

    const double third = max / 3 - min / 3;
    for (const Bins& bins : {Bins{min, max, 64}, Bins{min + third, max - third, 7}, Bins{min, max, 3000}}) {
        Numbers edges(bins.count);
        std::ranges::generate(edges, [&, index = 0U]() mutable { return bins.edge(index++); });
        std::vector<std::uint64_t> counts(bins.count);
        for (const double number : finite) {
            if (number >= bins.low && number <= bins.high)
                ++counts[std::ranges::upper_bound(edges, number) - edges.begin() - 1];
        }
        const Histogram histogram = histogramOf(reader, bins);
        QCOMPARE(histogram.counts, counts);
        QCOMPARE(std::accumulate(counts.begin(), counts.end(), histogram.below + histogram.above), finite.size());
    }
}

void addTargetRows()
{
    QTest::addColumn<qint64>("target");
    for (const auto target : hwy::SupportedAndGeneratedTargets())
        QTest::newRow(hwy::TargetName(target)) << static_cast<qint64>(target);
}

void useTargetOfRow()
{
    QFETCH(qint64, target);
    hwy::SetSupportedTargetsForTest(target);
}

} // namespace

class TestStatistics : public QObject {
    Q_OBJECT

private slots:
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void widensEveryHalf_data() { addTargetRows(); }
    void widensEveryHalf()
    {
        useTargetOfRow();
        std::vector<std::uint16_t> patterns(65536);
        std::iota(patterns.begin(), patterns.end(), 0);
        std::vector<float> floats(patterns.size());
        for (const DType dtype : {DType::Float16, DType::BFloat16}) {
            kernels::widenHalves(dtype, patterns, floats.data());
            QVERIFY(std::ranges::equal(floats, patternValues(dtype),
                                       [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }));
        }
    }

    void agreesOnRandomBitsOfEveryDType_data() { addTargetRows(); }
    void agreesOnRandomBitsOfEveryDType()
    {
        useTargetOfRow();
        const auto bits =
            generated<std::uint64_t>(10'006, [](QRandomGenerator& random) { return random.generate64(); });
        for (const DTypeInfo& info : knownDTypes())
            compareWithReference(readerOf(info.dtype, bits));
    }

    void agreesOnFiniteNarrowFloats_data() { addTargetRows(); }
    void agreesOnFiniteNarrowFloats()
    {
        useTargetOfRow();
        for (const DType dtype : {DType::BFloat16, DType::Float16, DType::Float8E4M3Fn, DType::Float8E5M2}) {
            const auto compareOn = [&](auto isWanted) { compareWithReference(readerOfPatterns(dtype, isWanted)); };
            compareOn([](double number) { return std::isfinite(number); });
            compareOn([](double number) { return number > 0 && number < 0.01; }); // With the subnormal ones.
            compareOn([](double number) { return number < 0 && number > -300; });
            compareOn([](double number) { return number >= 96 && number <= 112; });
            compareOn([](double number) { return !std::isnan(number) && std::abs(number) > 200; });
        }
    }

    void agreesWhereItCountsPatterns()
    {
        const auto bits = generated<std::uint16_t>(530'003, [](QRandomGenerator& random) { return random.generate(); });
        compareWithReference(readerOf(DType::BFloat16, bits));
        compareWithReference(readerOf(DType::Float8E4M3Fn, bits));
        compareWithReference(readerOf(DType::Float8E5M2Fnuz, bits));
    }

    void agreesOnAwkwardNumbers_data() { addTargetRows(); }
    void agreesOnAwkwardNumbers()
    {
        useTargetOfRow();
        const auto around = [](double centre, double spread) {
            return [=](QRandomGenerator& random) { return centre + spread * (random.generateDouble() - 0.5); };
        };
        compareWithReference(readerOf(DType::Float32, generated<float>(100'003, around(0.01, 0.3))));
        compareWithReference(readerOf(DType::Float32, generated<float>(20'001, around(1e6, 10))));
        compareWithReference(
            readerOf(DType::Float32, generated<float>(20'001, around(9, 1)))); // Just near enough to 0.
        compareWithReference(readerOf(DType::Float32, generated<float>(20'001, around(0, 1e-40))));
        compareWithReference(readerOf(DType::Float64, generated<double>(20'001, around(1e9, std::sqrt(12)))));
        compareWithReference(readerOf(DType::Float64, generated<double>(5'001, around(0, 1e-200))));
        compareWithReference(readerOf(DType::Float64, generated<double>(5'001, around(0, 1e308))));

        // Each of these lies exactly on the edge of a bin.
        const auto onEdges = [](QRandomGenerator& random) { return random.bounded(-32, 33) * 0.25; };
        compareWithReference(readerOf(DType::Float32, generated<float>(20'001, onEdges)));
    }

    void binsTheNeighboursOfEveryEdge_data() { addTargetRows(); }
    void binsTheNeighboursOfEveryEdge()
    {
        useTargetOfRow();
        // Enough of them to be counted in pairs, from one float beside an edge to well outside the margin of doubt.
        const Bins bins = {-0.37F, 1.91F, 64};
        const auto nearEdges = [&](QRandomGenerator& random) {
            const double distance = std::ldexp(random.generateDouble() - 0.5, -random.bounded(12, 28));
            return std::clamp(bins.edge(random.bounded(65)) + distance, bins.low, bins.high);
        };
        std::vector<float> numbers = generated<float>(150'001, nearEdges);
        std::ranges::copy(std::array{NAN, -NAN, INFINITY, -INFINITY}, numbers.begin() + 1000);
        compareWithReference(readerOf(DType::Float32, numbers));
    }

    void aConstantHasNoDeviation()
    {
        const Summary summary = summarize(readerOf(DType::Float32, std::vector<float>(10'000, 0.1F)));
        QVERIFY(summary.deviation() == 0 && summary.mean() == 0.1F);
    }

    void doesNotDependOnTheThreadCount()
    {
        const TensorReader reader =
            readerOf(DType::Float64,
                     generated<double>(2'500'000, [](QRandomGenerator& random) { return random.generateDouble(); }));
        const Summary alone = summarize(reader, {.threads = 1});
        for (const unsigned threads : {2U, 7U}) {
            const Summary shared = summarize(reader, {.threads = threads});
            QVERIFY(shared.mean() == alone.mean() && shared.deviation() == alone.deviation());
        }
    }

    void slowStorageGetsMoreThreadsAndTheSameFigures()
    {
        using namespace std::chrono_literals;
        const auto noteReads = [](int count, std::chrono::nanoseconds duration) {
            for (int i = 0; i < count; ++i)
                noteRead(256 * kibibyte, duration);
        };
        const TensorReader reader =
            readerOf(DType::Float64,
                     generated<double>(700'001, [](QRandomGenerator& random) { return random.generateDouble(); }));
        const Summary quick = summarize(reader);
        noteReads(2, 2ms);
        QVERIFY(!readsAreSlow());
        noteReads(100, 2ms);
        QCOMPARE(Execution().forReading().threadCount(), 32U);
        QCOMPARE(Execution{.threads = 3}.forReading().threadCount(), 3U);
        const Summary slow = summarize(reader);
        QVERIFY(slow.mean() == quick.mean() && slow.deviation() == quick.deviation());
        noteReads(40, 30us);
        QCOMPARE(Execution().forReading().threadCount(), Execution().threadCount());
    }
};

QTEST_APPLESS_MAIN(TestStatistics)
#include "tst_statistics.moc"

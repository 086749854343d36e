#include "model/encodings/codes.h"
#include "model/encodings/ggml/block.h"
#include "model/encodings/ggml/block_type.h"
#include "model/encodings/scaling.h"
#include "model/values/element.h"
#include "tests/support/checkpoints.h"

#include <QRandomGenerator>
#include <QTest>

#include <hwy/targets.h>

#include <cmath>
#include <numeric>

using namespace ckpt;
using namespace ckpt::encodings;
using namespace ckpt::test;

namespace {

Bytes randomBytes(std::size_t count)
{
    QRandomGenerator random(1);
    Bytes bytes(count);
    std::ranges::generate(bytes, [&] { return std::byte(random.bounded(256)); });
    return bytes;
}

std::vector<float> part(const Floats& floats, std::uint64_t first, std::size_t count)
{
    std::vector<float> numbers(count);
    floats(first, numbers);
    return numbers;
}

bool areSame(std::span<const float> a, std::span<const float> b)
{
    return std::ranges::equal(a, b, [](float x, float y) {
        return std::isnan(x) ? std::isnan(y) : std::bit_cast<std::uint32_t>(x) == std::bit_cast<std::uint32_t>(y);
    });
}

/// One weight at a time. tests/interop/test_gguf.py holds the unpacking against the gguf package.
std::vector<float> scalarDecoding(const ggml::BlockType& type, ByteSpan blocks)
{
    std::vector<float> weights;
    for (; !blocks.empty(); blocks = blocks.subspan(type.size)) {
        std::array<std::int8_t, 256> codes{};
        std::array<float, 16> scales{};
        std::array<float, 16> minimums{};
        const ggml::Block block(reinterpret_cast<const std::uint8_t*>(blocks.data()), codes.data(), scales.data(),
                                minimums.data());
        type.unpack(type, block, 1);
        for (std::size_t i = 0; i < type.length; ++i) {
            const float level =
                type.levels ? type.levels->at(static_cast<std::uint8_t>(codes[i])) : static_cast<float>(codes[i]);
            const float product = scales[i / groupLength] * level;
            weights.push_back(product - minimums[i / groupLength]);
        }
    }
    return weights;
}

float fieldAt(ByteSpan bytes, std::uint64_t firstBit, unsigned bits)
{
    unsigned field = 0;
    for (unsigned bit = 0; bit < bits; ++bit)
        field |= (std::to_integer<unsigned>(bytes[(firstBit + bit) / 8]) >> (firstBit + bit) % 8 & 1) << bit;
    return static_cast<float>(field);
}

} // namespace

class TestEncodings : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data()
    {
        QTest::addColumn<qint64>("target");
        for (const auto target : hwy::SupportedAndGeneratedTargets())
            QTest::newRow(hwy::TargetName(target)) << static_cast<qint64>(target);
    }

    void init()
    {
        QFETCH_GLOBAL(const qint64, target);
        hwy::SetSupportedTargetsForTest(target);
    }

    void everyBlockTypeEqualsItsScalarForm()
    {
        for (const ggml::BlockType& type : ggml::allBlockTypes()) {
            if (!type.unpack)
                continue;
            const Bytes blocks = randomBytes(300 * type.size);
            const std::vector<float> expected = scalarDecoding(type, blocks);
            const Floats weights = decoded(type, inMemory(blocks));
            QVERIFY2(areSame(part(weights, 0, expected.size()), expected), std::string(type.name).c_str());
            QVERIFY2(areSame(part(weights, 37, 3001), std::span(expected).subspan(37, 3001)),
                     std::string(type.name).c_str());
        }
    }

    void everyHalfIsWidenedExactly()
    {
        for (unsigned pattern = 0; pattern <= UINT16_MAX; ++pattern) {
            const std::array expected = {static_cast<float>(patternValues(DType::Float16)[pattern])};
            QVERIFY(areSame(std::array{ggml::Block::halfOf(static_cast<std::uint16_t>(pattern))}, expected));
        }
    }

    void nibblesAreLookedUpInEitherOrder()
    {
        const Bytes bytes = randomBytes(5000);
        for (const bool isHighFirst : {false, true}) {
            std::vector<float> expected;
            for (std::uint64_t i = 3; i < 9000; ++i)
                expected.push_back(
                    e2m1Levels.at(static_cast<std::size_t>(fieldAt(bytes, 4 * (isHighFirst ? i ^ 1 : i), 4))));
            QVERIFY(areSame(part(nibbles(inMemory(bytes), {e2m1Levels, isHighFirst}), 3, expected.size()), expected));
        }
    }

    void scaledNibblesEqualTheirTwoSteps()
    {
        const SharedBytes bytes = inMemory(randomBytes(5000));
        const Floats scales = groupsOf(1);
        for (const std::uint64_t run : {7, 16, 48, 64}) {
            const Floats expected =
                scaledByTile(nibbles(bytes, {e2m1Levels}), {.columns = 10'000, .tileColumns = run}, {scales});
            const Floats fused = scaledNibbles(bytes, Nibbles{e2m1Levels}, run, scales);
            QVERIFY(areSame(part(fused, 2 * run, 150 * run), part(expected, 2 * run, 150 * run)));
            QVERIFY(areSame(part(fused, 1, 99), part(expected, 1, 99)));
        }
    }

    void runsAreScaledUpToTheirEnds()
    {
        std::vector<float> values(100, 1);
        const std::array<float, 4> scales = {2, 3, 5, 7};
        scaleRuns(values, 5, 37, scales.data());
        for (std::size_t i = 0; i < values.size(); ++i)
            QCOMPARE(values[i], scales.at((i + 32) / 37));
    }

    void codesCrossBytesAndWords()
    {
        constexpr std::uint64_t rows = 32;
        constexpr std::uint64_t width = 11;
        const Bytes bytes = randomBytes(rows * 12);
        for (unsigned bits = 1; bits <= 8; ++bits) {
            std::vector<float> alongRows;
            std::vector<float> downColumns;
            for (std::uint64_t i = 0; i < rows * width; ++i) {
                alongRows.push_back(fieldAt(bytes, i / width * 96 + i % width * bits, bits) - 2);
                Bytes column;
                for (std::size_t word = i % width; word < bits * width; word += width)
                    std::ranges::copy(ByteSpan(bytes).subspan(4 * word, 4), std::back_inserter(column));
                downColumns.push_back(fieldAt(column, i / width * bits, bits) - 2);
            }
            for (const auto& [first, count] : {std::pair{0, 352}, {5, 200}, {113, 4}}) {
                QVERIFY(areSame(part(bitRows(inMemory(bytes), {bits, width, 12, -2}), first, count),
                                std::span(alongRows).subspan(first, count)));
                QVERIFY(areSame(part(bitColumns(inMemory(bytes), bits, width, -2), first, count),
                                std::span(downColumns).subspan(first, count)));
            }
        }
    }

    void aCastRoundsToTheNearestAndATieToTheEven()
    {
        for (const DType dtype : {DType::Float16, DType::BFloat16}) {
            const std::span<const double> values = patternValues(dtype);
            std::vector<float> numbers;
            Numbers expected;
            for (std::size_t low = 0; std::isfinite(values[low + 1]); ++low) {
                const auto middle = static_cast<float>(std::midpoint(values[low], values[low + 1]));
                numbers.insert(numbers.end(),
                               {std::nextafter(middle, 0.0F), middle, -std::nextafter(middle, INFINITY)});
                expected.insert(expected.end(), {values[low], values[low + low % 2], -values[low + 1]});
            }
            numbers.push_back(INFINITY);
            expected.push_back(HUGE_VAL);
            QVERIFY(numbersOf(castTo(dtype, {inMemory(bytesOf(numbers)), DType::Float32, {numbers.size()}})) ==
                    expected);
            QVERIFY(std::isnan(
                numbersOf(castTo(dtype, {inMemory(bytesOf<std::uint32_t>({0x7F80'0001})), DType::Float32, {}}))
                    .front()));
        }
    }
};

QTEST_APPLESS_MAIN(TestEncodings)
#include "tst_encodings.moc"

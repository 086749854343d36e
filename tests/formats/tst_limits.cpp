#include "model/core/limits.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

#include <algorithm>

using namespace ckpt;
using namespace ckpt::test;
using namespace std::string_literals;

namespace {

constexpr std::uint64_t tebibyte = 1024 * gibibyte;

/// A file of any size that takes no memory: `head`, then `unit` over and over, then `tail`.
struct Pattern {
    std::string head;
    std::string unit;
    std::uint64_t count = 0;
    std::string tail{};
};

class PatternFile final : public ByteSource {
public:
    explicit PatternFile(Pattern pattern) : m_pattern(std::move(pattern)) {}

    std::uint64_t size() const override { return tailOffset() + m_pattern.tail.size(); }

private:
    std::uint64_t tailOffset() const { return m_pattern.head.size() + m_pattern.unit.size() * m_pattern.count; }

    ByteSpan runAt(std::uint64_t offset) const
    {
        if (offset < m_pattern.head.size())
            return asBytes(m_pattern.head).subspan(offset);
        if (offset >= tailOffset())
            return asBytes(m_pattern.tail).subspan(offset - tailOffset());
        return asBytes(m_pattern.unit).subspan((offset - m_pattern.head.size()) % m_pattern.unit.size());
    }

    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        for (std::size_t done = 0; done < out.size();) {
            const ByteSpan run = runAt(offset + done);
            const std::size_t size = std::min(run.size(), out.size() - done);
            std::ranges::copy(run.first(size), out.subspan(done).begin());
            done += size;
        }
    }

    Pattern m_pattern;
};

/// Cancels once `budget` bytes have been read, and counts those that are read after that.
class CancellingFile final : public ByteSource {
public:
    CancellingFile(SharedBytes file, std::uint64_t budget) : m_file(std::move(file)), m_budget(budget) {}

    std::uint64_t size() const override { return m_file->size(); }
    std::stop_token token() const { return m_stop.get_token(); }
    std::uint64_t bytesAfterCancel() const { return m_bytesAfterCancel; }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        m_bytesAfterCancel += m_stop.stop_requested() ? out.size() : 0;
        m_bytesRead += out.size();
        if (m_bytesRead > m_budget)
            m_stop.request_stop();
        std::ranges::copy(m_file->read({offset, out.size()}), out.begin());
    }

    SharedBytes m_file;
    std::uint64_t m_budget;
    mutable std::stop_source m_stop;
    mutable std::uint64_t m_bytesRead = 0;
    mutable std::uint64_t m_bytesAfterCancel = 0;
};

std::string littleEndian(std::uint64_t number, std::size_t width)
{
    return std::string(asText(bytesOf<std::uint64_t>({number})).substr(0, width));
}

std::string thousand(const char* text, qsizetype size = -1)
{
    return QByteArray(text, size).repeated(1000).toStdString();
}

/// One variable, which is a document or an array of `unit`s and as large as BSON allows.
Pattern bsonOf(char type, const std::string& unit)
{
    const std::uint64_t count = (INT32_MAX - 16) / unit.size();
    const std::uint64_t inner = count * unit.size() + 5;
    return {littleEndian(inner + 8, 4) + type + "x\0"s + littleEndian(inner, 4), unit, count, "\0\0"s};
}

Pattern safetensorsOf(const std::string& start, const char* member)
{
    const std::string unit = thousand(member);
    constexpr std::uint64_t count = 5000;
    return {littleEndian(start.size() + count * unit.size(), 8) + start, unit, count};
}

bool isCancelled(const std::shared_ptr<CancellingFile>& file)
{
    try {
        readCheckpoint(Input(file, ""), file->token());
        return false;
    } catch (const Error& error) {
        return error.kind() == ErrorKind::Cancelled;
    }
}

} // namespace

/// Most of these files are far too large to read to the end, so a reader with no running budget would never return.
/// tst_julia_crafted.cpp has such files in JLD2, and tests/interop/test_hdf5.py in HDF5.
class TestLimits : public QObject {
    Q_OBJECT

private slots:
    void refusesWithTheLimitsName_data()
    {
        QTest::addColumn<Pattern>("pattern");
        QTest::addColumn<Limit>("limit");
        const auto row = [](const char* name, const Pattern& pattern, const Limit& limit) {
            QTest::newRow(name) << pattern << limit;
        };
        const auto endless = [](const std::string& head, const std::string& unit) {
            return Pattern{head, unit, tebibyte / unit.size()};
        };
        const std::string entries = "(" + thousand("K\1K\1") + "u";
        const std::string legacyStart = "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\2M\xe9\3.\x80\2}.";
        row("pickle, objects", endless("\x80\2}", entries), limits::objects);
        row("pickle, entries", {"\x80\2}", entries, 3000, "."}, limits::nodes);
        row("pickle, one list", {"\x80\2]", "(" + thousand("K\1N") + "e", 3000, "."}, limits::textBytes);
        row("PyTorch", endless(legacyStart + "\x80\2}", entries), limits::objects);
        row("MXNet",
            endless(littleEndian(0x112, 8) + std::string(8, '\0') + littleEndian(tebibyte, 8), thousand("\0", 1)),
            limits::nodes);

        const std::string nulls = thousand("\x0A\0", 2);
        const std::string thousandNulls = "\0"s + littleEndian(nulls.size() + 5, 4) + nulls + '\0';
        row("BSON, one list", bsonOf('\x04', nulls), limits::nodes);
        row("BSON, small lists", bsonOf('\x04', '\x04' + thousandNulls), limits::objects);
        row("BSON, lists under keys", bsonOf('\x03', '\x04' + thousandNulls), limits::nodes);
        row("BSON, small documents", bsonOf('\x03', '\x03' + thousandNulls), limits::nodes);

        const std::string member = "PK\3\4\x14"s + std::string(13, '\0') + littleEndian(1, 4) + littleEndian(1, 4) +
                                   littleEndian(5, 4) + "a.npyx";
        row("NumPy archive", endless("", member), limits::nodes);
        const auto gguf = [](std::uint64_t tensors, std::uint64_t keys) {
            return "GGUF" + littleEndian(3, 4) + littleEndian(tensors, 8) + littleEndian(keys, 8);
        };
        const std::string name = littleEndian(1, 8) + "k";
        const std::string arrayOfArrays = littleEndian(9, 4) + littleEndian(9, 4) + littleEndian(tebibyte, 8);
        row("GGUF, keys", endless(gguf(0, tebibyte), name + std::string(5, '\0')), limits::nodes);
        row("GGUF, tensors", endless(gguf(tebibyte, 0), name + std::string(16, '\0')), limits::nodes);
        row("GGUF, arrays", endless(gguf(0, 1) + name + arrayOfArrays, std::string(1200, '\0')), limits::nodes);
        row("GGUF, tokens",
            endless(gguf(0, 1) + name + littleEndian(9, 4) + littleEndian(8, 4) + littleEndian(tebibyte, 8),
                    littleEndian(92, 8) + std::string(92, 'a')),
            limits::headerBytes);

        row("safetensors, tensors", safetensorsOf("{", R"("":{},)"), limits::nodes);
        row("safetensors, other members", safetensorsOf(R"({"":{},)", R"("":0,)"), limits::nodes);
        row("safetensors, metadata", safetensorsOf(R"({"__metadata__":{)", R"("":"",)"), limits::nodes);
    }

    void refusesWithTheLimitsName()
    {
#ifdef CKPT_SANITIZED
        QSKIP("Reading up to each limit takes minutes under a sanitizer. The other builds do it.");
#endif
        QFETCH(const Pattern, pattern);
        QFETCH(const Limit, limit);
        const SharedCheckpoint file = readCheckpoint(Input(std::make_shared<PatternFile>(pattern), ""));
        QCOMPARE(problemCodes(file->findings()), Names{"over-limit"});
        const std::string message = file->findings().front().message;
        QVERIFY2(message.find(limit.name) != std::string::npos, message.c_str());
    }

    void refusesAnIndexOfShardsToo()
    {
#ifdef CKPT_SANITIZED
        QSKIP("Reading up to the limit is slow under a sanitizer. The other builds do it.");
#endif
        const Scratch scratch;
        const PatternFile index({R"({"metadata":{"total_size":0)", thousand(R"(,"":0)"), 2100});
        const std::string path = scratch.write("model.safetensors.index.json", index.read({0, index.size()}));
        QCOMPARE(problemCodes(openCheckpoint(path)->findings()), Names{"over-limit"});
    }

    void cancelsBeforeTheLimit_data() { refusesWithTheLimitsName_data(); }

    void cancelsBeforeTheLimit()
    {
        QFETCH(const Pattern, pattern);
        const auto file = std::make_shared<CancellingFile>(std::make_shared<PatternFile>(pattern), mebibyte);
        QVERIFY(isCancelled(file));
        QCOMPARE_LT(file->bytesAfterCancel(), mebibyte);
    }

    void cancelsWhileItFollowsAddresses()
    {
        for (const char* name : {"julia/variety.jld2", "containers/variety.h5", "containers/model.jld"})
            QVERIFY(isCancelled(std::make_shared<CancellingFile>(inMemory(readFile(fixture(name))), 8 * kibibyte)));
    }
};

QTEST_APPLESS_MAIN(TestLimits)
#include "tst_limits.moc"

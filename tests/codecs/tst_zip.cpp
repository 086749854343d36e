#include "model/codecs/compression/crc32.h"
#include "model/codecs/zip/archive.h"
#include "model/codecs/zip/writer.h"
#include "model/io/error.h"
#include "tests/support/files.h"

#include <QTest>

#include <map>

using namespace ckpt;
using namespace ckpt::test;
using State = zip::Entry::State;

namespace {

class Zeros final : public ByteSource {
public:
    explicit Zeros(std::uint64_t size) : m_size(size) {}
    std::uint64_t size() const override { return m_size; }

private:
    void readInside(std::uint64_t /*offset*/, std::span<std::byte> out) const override
    {
        std::memset(out.data(), 0, out.size());
    }

    std::uint64_t m_size;
};

/// Keeps only short writes, and reads the rest back as zeros. An archive of any size then fits in memory.
class HollowFile final : public ByteSink, public ByteSource {
public:
    std::uint64_t size() const override { return m_size; }
    void overwrite(std::uint64_t /*offset*/, ByteSpan /*bytes*/) override { QFAIL("The writer must stream."); }

    void write(ByteSpan bytes) override
    {
        if (bytes.size() < kibibyte)
            m_runs[m_size].assign(bytes.begin(), bytes.end());
        m_size += bytes.size();
    }

private:
    void readInside(std::uint64_t offset, std::span<std::byte> out) const override
    {
        std::memset(out.data(), 0, out.size());
        for (const auto& [start, run] : m_runs) {
            for (std::uint64_t at = std::max(start, offset); at < std::min(start + run.size(), offset + out.size());
                 ++at)
                out[at - offset] = run[at - start];
        }
    }

    std::map<std::uint64_t, Bytes> m_runs;
    std::uint64_t m_size = 0;
};

const std::map<std::string, std::string>& sampleEntries()
{
    static const std::map<std::string, std::string> entries = {
        {"a/first", "one"}, {"b/empty", ""}, {"c/lookalike", "xxPK\7\10 and PK\3\4 and PK\5\6 are only values here"}};
    return entries;
}

Bytes sampleArchive()
{
    MemorySink sink;
    zip::Writer writer(sink);
    for (const auto& [name, text] : sampleEntries())
        writer.addText(name, text);
    writer.finish();
    return sink.take();
}

std::string textOf(const zip::Archive& archive, const zip::Entry& entry)
{
    const SharedBytes bytes = archive.open(entry);
    return std::string(asText(bytes->read({0, bytes->size()})));
}

} // namespace

class TestZip : public QObject {
    Q_OBJECT

private slots:
    void readsWhatItWrote()
    {
        const zip::Archive archive(inMemory(sampleArchive()));
        QVERIFY(!archive.damage());
        QCOMPARE(archive.entries().size(), sampleEntries().size());
        for (const auto& [name, text] : sampleEntries()) {
            const zip::Entry& entry = *archive.find(name);
            QCOMPARE(asText(archive.read(entry)), text);
            QCOMPARE(entry.crc32, crc32Of(asBytes(text)));
            QCOMPARE(entry.range.offset % 64, 0U);
        }
    }

    void salvagesEveryCut()
    {
        const Bytes whole = sampleArchive();
        const zip::Archive original(inMemory(whole));
        for (std::size_t size = 0; size < whole.size(); ++size) {
            const zip::Archive cut(slice(inMemory(whole), {0, size}));
            QVERIFY(cut.damage());
            for (const zip::Entry& entry : original.entries()) {
                const zip::Entry* found = cut.find(entry.name);
                const bool isWhole = found && found->state == State::Whole;
                QVERIFY(isWhole || size < entry.range.end() + 16);
                QVERIFY(!isWhole || textOf(cut, *found) == sampleEntries().at(entry.name));
            }
        }
    }

    void aHintGivesACutEntryItsSize()
    {
        const Bytes whole = sampleArchive();
        const std::uint64_t start = zip::Archive(inMemory(whole)).find("a/first")->range.offset;
        const auto hint = [](const zip::Archive& /*soFar*/, const zip::Entry& /*entry*/) { return 3; };
        const zip::Archive cut(slice(inMemory(whole), {0, start + 2}), {}, hint);
        QCOMPARE(cut.entries().front().state, State::Cut);
        QCOMPARE(cut.entries().front().size, 3U);
        QCOMPARE(textOf(cut, cut.entries().front()), "on");
        QCOMPARE(zip::Archive(slice(inMemory(whole), {0, start + 3}), {}, hint).entries().front().state, State::Whole);

        // A download into a file of the full size leaves zeros, which are not the values.
        Bytes unfinished = whole;
        std::ranges::fill(std::span(unfinished).subspan(start + 2), std::byte{0});
        QCOMPARE(zip::Archive(inMemory(unfinished), {}, hint).entries().front().state, State::Misplaced);
    }

    void inflatesWhatIsLeftOfAnEntry()
    {
        const SharedBytes whole = inMemory(readFile(fixture("python/base_compressed.npz")));
        const zip::Archive original(whole);
        const zip::Entry& entry = original.entries().front();
        QCOMPARE(entry.method, zip::Entry::Method::Deflated);
        const zip::Archive cut(slice(whole, {0, entry.range.offset + entry.range.size / 2}));
        const std::string left = textOf(cut, cut.entries().front());
        QVERIFY(left.size() > entry.size / 3);
        QVERIFY(asText(original.read(entry)).starts_with(left));
    }

    void findsDamageThatLeavesTheDirectory()
    {
        Bytes bytes = sampleArchive();
        bytes[zip::Archive(inMemory(bytes)).find("a/first")->range.offset] ^= std::byte{1};
        bytes[zip::Archive(inMemory(bytes)).find("c/lookalike")->headerOffset] ^= std::byte{1};
        const zip::Archive archive(inMemory(bytes));
        QVERIFY_THROWS_EXCEPTION(Error, archive.read(*archive.find("a/first")));
        QCOMPARE(textOf(archive, *archive.find("c/lookalike")), sampleEntries().at("c/lookalike"));
        QCOMPARE(archive.damage()->cure, Cure::PlainExport);
    }

    void holdsAnArchiveToItsOwnLoader()
    {
        Bytes bytes = sampleArchive();
        bytes[asText(bytes).find("PK\1\2") + 34] = std::byte{2}; // The disk, which only miniz looks at.
        QVERIFY(!zip::Archive(inMemory(bytes)).damage());
        QVERIFY(zip::Archive(inMemory(bytes), {}, {}, zip::Loader::Miniz).damage());
    }

    void refusesToGiveDamageAValidChecksum()
    {
        MemorySink sink;
        zip::Writer writer(sink);
        QVERIFY_THROWS_EXCEPTION(Error, writer.add("a", Zeros(4), 0x1234));
    }

    void usesZip64ForSizesAndOffsets()
    {
        static constexpr std::uint64_t size = 4 * gibibyte + 2 * kibibyte;
        const auto file = std::make_shared<HollowFile>();
        zip::Writer writer(*file);
        writer.add("large", Zeros(size));
        writer.addText("beyond", "end");
        const std::uint64_t directory = file->size();
        writer.finish();

        const auto hint = [](const zip::Archive& soFar, const zip::Entry& /*entry*/) {
            return soFar.entries().empty() ? std::optional(size) : std::nullopt;
        };
        for (const std::uint64_t length : {file->size(), directory}) {
            const zip::Archive archive(slice(file, {0, length}), {}, hint);
            QCOMPARE(archive.damage().has_value(), length == directory);
            QCOMPARE(archive.find("large")->size, size);
            QVERIFY(archive.find("large")->crc32);
            QCOMPARE(archive.find("beyond")->range.offset % 64, 0U);
            QCOMPARE(asText(archive.read(*archive.find("beyond"))), "end");
        }
    }
};

QTEST_APPLESS_MAIN(TestZip)
#include "tst_zip.moc"

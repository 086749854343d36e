#include "model/codecs/compression/crc32.h"
#include "model/codecs/compression/decompressed.h"
#include "model/io/error.h"

#include <QTest>

using namespace ckpt;

namespace {

SharedBytes streamOf(const QByteArray& bytes)
{
    const ByteSpan span = asBytes(std::string_view(bytes.data(), bytes.size()));
    return inMemory(Bytes(span.begin(), span.end()));
}

/// The definition, a bit at a time.
std::uint32_t plainCrc(CrcKind kind, ByteSpan bytes)
{
    std::uint32_t sum = UINT32_MAX;
    for (const std::byte byte : bytes) {
        sum ^= std::to_integer<std::uint32_t>(byte);
        for (int bit = 0; bit < 8; ++bit)
            sum = (sum >> 1) ^ (sum % 2 * (kind == CrcKind::Zip ? 0xEDB8'8320 : 0x82F6'3B78));
    }
    return ~sum;
}

} // namespace

class TestCompression : public QObject {
    Q_OBJECT

private slots:
    void decodesWhatTheToolsWrite_data()
    {
        QTest::addColumn<Compression>("compression");
        QTest::addColumn<QByteArray>("hex");
        QTest::newRow("bzip2") << Compression::Bzip2
                               << QByteArray("425a6839314159265359d03c30c700009f9180400002e00c802000310c080a941a7a98228"
                                             "8f08c1182288a2288f8bb9229c2848681e18638");
        QTest::newRow("xz") << Compression::Xz
                            << QByteArray(
                                   "fd377a585a000004e6d6b4460200210116000000742fe5a3e0013f00105d003b994971eaa6a0"
                                   "75b050ba8a69dd400000e1eb2628172217e000012cc002000000c03127f0b1c467fb0200000000"
                                   "04595a");
        QTest::newRow("lzma") << Compression::Xz
                              << QByteArray("5d00008000ffffffffffffffff003b994971eaa6a075b050ba8a6ac009f7ffff95600000");
        QTest::newRow("lz4") << Compression::Lz4
                             << QByteArray(
                                    "04224d186440a7130000008f77656967687473200800ff2150676874732000000000062233e6");
    }

    void decodesWhatTheToolsWrite()
    {
        QFETCH(Compression, compression);
        QFETCH(QByteArray, hex);
        const QByteArray plain = QByteArray("weights ").repeated(40);
        const auto decode = [&](const QByteArray& stream) {
            return decompressed(compression, streamOf(stream), plain.size())->readText(plain.size());
        };
        QByteArray stream = QByteArray::fromHex(hex);
        QCOMPARE(decode(stream), plain.toStdString());
        QVERIFY_THROWS_EXCEPTION(Error, decode(stream.first(stream.size() / 2)));
        stream[stream.size() / 2] = '\xFF';
        QVERIFY_THROWS_EXCEPTION(Error, decode(stream));
    }

    void eachCrcFollowsItsDefinitionAtEveryLength()
    {
        QCOMPARE(crc32Of(asBytes("123456789")), 0xCBF4'3926);
        QCOMPARE(crc32cOf(asBytes("123456789")), 0xE306'9283);
        Bytes bytes(30'000);
        for (std::size_t i = 0; i < bytes.size(); ++i)
            bytes[i] = static_cast<std::byte>(i * i / 7);
        for (const CrcKind kind : {CrcKind::Zip, CrcKind::Castagnoli}) {
            const std::uint32_t whole = plainCrc(kind, bytes);
            for (const std::size_t cut : {0, 1, 8, 13, 1023, 1024, 12'287, 12'288, 12'289, 24'576, 30'000}) {
                const ByteSpan head = std::span(bytes).first(cut);
                const ByteSpan tail = std::span(bytes).subspan(cut);
                const std::uint32_t ofHead = crcOf(kind, head, 0);
                QCOMPARE(ofHead, plainCrc(kind, head));
                QCOMPARE(crcOf(kind, tail, ofHead), whole);
                QCOMPARE(joinCrcs(kind, ofHead, crcOf(kind, tail, 0), tail.size()), whole);
            }
        }
    }
};

QTEST_APPLESS_MAIN(TestCompression)
#include "tst_compression.moc"

#include "model/codecs/zip/writer.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"
#include "tests/support/platform.h"

#include <QRandomGenerator>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

template <std::size_t Size>
QByteArray raw(const char (&bytes)[Size]) // NOLINT(modernize-avoid-c-arrays): a literal's size includes its zeros.
{
    return {bytes, Size - 1};
}

QByteArray fixtureBytes(std::string_view name)
{
    return QByteArray::fromStdString(std::string(asText(readFile(fixture(name)))));
}

ByteSpan spanOf(const QByteArray& bytes)
{
    return asBytes({bytes.constData(), static_cast<std::size_t>(bytes.size())});
}

QString wordsOf(const Checkpoint& file)
{
    const Finding& finding = file.findings().front();
    return QString::fromStdString(finding.message + "\n" + finding.remedy + "\n" + finding.snippet);
}

/// A gzip stream of one stored block, cut before its checksum.
QByteArray gzipOf(const QByteArray& content)
{
    const auto size = static_cast<quint16>(content.size());
    const std::array<quint16, 2> lengths = {size, static_cast<quint16>(~size)};
    return raw("\x1F\x8B\x08\0\0\0\0\0\0\3\1") + QByteArray(reinterpret_cast<const char*>(lengths.data()), 4) + content;
}

QByteArray zipOf(std::string_view name, const QByteArray& content)
{
    MemorySink sink;
    zip::Writer archive(sink);
    archive.addText(name, content.toStdString());
    archive.finish();
    return QByteArray::fromStdString(std::string(asText(sink.bytes())));
}

QByteArray tarOf(const QByteArray& name)
{
    QByteArray tar(1024, '\0');
    return tar.replace(0, name.size(), name)
        .replace(124, 11, "00000000012")
        .replace(156, 1, "0")
        .replace(257, 5, "ustar");
}

QByteArray randomSafetensors()
{
    std::vector<quint32> values(mebibyte);
    QRandomGenerator(7).fillRange(values.data(), static_cast<qsizetype>(values.size()));
    const QByteArray header = R"({"w":{"dtype":"U32","shape":[1048576],"data_offsets":[0,4194304]}})";
    return QByteArray(1, static_cast<char>(header.size())) + QByteArray(7, '\0') + header +
           QByteArray(reinterpret_cast<const char*>(values.data()), 4 * mebibyte);
}

} // namespace

class TestImpostors : public QObject {
    Q_OBJECT

private slots:
    void namesWhatAFileIs_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QByteArray>("content");
        QTest::addColumn<QString>("code");
        QTest::addColumn<QString>("words");
        const auto row = [](const char* name, const QByteArray& content, const char* code, const char* words) {
            QTest::newRow(name) << QString(name) << content << QString(code) << QString(words);
        };
        const char* foreign = "unsupported-format";
        row("renamed _METADATA", R"({"tree_metadata": {}})", foreign, "one file of an Orbax checkpoint");
        row("first.pth", tarOf("sys_info") + tarOf("pickle"), foreign, "earliest PyTorch");
        row("first, cut.pth", tarOf("sys_info").first(512) + "\x80\2}U\x10protocol_version", foreign,
            "earliest PyTorch");
        row("config.json", "{\n \"model_type\": \"gpt2\"}", foreign, "JSON file");
        row("notes.txt", "Epoch 1\nEpoch 2", foreign, "\"Epoch 1\"");
        row("noise", QByteArray(100, '\xF1') + '\1', foreign, "f1 f1");

        row("empty", {}, "empty-file", "empty");
        row("zeros", QByteArray(5000, '\0'), "zero-filled", "nothing but zeros (5,000 bytes)");
        row("hole", QByteArray(8192, '\0') + "data", "zero-filled", "8,192 zero bytes");
        row("stub", "\x89HD", "truncated", "3 bytes");
        row("BSON stub", "Sw", "truncated", "2 bytes");
        row("zip stub", "PK", "truncated", "2 bytes");
        row("lfs", fixtureBytes("python/model.pt"), "git-lfs-pointer", "26,173 bytes");
        row("it's lfs", fixtureBytes("python/model.pt").replace("\n", "\r\n"), "git-lfs-pointer",
            isWindows ? "=\"it's lfs\"" : "='it'\\''s lfs'");
        row("page", fixtureBytes("python/model.pth"), "web-page", "\"403 Forbidden\"");
        row("long page", "\xEF\xBB\xBF\n<HTML>" + QByteArray(9000, ' ') + "<TITLE id=1>\n A &amp;\n B</TITLE>",
            "web-page", "\"A & B\"");
        row("s3", "<?xml?><Error><Code>AccessDenied</Code><Message>No</Message></Error>", "web-page",
            "AccessDenied No");
        row("json error", R"({"error":"Invalid token"})", "web-page", "Invalid token");
        row("text error", "Entry not found", "web-page", "Entry not found");

        row("a.safetensors.gz", gzipOf(fixtureBytes("python/base.safetensors")), "wrapped", "(safetensors)");
        row("hidden.pt", gzipOf("text"), "wrapped", "hidden.unpacked.pt");
        row("a.tgz", gzipOf(tarOf("run/best.pt")), "wrapped", "run/best.pt");
        row("a.tar", tarOf("best.pt"), "wrapped", "It holds best.pt");
        row("a.zip", zipOf("run/notes.txt", "Epoch 1"), "wrapped", "It holds run/notes.txt");
        row("a.xz", raw("\xFD\x37zXZ\0\0\4"), "truncated", "compressed with xz");
    }

    void namesWhatAFileIs()
    {
        QFETCH(QString, name);
        QFETCH(QByteArray, content);
        QFETCH(QString, code);
        QFETCH(QString, words);
        const Scratch scratch;
        const SharedCheckpoint file = openCheckpoint(scratch.write(name.toStdString(), spanOf(content)));
        QCOMPARE(problemCodes(file->findings()), Names{code.toStdString()});
        QVERIFY2(wordsOf(*file).contains(words), qPrintable(wordsOf(*file)));
        QVERIFY(!formatOf(*file));
    }

    void namesWhatAFolderIs()
    {
        const Scratch scratch;
        scratch.copyFixture("python/base.safetensors");
        QVERIFY(wordsOf(*openCheckpoint(scratch.folder())).contains("It holds 1 save: base.safetensors"));
        scratch.write("saved_model.pb", {});
        QCOMPARE(openCheckpoint(scratch.folder())->format().id, "tensorflow-savedmodel");
    }

    void seesThatAFileWasTreatedAsText_data()
    {
        QTest::addColumn<QByteArray>("content");
        QTest::addColumn<QString>("words");
        for (const char* name :
             {"python/base.safetensors", "python/base.pt", "python/torch_legacy_cuda2.pt", "python/base_compressed.npz",
              "python/base_keras_chunked_gzip.h5", "python/mxnet_v2_gpu2.params", "python/mxnet_1.9_adam_gpu2.states",
              "julia/variety.jld2", "julia/variety.bson"}) {
            const QByteArray sound = fixtureBytes(name);
            const auto row = [&](const char* words, const QByteArray& content) {
                QTest::addRow("%s: %s", name, words) << content << QString(words);
            };
            row("became CR LF", QByteArray(sound).replace("\n", "\r\n"));
            row("became a space", QByteArray(sound).replace('\0', ' '));
            row("replacement characters", QString::fromUtf8(sound.constData(), sound.size()).toUtf8());
            row("iconv", QString::fromLatin1(sound.constData(), sound.size()).toUtf8());
            row("byte-order mark", "\xEF\xBB\xBF" + sound);
        }
        QTest::newRow("HDF5 to Unix") << fixtureBytes("python/base_keras_chunked_gzip.h5").replace("\r\n", "\n")
                                      << "became LF";
        QTest::newRow("JLD2 to Unix") << fixtureBytes("julia/variety.jld2").replace("\r\n", "\n") << "became LF";
        QTest::newRow("values to Unix") << randomSafetensors().replace("\r\n", "\n") << "became LF";
    }

    void seesThatAFileWasTreatedAsText()
    {
        QFETCH(QByteArray, content);
        QFETCH(QString, words);
        const SharedCheckpoint file = readBytes(spanOf(content));
        QCOMPARE(problemCodes(file->findings()), Names{"text-mangled"});
        QVERIFY2(wordsOf(*file).contains(words), qPrintable(wordsOf(*file)));
        QCOMPARE(file->tensorIds().size(), 0U);
    }

    void takesNoCutFileForAMangledOne()
    {
        QCOMPARE(problemCodes(readBytes(spanOf(randomSafetensors().chopped(60)))->findings()), Names{"truncated"});
        const QByteArray tags = QByteArray("é").repeated(200'000);
        const QByteArray wordy =
            raw("\0\0\7\0\0\0\0\0") + R"({"w":{"data_offsets":[0,4]},"__metadata__":{"tags":)" + '"' + tags;
        QVERIFY(problemCodes(readBytes(spanOf(wordy + "\"}}\xFF\xFE."))->findings()).at(0) != "text-mangled");
        for (const std::string set : {"julia", "python"}) {
            for (const std::string& name : listFolder(fixtureRoot() + "/" + set + "/files")) {
                const QByteArray whole = fixtureBytes(joinPath(set, name));
                for (const qsizetype size : {whole.size(), whole.size() / 2, whole.size() / 40}) {
                    const Names codes = problemCodes(readBytes(spanOf(whole).first(size))->findings());
                    QVERIFY2(std::ranges::count(codes, "text-mangled") == 0, name.c_str());
                }
            }
        }
    }
};

QTEST_APPLESS_MAIN(TestImpostors)
#include "tst_impostors.moc"

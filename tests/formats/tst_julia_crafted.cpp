#include "model/codecs/julia/graph.h"
#include "model/core/limits.h"
#include "model/formats/jld2/messages.h"
#include "model/formats/jld2/records.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

namespace spell = jld2::spell;

/// A JLD2 file that no Julia would write.
struct Jld2Parts : jld2::Assembler {
    jld2::Draft links;

    jld2::Label addObject(const jld2::Draft& messages)
    {
        const jld2::Label label = newLabel();
        addHeader(label, messages);
        return label;
    }

    jld2::Label addScalar(const spell::TypeUse& type, const jld2::Draft& element)
    {
        return addObject(spell::datasetStart(type, {}, {}).append(spell::compactLayout(element)));
    }

    static jld2::Draft listOf(const std::vector<jld2::Label>& items)
    {
        jld2::Draft references;
        for (const jld2::Label item : items)
            references.address(item);
        const auto type = spell::TypeUse::plain(spell::referenceType());
        return spell::datasetStart(type, jld2::Dataspace::listOf(items.size()), {})
            .append(spell::compactLayout(references));
    }

    SharedCheckpoint read() { return readBytes(bytes()); }

    Bytes bytes()
    {
        MemorySink sink;
        write("HDF5-based Julia Data Format, version 0.1.1", addObject(spell::groupStart().append(links)), sink);
        return {sink.bytes().begin(), sink.bytes().end()};
    }
};

/// BSON's elements, which are joined with `+`. BSON.jl does not read the keys of an array.
namespace crafted {

std::string length(std::size_t bytes)
{
    return jld2::Draft().number(bytes, 4).bytes();
}

std::string element(char type, const std::string& key, const std::string& value)
{
    return type + key + '\0' + value;
}

std::string enclosed(const std::string& elements)
{
    return length(elements.size() + 5) + elements + '\0';
}

std::string text(const std::string& key, const std::string& letters)
{
    return element('\x02', key, length(letters.size() + 1) + letters + '\0');
}

std::string array(const std::string& key, const std::string& elements)
{
    return element('\x04', key, enclosed(elements));
}

std::string tagged(const std::string& key, const std::string& tag, const std::string& elements)
{
    return element('\x03', key, enclosed(text("tag", tag) + elements));
}

std::string null()
{
    return element('\x0A', "", "");
}

std::string firstShared(const std::string& key = {})
{
    return tagged(key, "backref", element('\x10', "ref", length(1)));
}

std::string type(const std::string& key, const std::string& name)
{
    return tagged(key, "datatype", array("name", text("", name)) + array("params", ""));
}

std::string dict(const std::string& key, const std::string& keys, const std::string& values)
{
    return tagged(key, "struct", type("type", "Base.Dict") + array("data", array("", keys) + array("", values)));
}

std::string times(std::size_t count, const std::string& elements)
{
    std::string all;
    while (count-- > 0)
        all += elements;
    return all;
}

SharedCheckpoint read(const std::string& variables, const std::string& shared = {})
{
    return readBytes(asBytes(enclosed(variables + array("_backrefs", shared))));
}

} // namespace crafted

bool isRefusedFor(const Limit& limit, const Checkpoint& file)
{
    return problemCodes(file.findings()) == Names{"over-limit"} &&
           file.findings().front().message.find(limit.name) != std::string::npos;
}

} // namespace

/// JLD2 and BSON files that no Julia would write, most of them made to get round a limit.
class TestJuliaCrafted : public QObject {
    Q_OBJECT

private slots:
    void countsNestedSequencesAcrossObjects()
    {
        Jld2Parts parts;
        jld2::Label inner = parts.addScalar(spell::TypeUse::plain(spell::referenceType()), jld2::Draft().zeros(8));
        for (int object = 0; object < 300; ++object) {
            std::string type = spell::referenceType();
            jld2::Draft element = jld2::Draft().address(inner);
            for (int level = 0; level < 300; ++level) {
                type = spell::sequenceType(type);
                element = parts.onHeap(1, element);
            }
            inner = parts.addScalar(spell::TypeUse::plain(type), element);
        }
        parts.links = spell::link("deep", inner);
        QVERIFY(isRefusedFor(limits::nesting, *parts.read()));
    }

    void callsAForeignTypeUnsupportedForEachOfItsUsers()
    {
        Jld2Parts parts;
        const jld2::Draft enumeration = jld2::Draft().number(0x38, 4).number(1, 4); // Class 8, of one byte.
        const auto type =
            spell::TypeUse::committed(parts.addObject(spell::message(jld2::MessageType::Datatype, enumeration)));
        for (const char* name : {"first", "second"})
            parts.links.append(spell::link(name, parts.addScalar(type, jld2::Draft().zeros(1))));
        const SharedCheckpoint file = parts.read();
        QCOMPARE(problemCodes(file->findings()), Names{"unsupported-tensor"});
        QCOMPARE(tensorAt(*file, "second").status, TensorStatus::Unsupported);
    }

    void countsSharedTextAtEachUse()
    {
        using namespace crafted;
        const std::string longText(mebibyte, 'x');
        const auto asKeys = [&](std::size_t count) {
            return read(dict("d", times(count, firstShared()), times(count, null())), text("", longText));
        };
        QCOMPARE(valueTextAt(*asKeys(1), "d/" + longText), "none");
        QVERIFY(isRefusedFor(limits::textBytes, *asKeys(50'000)));

        const std::string tuple = tagged("", "tuple", array("data", times(50'000, null())));
        QVERIFY(
            isRefusedFor(limits::textBytes, *read(dict("d", times(1000, firstShared()), times(1000, null())), tuple)));
    }

    void takesAnEndlessTypeNameForDamage()
    {
        using namespace crafted;
        const SharedCheckpoint file = read(type("long", std::string(5000, 'x')) + type("short", "Flux.Dense"));
        QCOMPARE(problemCodes(file->findings()), Names{"malformed"});
        QCOMPARE(valueTextAt(*file, "short"), "Flux.Dense");
    }

    void countsSharedListsAtEachUse()
    {
        using namespace crafted;
        const std::string unequal =
            tagged("", "struct", type("type", "Base.Dict") + array("data", firstShared() + array("", "")));
        const SharedCheckpoint file = read(array("list", times(1000, unequal)), array("", times(50'000, null())));
        QVERIFY(isRefusedFor(limits::objects, *file));
    }

    void countsOverlappingDatasets()
    {
        Jld2Parts parts;
        const jld2::Label values = parts.newLabel();
        parts.addValues(values, jld2::Draft(std::string(mebibyte, 'x')));
        const jld2::Draft messages = spell::datasetStart(spell::TypeUse::plain(spell::opaqueType(mebibyte)), {}, {})
                                         .append(spell::contiguousLayout(values, mebibyte));
        for (int i = 0; i < 600; ++i)
            parts.links.append(spell::link(std::to_string(i), parts.addObject(messages)));
        QVERIFY(isRefusedFor(limits::textBytes, *parts.read()));
    }

    void countsEachListOfReferences()
    {
        constexpr std::uint64_t length = 200'000;
        Jld2Parts parts;
        const jld2::Label undefined = parts.newLabel();
        parts.addValues(undefined, jld2::Draft().zeros(length * sizeof(jld2::Address)));
        const jld2::Draft list =
            spell::datasetStart(spell::TypeUse::plain(spell::referenceType()), jld2::Dataspace::listOf(length), {})
                .append(spell::contiguousLayout(undefined, length * sizeof(jld2::Address)));
        for (int i = 0; i < 10'000; ++i) // Two billion references in all.
            parts.links.append(spell::link(std::to_string(i), parts.addObject(list)));
        QVERIFY(isRefusedFor(limits::objects, *parts.read()));
    }

    void countsArraysBeforeTheTreeIsBuilt()
    {
        julia::Graph graph;
        for (std::uint64_t i = 0; i < limits::nodes.most; ++i)
            graph.keep(julia::Elements());
        QVERIFY_THROWS_EXCEPTION(Error, graph.keep(julia::Elements()));
    }

    void countsOneCopyOfASharedObject()
    {
        using namespace crafted;
        const SharedCheckpoint file = read(firstShared("list"), times(1010, array("", times(20'000, null()))));
        QCOMPARE(problemCodes(file->findings()), Names());
    }

    void opensManyListsThatShareOneLargeItem()
    {
        Jld2Parts parts;
        const jld2::Label item =
            parts.addScalar(spell::TypeUse::plain(spell::opaqueType(60'000)), jld2::Draft().zeros(60'000));
        for (int i = 0; i < 2000; ++i)
            parts.links.append(spell::link(std::to_string(i), parts.addObject(Jld2Parts::listOf({item}))));
        QCOMPARE(problemCodes(parts.read()->findings()), Names());
    }
};

QTEST_GUILESS_MAIN(TestJuliaCrafted)
#include "tst_julia_crafted.moc"

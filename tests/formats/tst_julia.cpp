#include "model/formats/jld2/lookup3.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

const Format& formatOfFixture(std::string_view name)
{
    return *formatOf(*openFixture(name));
}

SharedCheckpoint edited(const SharedCheckpoint& source, const Edits& edits = {})
{
    return readBytes(carryOut(formatOf(*source)->edit(*source, edits, {}).value()));
}

Edits droppingWhatIsLost(const Checkpoint& source)
{
    Edits edits;
    for (const TensorId id : source.tensorIds()) {
        if (source.tensor(id).status != TensorStatus::Ok)
            edits.drops.insert(id);
    }
    return edits;
}

/// The values of each whole tensor, by main name.
std::map<std::string, Numbers> survivorsOf(const Checkpoint& file)
{
    std::map<std::string, Numbers> survivors;
    for (const TensorId id : file.tensorIds()) {
        if (file.tensor(id).status == TensorStatus::Ok)
            survivors[file.pathOf(id)] = numbersOf(TensorReader(file, id));
    }
    return survivors;
}

std::multiset<Numbers> valuesIn(const Checkpoint& file)
{
    std::multiset<Numbers> values;
    for (const auto& [path, numbers] : survivorsOf(file))
        values.insert(numbers);
    return values;
}

/// Changes bytes in a JLD2 object header as its writer would have, so that the checksum still holds.
void patchHeader(Bytes& file, std::size_t position, std::string_view replacement)
{
    std::ranges::copy(asBytes(replacement), file.begin() + static_cast<std::ptrdiff_t>(position));
    const std::size_t start = asText(file).rfind("OHDR", position);
    const std::size_t size = 7 + std::to_integer<std::size_t>(file[start + 6]);
    const std::uint32_t checksum = jld2::lookup3(ByteSpan(file).subspan(start, size));
    std::memcpy(&file[start + size], &checksum, sizeof checksum);
}

template <typename Attempt>
QString refusalOf(Attempt attempt)
{
    try {
        attempt();
    } catch (const Error& error) {
        return error.kind() == ErrorKind::Refused ? error.what() : "";
    }
    return {};
}

void addRows(std::initializer_list<const char*> fixtures)
{
    QTest::addColumn<QByteArray>("name");
    for (const char* name : fixtures)
        QTest::newRow(name) << QByteArray(name);
}

} // namespace

class TestJulia : public QObject {
    Q_OBJECT

private slots:
    void givesOneModelTheSamePathsInBothFormats()
    {
        const SharedCheckpoint jld2 = openFixture("julia/adam_iddict_tied.jld2");
        const SharedCheckpoint bson = openFixture("julia/adam_iddict_tied.bson");
        QCOMPARE(tensorPaths(*jld2), tensorPaths(*bson));
        QVERIFY(survivorsOf(*jld2) == survivorsOf(*bson));
        QCOMPARE(tensorAt(*bson, "opt/state/[model/layers/1/weight]/1").shape(), (Shape{6, 4}));
        QCOMPARE(tensorIdAt(*bson, "model/layers/3/weight"), tensorIdAt(*bson, "model/layers/2/weight"));
        QCOMPARE(tensorPaths(*openFixture("julia/variety_jld2v04.jld2")),
                 tensorPaths(*openFixture("julia/variety.bson")));
    }

    void keepsJuliasAxesAndPlainValues()
    {
        const SharedCheckpoint file = openFixture("julia/variety.jld2");
        QCOMPARE(tensorAt(*file, "ramp").shape(), (Shape{2, 3}));
        QCOMPARE(numbersAt(*file, "ramp"), (Numbers{1, 3, 5, 2, 4, 6}));
        QCOMPARE(valueTextAt(*file, "by_symbol/name"), "résumé");
        QCOMPARE(valueTextAt(*file, "tag"), ":adam");
        // Format 0.1.1 stores nothing for this layer, and only the tuple's type tells of it.
        QCOMPARE(valueTextAt(*openFixture("julia/flux_state_gpu_cuda54_jld2v04.jld2"), "model_state/layers/3"), "()");
    }

    void readsAwkwardValues_data()
    {
        addRows({"julia_awkward/awkward.jld2", "julia_awkward/awkward_jld2v04.jld2", "julia_awkward/awkward.bson"});
    }

    void readsAwkwardValues()
    {
        QFETCH(const QByteArray, name);
        const SharedCheckpoint source = openFixture(name.toStdString());
        for (const SharedCheckpoint& file : {source, edited(source, droppingWhatIsLost(*source))}) {
            QCOMPARE(tensorAt(*file, "mask").dtype(), DType::Bool);
            const Numbers mask = numbersAt(*file, "mask");
            QCOMPARE(std::ranges::count(mask, 1), 25);
            QCOMPARE(mask.back(), 1);
            QCOMPARE(tensorAt(*file, "points").shape(), (Shape{2, 2000}));
            QCOMPARE(numbersAt(*file, "points").back(), -2000);
            QCOMPARE(numbersAt(*file, "sparse/nzval"), (Numbers{5, 7}));
            QCOMPARE(numbersAt(*file, "grid/3"), (Numbers{1, 2, 3}));
            QCOMPARE(valueTextAt(*file, "history/10"), "0.25");
            QCOMPARE(valueTextAt(*file, "long"), "(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)");
            QCOMPARE(valueTextAt(*file, "seen/dict/b"), "none");
            QCOMPARE(tensorIdAt(*file, "ties/first"), tensorIdAt(*file, "ties/second/1"));
            if (name.endsWith(".jld2")) {
                QCOMPARE(valueTextAt(*file, "gaps"), "[1.0, Missing]");
                QCOMPARE(valueTextAt(*file, "lazy/cache"), "#undef");
                QCOMPARE(valueTextAt(*file, "samples/2/loss"), "0.5");
                QCOMPARE(numbersAt(*file, "gpu/moments/[gpu/model/1]/1"), (Numbers{2, 6, 10, 4, 8, 12}));
            }
        }
    }

    void readsMemoryAndBFloat16()
    {
        const SharedCheckpoint file = openFixture("julia_awkward/julia112.jld2");
        QCOMPARE(numbersAt(*file, "memory"), (Numbers{1, 2, 3}));
        QCOMPARE(tensorAt(*file, "bfloat16").dtype(), DType::BFloat16);
        QCOMPARE(numbersAt(*file, "bfloat16"), (Numbers{1, -2.5}));
    }

    void showsTheLayersOfAComponentArrayAsParts()
    {
        const SharedCheckpoint file = openFixture("julia_awkward/components.jld2");
        QCOMPARE(tensorAt(*file, "ps").shape(), Shape{9});
        QCOMPARE(numbersAt(*file, "ps/layer_1/weight"), (Numbers{1, 3, 5, 2, 4, 6}));
        QCOMPARE(numbersAt(*file, "ps/layer_1/bias"), (Numbers{7, 8}));
        QCOMPARE(numbersAt(*file, "ps/scale"), Numbers{9});
        QCOMPARE(file->node(nodeAt(*file, "ps/layer_1/bias")).role, NodeRole::Part);
    }

    void findsTheDevice_data()
    {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QByteArray>("device");
        QTest::addColumn<QByteArray>("advice");
        const auto row = [](const char* name, const char* device, const char* advice) {
            QTest::newRow(name) << "julia/" + QByteArray(name) << QByteArray(device) << QByteArray(advice);
        };
        row("flux_state_mixed_cpu_gpu.jld2", "cuda:1", "Flux, JLD2");
        row("zygote_params_gpu_cuda35.bson", "cuda", "Flux, BSON");
        row("knet_knetarray_pointer_only.bson", "cuda:0", "Knet, BSON");
        row("knet_param_cuarray_pointer_only.jld2", "cuda", "Knet, JLD2");
        row("rocarray_gpu.jld2", "rocm:0", "Flux, JLD2");
        row("mtlarray_gpu_julia110.bson", "mps", "Flux, BSON");
    }

    void findsTheDevice()
    {
        QFETCH(const QByteArray, name);
        QFETCH(const QByteArray, device);
        QFETCH(const QByteArray, advice);
        const SharedCheckpoint file = openFixture(name.toStdString());
        QCOMPARE(deviceNames(*file), Names{device.toStdString()});
        QCOMPARE(problemCodes(file->findings()), Names{"pointer-only"});
        QVERIFY(file->findings().front().snippet.starts_with("using " + advice.toStdString()));
    }

    void namesAFilterThatItLacks()
    {
        Bytes bytes = readFile(fixture("julia/compressed_zstd.jld2"));
        patchHeader(bytes, asText(bytes).find("\x02\x01\x0F\x7D") + 2, "\x04\x7D");
        const SharedCheckpoint file = readBytes(bytes);
        QCOMPARE(problemCodes(file->findings()), Names{"unsupported-tensor"});
        QVERIFY(file->findings().front().message.find("LZ4") != std::string::npos);
        QCOMPARE(survivorsOf(*file).size(), 4U);
    }

    void keepsOnlyWhatAKilledWriterFinished()
    {
        const SharedCheckpoint file = openFixture("julia_awkward/killed_midway.jld2");
        QCOMPARE(problemCodes(file->findings()), Names{"never-closed"});
        QCOMPARE(file->node(nodeAt(*file, "unnamed_1")).name.kind, Segment::Kind::Invented);
        QCOMPARE(numbersAt(*file, "unnamed_1/first"), (Numbers{1, 3, 5, 2, 4, 6}));
        QCOMPARE(valueTextAt(*file, "unnamed_1/epoch"), "7");
        QCOMPARE(tensorAt(*file, "unnamed_1/second").dtype(), DType::Float32);
        // Its bytes are zeros, but it was 9.
        QCOMPARE(tensorAt(*file, "unnamed_1/steps").status, TensorStatus::Corrupt);
    }

    void showsWhatWasThereBeforeAKilledAppend()
    {
        const SharedCheckpoint file = openFixture("julia_awkward/killed_appending.jld2");
        QCOMPARE(problemCodes(file->findings()).front(), "interrupted-append");
        QCOMPARE(numbersAt(*file, "before"), (Numbers{1, 2}));
        QCOMPARE(numbersAt(*file, "unnamed_1/first").size(), 6U);
    }

    void tellsZerosThatWereSavedFromThoseThatWereNot()
    {
        const Bytes whole = readFile(fixture("julia/optimisers_leaf_tree.jld2"));
        const SharedCheckpoint intact = readBytes(whole);
        const ByteRange last =
            intact->storage(tensorAt(*intact, "opt_state/layers/2/bias/state/2").view.storage).extent->range;
        Bytes zeroedEnd = whole;
        std::ranges::fill(std::span(zeroedEnd).subspan(last.offset), std::byte{0});
        QCOMPARE(tensorAt(*readBytes(zeroedEnd), "unnamed_2/layers/2/bias/state/2").status, TensorStatus::Corrupt);

        std::fill_n(zeroedEnd.begin(), 560, std::byte{0}); // As if it had never been closed.
        QCOMPARE(numbersAt(*readBytes(zeroedEnd), "unnamed_2/layers/2/bias/state/2"), (Numbers{0, 0}));
    }

    void mendsADamagedTextHeader()
    {
        Bytes bytes = readFile(fixture("julia/cyclic.jld2"));
        bytes[2] = std::byte{'X'};
        const Scratch scratch;
        const SharedCheckpoint file = openCheckpoint(scratch.write("damaged", bytes));
        QCOMPARE(problemCodes(file->findings()), Names{"malformed"});
        QCOMPARE(problemCodes(edited(file)->findings()), Names());
        QVERIFY(survivorsOf(*edited(file)) == survivorsOf(*openFixture("julia/cyclic.jld2")));
    }

    void trustsNoShapeThatFailsItsChecksum()
    {
        const SharedCheckpoint file = openFixture("julia/damaged_flipped_header_byte.jld2");
        const Tensor& damaged = tensorAt(*file, "model_state/layers/2/weight");
        QCOMPARE(damaged.status, TensorStatus::Corrupt);
        QCOMPARE(damaged.dtype(), DType::Float32);
        QVERIFY(!damaged.shapeIsKnown);
        QCOMPARE(survivorsOf(*file).size(), 21U);
    }

    void salvagesAndExportsEveryCut_data()
    {
        addRows({"julia/adam_iddict_tied.jld2", "julia/adam_iddict_tied.bson", "julia/appended.jld2",
                 "julia/zygote_params_cpu.bson", "julia/knet_host_bytes_in_ptr.jld2", "julia/variety.bson",
                 "julia/closure_julia110.bson", "julia/compressed_shuffle_deflate.jld2",
                 "julia_awkward/awkward_jld2v04.jld2"});
    }

    void salvagesAndExportsEveryCut()
    {
        QFETCH(const QByteArray, name);
        const Bytes whole = readFile(fixture(name.toStdString()));
        const std::multiset<Numbers> original = valuesIn(*readBytes(whole));
        const Scratch scratch;
        std::size_t most = 0;
        for (std::size_t size = whole.size() - 1; size > whole.size() / 20; size -= whole.size() / 97) {
            const SharedCheckpoint cut = openCheckpoint(scratch.write("cut", ByteSpan(whole).first(size)));
            QCOMPARE(problemCodes(cut->findings()), Names{"truncated"});
            const std::multiset<Numbers> survivors = valuesIn(*cut);
            most = std::max(most, survivors.size());

            const SharedCheckpoint exported = edited(cut, droppingWhatIsLost(*cut));
            QCOMPARE(problemCodes(exported->findings()), Names());
            QVERIFY2(valuesIn(*exported) == survivors, QByteArray::number(size));
            QVERIFY2(std::ranges::includes(original, survivors), QByteArray::number(size));
        }
        QVERIFY(most + 1 >= original.size()); // The last byte may be a value's.
    }

    void turnsKeptValuesIntoArrays_data()
    {
        addRows({"julia/cuda63_values_kept.jld2", "julia/knet_host_bytes_in_ptr.jld2",
                 "julia/knet_jld2cuarray_values_kept.jld2", "julia/knet_knetjld_values_kept.jld2",
                 "julia_awkward/awkward_jld2v04.jld2"});
    }

    void turnsKeptValuesIntoArrays()
    {
        QFETCH(const QByteArray, name);
        const SharedCheckpoint source = openFixture(name.toStdString());
        QCOMPARE(deviceNames(*source), Names{"cuda"});
        const SharedCheckpoint exported = edited(source);
        QCOMPARE(deviceNames(*exported), Names());
        QVERIFY(survivorsOf(*exported) == survivorsOf(*source));
        QCOMPARE(exported->properties().front().value, source->properties().front().value);
    }

    void refusesToWriteWhatIsLost()
    {
        const SharedCheckpoint source = openFixture("julia/cuda63_gpu.bson");
        QVERIFY(refusalOf([&] { edited(source); }).contains("model_state/layers/1/weight"));
    }

    void refusesWhatTheFormatCannotHold()
    {
        CheckpointBuilder narrow("narrow");
        addTensor(narrow, rootNode, "scale", DType::Float8E5M2, {1}, Bytes(1));
        const SharedCheckpoint eightBits = std::move(narrow).finish();
        QVERIFY(
            refusalOf([&] { formatOfFixture("julia/cyclic.jld2").write(*eightBits); }).contains("scale (float8_e5m2)"));

        CheckpointBuilder wide("wide");
        const StorageId one = wide.addStorage({.bytes = inMemory(Bytes(4)), .size = 4});
        wide.addName(rootNode, Segment::key("w"), wide.addTensor({.view = {one, 0, DType::Float32, {1U << 29}, {0}}}));
        const SharedCheckpoint twoGibibytes = std::move(wide).finish();
        QVERIFY(refusalOf([&] { formatOfFixture("julia/cyclic.bson").write(*twoGibibytes); }).contains("2 GiB"));
        QVERIFY(formatOfFixture("julia/cyclic.jld2").write(*twoGibibytes).size > 2 * gibibyte);
    }

    void convertsPositionsAndAwkwardNames_data() { addRows({"julia/cyclic.jld2", "julia/cyclic.bson"}); }

    void convertsPositionsAndAwkwardNames()
    {
        QFETCH(const QByteArray, name);
        CheckpointBuilder builder("content");
        const NodeId list = builder.addGroup(rootNode, Segment::key("layers"), GroupKind::List);
        const TensorId weight =
            addTensor(builder, rootNode, "a/b", DType::Int16, {2, 2}, bytesOf<std::int16_t>({1, 2, 3, 4}));
        builder.addName(list, Segment::index(0), weight);
        const NodeId reserved =
            builder.addName(rootNode, Segment::key(name.endsWith("jld2") ? "_types" : "_backrefs"), weight);
        const SharedCheckpoint content = std::move(builder).finish();

        const WritePlan plan = formatOfFixture(name.toStdString()).write(*content);
        const SharedCheckpoint file = readBytes(carryOut(plan));
        QCOMPARE(numbersAt(*file, "layers/0"), (Numbers{1, 2, 3, 4}));
        QCOMPARE(tensorIdAt(*file, "a.b"), tensorIdAt(*file, "layers/0"));
        QCOMPARE(tensorIdAt(*file, plan.flatNames.at(reserved)), tensorIdAt(*file, "layers/0"));
    }
};

QTEST_GUILESS_MAIN(TestJulia)
#include "tst_julia.moc"

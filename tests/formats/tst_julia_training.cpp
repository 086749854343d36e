#include "model/io/error.h"
#include "model/layouts/open.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QRegularExpression>
#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

SharedCheckpoint openRun(const QByteArray& name)
{
    return openFixture("julia_training/" + name.toStdString());
}

/// The plan that keeps Julia's values, for the format that the extension names.
std::optional<WritePlan> planFor(const Checkpoint& source, const QByteArray& extension, const Edits& edits = {})
{
    return editorFor(*formatOf(source), *formatOf(*openRun("resume" + extension)))(source, edits, {});
}

QByteArray extensionOfRun(const QByteArray& name)
{
    return name.mid(name.lastIndexOf('.'));
}

QString refusalOf(const Checkpoint& source, const QByteArray& extension)
{
    try {
        planFor(source, extension);
    } catch (const Error& error) {
        return error.kind() == ErrorKind::Refused ? error.what() : "";
    }
    return {};
}

/// Every entry on a line, with its type or its values.
QStringList linesOf(const Checkpoint& file)
{
    QStringList lines;
    for (const NodeId id : file.subtree()) {
        const Node& node = file.node(id);
        std::string line = file.pathOf(id) + " " + node.typeName;
        if (node.kind == NodeKind::Value)
            line += file.valueAt(id).toString();
        if (node.kind == NodeKind::Tensor) {
            const TensorReader values(file, file.tensorAt(id));
            line += file.pathOf(file.tensorAt(id)) + " " + shapeText(values.shape()); // The main name shows ties.
            for (const double number : numbersOf(values))
                line += " " + std::to_string(number);
        }
        lines.push_back(QString::fromStdString(line));
    }
    return lines;
}

bool mentions(const Bytes& file, std::string_view word)
{
    return asText(file).find(word) != std::string_view::npos;
}

void addRows(std::initializer_list<const char*> names)
{
    QTest::addColumn<QByteArray>("name");
    for (const char* name : names)
        QTest::newRow(name) << QByteArray(name);
}

} // namespace

class TestJuliaTraining : public QObject {
    Q_OBJECT

private slots:
    void fillsReactantsArrays_data()
    {
        addRows({"lux_pjrt.jld2", "lux_pjrt.bson", "lux_pjrt_old.jld2", "lux_ifrt.jld2", "lux_pjrt_jld2v0452.jld2"});
    }

    void fillsReactantsArrays()
    {
        QFETCH(const QByteArray, name);
        const SharedCheckpoint source = openRun(name);
        QCOMPARE(problemCodes(source->findings()), Names{"pointer-only"});
        QCOMPARE(tensorAt(*source, "ps/encoder/weight").dtype(), DType::Float32);
        QCOMPARE(tensorAt(*source, "ps/encoder/weight").shape(), (Shape{4, 3}));
        QVERIFY(source->findings().front().snippet.find("cpu_device()((ps, st, opt_state))") != std::string::npos);
        QVERIFY(refusalOf(*source, extensionOfRun(name)).contains("not in this file"));

        const SharedCheckpoint donor = openRun("lux_cpu.jld2");
        Edits edits;
        for (const TensorId id : source->tensorIds())
            edits.fills.emplace(id, TensorReader(*donor, tensorIdAt(*donor, source->pathOf(id))));
        for (const char* extension : {".jld2", ".bson"}) {
            const Bytes filled = carryOut(planFor(*source, extension, edits).value());
            QCOMPARE(linesOf(*readBytes(filled)), linesOf(*donor));
            QVERIFY(!mentions(filled, "Reactant"));
        }
    }

    void fillsReactantsNumbers_data() { addRows({"lux_numbers.jld2", "lux_numbers.bson"}); }

    void fillsReactantsNumbers()
    {
        QFETCH(const QByteArray, name);
        const SharedCheckpoint source = openRun(name);
        QCOMPARE(tensorAt(*source, "rule/omega").status, TensorStatus::PointerOnly);
        QCOMPARE(tensorAt(*source, "rule/p").dtype(), DType::Float64);
        QCOMPARE(tensorAt(*source, "rule/p").shape(), Shape());

        Edits edits;
        edits.fills.emplace(tensorIdAt(*source, "rule/omega"),
                            TensorReader(inMemory(bytesOf<float>({0.5})), DType::Float32, {}));
        edits.fills.emplace(tensorIdAt(*source, "rule/p"),
                            TensorReader(inMemory(bytesOf<double>({0.25})), DType::Float64, {}));
        const Bytes filled = carryOut(planFor(*source, extensionOfRun(name), edits).value());
        QCOMPARE(linesOf(*readBytes(filled)), linesOf(*openRun("lux_numbers_cpu.jld2")));
        QVERIFY(!mentions(filled, "Reactant"));
    }

    void findsThePointerInAnUnknownArrayType_data() { addRows({"pointers.jld2", "pointers.bson"}); }

    void findsThePointerInAnUnknownArrayType()
    {
        QFETCH(const QByteArray, name);
        const SharedCheckpoint file = openRun(name);
        QCOMPARE(tensorPaths(*file), (Names{"lost", name.endsWith(".jld2") ? "pinned/values" : "pinned/2"}));
        QCOMPARE(tensorAt(*file, "lost").status, TensorStatus::PointerOnly);
        QCOMPARE(tensorAt(*file, "lost").shape(), (Shape{4, 3}));
        QCOMPARE(file->findings().front().tensors.size(), 1U);
    }

    void replacesAGpuGenerator_data()
    {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QByteArray>("device");
        const auto row = [](const char* name, const char* device) {
            QTest::newRow(name) << "generator_" + QByteArray(name) << QByteArray(device);
        };
        for (const char* name : {"cuda5.jld2", "cuda5.bson", "cuda6.jld2", "cuda6.bson"})
            row(name, "cuda");
        row("with_state.jld2", "cuda:0");
        row("rocrand.jld2", "rocm");
        row("reactant.jld2", "xla");
    }

    void replacesAGpuGenerator()
    {
        QFETCH(const QByteArray, name);
        QFETCH(const QByteArray, device);
        const SharedCheckpoint source = openRun(name);
        QCOMPARE(deviceNames(*source), Names{device.toStdString()});
        QCOMPARE(problemCodes(source->findings()), Names());

        const Bytes bytes = carryOut(planFor(*source, extensionOfRun(name)).value());
        const SharedCheckpoint exported = readBytes(bytes);
        QCOMPARE(deviceNames(*exported), Names());
        QCOMPARE(valueTextAt(*exported, "model/layers/2/rng"), "Random.TaskLocalRNG");
        QCOMPARE(valueTextAt(*exported, "st/layer/rng"), "Random.TaskLocalRNG");
        QCOMPARE(valueTextAt(*exported, "model/layers/4/rng/s0"), valueTextAt(*source, "model/layers/4/rng/s0"));
        for (const char* package : {"CUDA", "GPU", "Reactant"})
            QVERIFY2(!mentions(bytes, package), package);
    }

    void namesFieldsInBsonAsJld2Does()
    {
        QCOMPARE(linesOf(*openRun("resume.bson")), linesOf(*openRun("resume.jld2")));
        const auto withoutFunctions = [](const QStringList& lines) {
            return lines.filter(QRegularExpression("^(?!.*/right/)"));
        };
        QCOMPARE(withoutFunctions(linesOf(*openRun("layers.bson"))),
                 withoutFunctions(linesOf(*openRun("layers.jld2"))));
    }

    void keepsStructsBetweenTheFormats_data() { addRows({"resume.jld2", "resume.bson", "resume_jld2v0452.jld2"}); }

    void keepsStructsBetweenTheFormats()
    {
        QFETCH(const QByteArray, name);
        const Scratch scratch;
        const QStringList expected = linesOf(*openRun("resume.jld2"));
        QVERIFY(expected.contains("optimiser/layers/1/weight Optimisers.Leaf"));
        const QByteArray other = name.endsWith(".jld2") ? ".bson" : ".jld2";
        const SharedCheckpoint there =
            openCheckpoint(scratch.write("there", carryOut(planFor(*openRun(name), other).value())));
        QCOMPARE(linesOf(*there), expected);
        QCOMPARE(linesOf(*readBytes(carryOut(planFor(*there, extensionOfRun(name)).value()))), expected);
    }

    void refusesToLoseAStruct()
    {
        QVERIFY(refusalOf(*openRun("own_struct.bson"), ".jld2").contains("the fields of Gate"));
        QVERIFY(refusalOf(*openRun("own_struct_jld2v0452.jld2"), ".bson").contains("the fields of Gate"));
        const SharedCheckpoint converted = readBytes(carryOut(planFor(*openRun("own_struct.jld2"), ".bson").value()));
        QCOMPARE(linesOf(*converted), linesOf(*openRun("own_struct.bson")));
    }

    void readsViews_data() { addRows({"views_elements.jld2", "views_elements.bson", "views_bytes.bson"}); }

    void readsViews()
    {
        QFETCH(const QByteArray, name);
        const SharedCheckpoint source = openRun(name);
        for (const SharedCheckpoint& file :
             {source, readBytes(carryOut(planFor(*source, extensionOfRun(name)).value()))}) {
            QCOMPARE(numbersAt(*file, "ps/weight"), (Numbers{3, 5, 4, 6}));
            QCOMPARE(numbersAt(*file, "ps/bias"), (Numbers{21, 22, 23, 24}));
        }
    }

    void doesNotGuessTheUnitOfAnOffset()
    {
        const SharedCheckpoint file = openRun("views_ambiguous.bson");
        QCOMPARE(tensorAt(*file, "ps/weight").status, TensorStatus::Unsupported);
        QVERIFY(refusalOf(*file, ".bson").contains("elements or bytes"));
    }

    void doesNotCopyAddressesInAnUnreadableStruct()
    {
        const SharedCheckpoint file = openRun("unreadable_gpu.jld2");
        QCOMPARE(tensorAt(*file, "model").status, TensorStatus::Unsupported);
        QVERIFY(!planFor(*file, ".jld2"));
    }

    void takesTrailingBytesForNoDamage_data() { addRows({"resume.jld2", "resume.bson"}); }

    void takesTrailingBytesForNoDamage()
    {
        QFETCH(const QByteArray, name);
        const Bytes whole = readFile(fixture("julia_training/" + name.toStdString()));
        const Scratch scratch;
        for (const Bytes& tail : {Bytes(1, std::byte{'\n'}), Bytes(4096), whole}) {
            Bytes longer = whole;
            longer.insert(longer.end(), tail.begin(), tail.end());
            const SharedCheckpoint file = openCheckpoint(scratch.write("longer", longer));
            QCOMPARE(file->findings().size(), 1U);
            QCOMPARE(file->findings().front().code, FindingCode::TrailingBytes);
            const WritePlan plan = planFor(*file, extensionOfRun(name)).value();
            QCOMPARE(plan.notes.size(), 1U);
            QVERIFY(carryOut(plan) == whole);
        }
    }

    void tellsHowMuchACutTook_data() { addRows({"resume.jld2", "resume.bson"}); }

    void tellsHowMuchACutTook()
    {
        QFETCH(const QByteArray, name);
        const Bytes whole = readFile(fixture("julia_training/" + name.toStdString()));
        for (std::size_t size = 550; size < whole.size(); size += 397) {
            const SharedCheckpoint cut = readBytes(ByteSpan(whole).first(size));
            QCOMPARE(problemCodes(cut->findings()), Names{"truncated"});
            QCOMPARE(cut->findings().front().extent.value().range.end(), whole.size());
            QVERIFY(cut->findings().front().message.find("variables may be missing") != std::string::npos);
        }
    }

    void advisesSavingTheOptimiserToo()
    {
        const auto snippetOf = [](const char* name) {
            return QString::fromStdString(openFixture(name)->findings().front().snippet);
        };
        const QString modern = snippetOf("julia/flux_state_gpu_cuda54.jld2");
        QVERIFY(modern.contains("cpu(opt_state)") && modern.contains("Before Flux 0.13.16"));
        QVERIFY(snippetOf("julia/zygote_params_gpu_cuda35.bson").contains("new => cpu(opt.state[old])"));
        QVERIFY(snippetOf("julia/knet_knetarray_pointer_only.bson").contains("p.opt"));
    }
};

QTEST_GUILESS_MAIN(TestJuliaTraining)
#include "tst_julia_training.moc"

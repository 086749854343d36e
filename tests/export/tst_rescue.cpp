#include "model/core/target_name.h"
#include "model/export/export.h"
#include "model/io/error.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

#include <algorithm>

using namespace ckpt;
using namespace ckpt::test;

namespace {

/// What each path holds, as text: a group's type, a plain value, or a tensor's elements.
using Entries = std::map<std::string, std::string>;

std::string textOf(const Checkpoint& checkpoint, TensorId id)
{
    const SharedBytes bytes = TensorReader(checkpoint, id).asBytes();
    return shapeText(checkpoint.tensor(id).shape()).append(asText(bytes->read({0, bytes->size()})));
}

Entries entriesOf(const Checkpoint& checkpoint)
{
    Entries entries;
    for (const NodeId id : checkpoint.nodeIds()) {
        const Node& node = checkpoint.node(id);
        if (node.role == NodeRole::Metadata)
            continue;
        if (node.kind == NodeKind::Tensor)
            entries[checkpoint.pathOf(id)] = textOf(checkpoint, checkpoint.tensorAt(id));
        else
            entries[checkpoint.pathOf(id)] =
                node.kind == NodeKind::Value ? checkpoint.valueAt(id).toString(SIZE_MAX) : node.typeName;
    }
    return entries;
}

std::set<std::string> survivorsOf(const Checkpoint& cut)
{
    const ScanResults results = scanAll(cut);
    std::set<std::string> survivors;
    for (const TensorId id : cut.tensorIds()) {
        if (results.statusOf(cut, id) == TensorStatus::Ok)
            survivors.insert(textOf(cut, id));
    }
    return survivors;
}

/// Says what is wrong with one entry of a completed file, if anything is.
std::string faultOf(const Checkpoint& result, NodeId id, const Entries& own, const Entries& donor,
                    const std::set<std::string>& survivors, const ExportPreview& preview)
{
    const std::string path = result.pathOf(id);
    const auto isAt = [&](const Entries& entries, const std::string& text) {
        return entries.contains(path) && entries.at(path) == text;
    };
    if (result.node(id).kind == NodeKind::Value) {
        const bool isListed = std::ranges::count(preview.filledValues, path) > 0;
        return isListed || isAt(own, result.valueAt(id).toString(SIZE_MAX)) ? "" : path + " changed unlisted";
    }
    if (result.node(id).kind != NodeKind::Tensor)
        return !own.contains(path) || isAt(own, result.node(id).typeName) ? "" : path + " has another type";

    const std::string text = textOf(result, result.tensorAt(id));
    const bool isListed =
        std::ranges::count(preview.fills, result.pathOf(result.tensorAt(id)), &ExportPreview::Fill::path) > 0;
    if (survivors.contains(own.at(path)))
        return isAt(own, text) && !isListed ? "" : path + " survived, and is not kept";
    return (isAt(own, text) || isAt(donor, text)) && isListed ? "" : path + " is not the donor's, or is unlisted";
}

bool mentions(const Names& sentences, std::string_view words)
{
    return std::ranges::any_of(sentences,
                               [&](const std::string& each) { return each.find(words) != std::string::npos; });
}

} // namespace

class TestRescue : public QObject {
    Q_OBJECT

    SharedCheckpoint opened(std::string_view name, ByteSpan bytes) const
    {
        return openCheckpoint(m_scratch.write(name, bytes));
    }

    SharedCheckpoint cutAt(std::string_view name, std::size_t percent) const
    {
        const Bytes whole = readFile(fixture(name));
        return opened("cut", ByteSpan(whole).first(whole.size() * percent / 100));
    }

    /// Null for a refusal, whose words are kept. The request's target is a name in the scratch folder.
    SharedCheckpoint exported(const SharedCheckpoint& source, ExportRequest request)
    {
        request.target = m_scratch.path(request.target.empty() ? "mended" : request.target);
        request.replaceTarget = true;
        try {
            Export job(source, request);
            m_preview = job.preview();
            job.run();
        } catch (const Error& error) {
            m_refusal = error.what();
            m_remedies = Failure::from(error).remedies;
            return nullptr;
        }
        m_refusal.clear();
        return openCheckpoint(request.target);
    }

    /// A copy of a fixture that has no checksums, with these bytes at the start of one tensor.
    SharedCheckpoint spoiled(std::string_view name, std::string_view path, const Bytes& start) const
    {
        const SharedCheckpoint sound = openFixture(name);
        Bytes file = readFile(sound->path());
        const std::uint64_t offset = sound->storage(tensorAt(*sound, path).view.storage).extent->range.offset;
        std::ranges::copy(start, std::span(file).subspan(offset).begin());
        return opened("spoiled", file);
    }

    bool offersToDrop() const { return m_remedies == std::vector{Remedy{Remedy::Action::DropLost}}; }

    Names warnings() const
    {
        Names messages(m_preview.warnings.size());
        std::ranges::transform(m_preview.warnings, messages.begin(), &ExportPreview::Warning::message);
        return messages;
    }

    Scratch m_scratch;
    ExportPreview m_preview;
    QString m_refusal;
    std::vector<Remedy> m_remedies;

private slots:
    void anyCutIsCompleted_data()
    {
        QTest::addColumn<QString>("name");
        for (const std::string& name : listFolder(fixture("twins/"))) {
            if (name.find("_earlier") == std::string::npos)
                QTest::newRow(name.c_str()) << QString::fromStdString("twins/" + name);
        }
    }

    void anyCutIsCompleted()
    {
        QFETCH(QString, name);
        const Bytes whole = readFile(fixture(name.toStdString()));
        const SharedCheckpoint original = openFixture(name.toStdString());
        const SharedCheckpoint donor = openFixture(name.replace(".", "_earlier.").toStdString());
        const Entries own = entriesOf(*original);
        const Entries donors = entriesOf(*donor);
        const Names problems = problemCodes(exported(original, {})->findings());

        int completed = 0;
        // CKPT_CUTS=100000 tries every byte, which takes minutes.
        const std::size_t cuts =
            qEnvironmentVariableIsSet("CKPT_CUTS") ? qEnvironmentVariableIntValue("CKPT_CUTS") : 40;
        const std::size_t step = (whole.size() / cuts) | 1;
        for (std::size_t size = whole.size() - 1; size > step; size -= step) {
            const SharedCheckpoint cut = opened("cut", ByteSpan(whole).first(size));
            const std::set<std::string> survivors = survivorsOf(*cut);
            const SharedCheckpoint result = exported(cut, {.donor = donor->path()});
            const std::string where = "At " + std::to_string(size) + ": ";
            QVERIFY2(result || survivors.empty(), (where + m_refusal.toStdString()).c_str());
            if (!result)
                continue;
            ++completed;
            QCOMPARE(problemCodes(result->findings()), problems);
            const Entries entries = entriesOf(*result);
            for (const auto& [path, text] : donors)
                QVERIFY2(entries.contains(path) || !own.contains(path), (where + path + " is missing").c_str());
            for (const NodeId id : result->nodeIds()) {
                if (result->node(id).role == NodeRole::Metadata)
                    continue;
                QVERIFY2(own.contains(result->pathOf(id)), (where + result->pathOf(id) + " is new").c_str());
                const std::string fault = faultOf(*result, id, own, donors, survivors, m_preview);
                QVERIFY2(fault.empty(), (where + fault).c_str());
            }
        }
        QCOMPARE_GE(completed, 10);
    }

    void theStartOfAFileIsCompletedByThatFile()
    {
        for (const char* name : {"python/base.pt", "python/base.safetensors", "containers/model.jld",
                                 "containers/variety.h5", "julia/variety.jld2", "python2/protocol0.pkl"}) {
            for (const std::size_t percent : {3, 50}) {
                const SharedCheckpoint result = exported(cutAt(name, percent), {.donor = fixture(name)});
                QVERIFY2(result, qPrintable(m_refusal));
                QCOMPARE(tensorPaths(*result), tensorPaths(*openFixture(name)));
            }
        }
    }

    void theSuggestedCureGivesBackWholeEntries_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"jax/tree.msgpack", "protobuf/places.onnx", "protobuf/frozen.pb", "joblib/stored.zip",
                                 "joblib/gnu.tar", "jls/own_structs_1.12.jls", "torchscript/program_2.8.pt2"})
            QTest::newRow(name) << name;
    }

    void theSuggestedCureGivesBackWholeEntries()
    {
        QFETCH(QString, name);
        const SharedCheckpoint whole = openFixture(name.toStdString());
        const Bytes bytes = readFile(whole->path());
        const SharedCheckpoint cut = opened(fileNameOf(whole->path()), ByteSpan(bytes).first(bytes.size() / 2));
        const std::string target = fileNameOf(taggedTarget(*cut, "mended"));
        const SharedCheckpoint result = exported(cut, {.target = target, .donor = whole->path()});
        QVERIFY2(result, qPrintable(m_refusal));
        QCOMPARE(result->tensorIds().size(), exported(whole, {.target = target})->tensorIds().size());
    }

    void anotherSaveDoesNotPassForTheEntriesThatACutTook()
    {
        const SharedCheckpoint whole = openFixture("jax/tree.msgpack");
        Bytes bytes = readFile(whole->path());
        bytes[whole->storageOf(TensorId{}).extent->range.offset] ^= std::byte{1};
        const SharedCheckpoint cut = opened("cut", ByteSpan(bytes).first(bytes.size() - 70));
        QVERIFY(!exported(cut, {.target = "mended.pt", .donor = whole->path()}));
        QVERIFY2(m_refusal.contains("is another save") && offersToDrop(), qPrintable(m_refusal));
    }

    void anArrayOfTextBecomesAList()
    {
        QCOMPARE(valueTextAt(*exported(openFixture("joblib/plain.joblib"), {.target = "a.pt"}), "labels"), "[yes, no]");
    }

    void plainValuesThatLostTheirNamesKeepTheirValues()
    {
        const SharedCheckpoint result =
            exported(cutAt("twins/run.jld2", 70), {.donor = fixture("twins/run_earlier.jld2")});
        QVERIFY(!mentions(listFolder(m_scratch.folder()), "partial"));
        QCOMPARE(valueTextAt(*result, "epoch"), "7");
        QCOMPARE(valueTextAt(*result, "step"), "700");
        QCOMPARE(tensorAt(*result, "losses").shape(), Shape{7});
        QCOMPARE(tensorIdAt(*result, "extra/tied"), tensorIdAt(*result, "model/layers/1/weight"));
        QVERIFY(std::ranges::count(m_preview.filledValues, "best") == 1);
    }

    void aCutFileOfAddressesIsCompleted()
    {
        const SharedCheckpoint donor = openFixture("julia/flux_state_cpu.jld2");
        for (const std::size_t percent : {80, 85, 90, 95}) {
            const SharedCheckpoint result =
                exported(cutAt("julia/flux_state_gpu_cuda54.jld2", percent), {.donor = donor->path()});
            QVERIFY2(result, qPrintable(m_refusal));
            QVERIFY(entriesOf(*result) == entriesOf(*donor));
        }
    }

    void zerosAtTheEndLoseNoVariableUnnoticed()
    {
        for (const std::string extension : {".jld2", ".bson", ".params"}) {
            const SharedCheckpoint donor = openFixture("twins/run_earlier" + extension);
            Bytes file = readFile(fixture("twins/run" + extension));
            for (std::size_t zeroed = 50; zeroed < file.size() / 2; zeroed += file.size() / 20) {
                std::ranges::fill(std::span(file).last(zeroed), std::byte{0});
                const SharedCheckpoint result = exported(opened("zeroed", file), {.donor = donor->path()});
                QVERIFY(result ? result->children(rootNode).size() == donor->children(rootNode).size()
                               : !m_refusal.isEmpty());
            }
        }
    }

    void zerosAtTheEndAreNotKeptAsValues()
    {
        const SharedCheckpoint own = openFixture("twins/plain.h5");
        const SharedCheckpoint donor = openFixture("twins/plain_earlier.h5");
        Bytes file = readFile(own->path());
        const ByteRange values = own->storage(tensorAt(*own, "fc2/weight").view.storage).extent->range;
        std::ranges::fill(std::span(file).subspan(values.offset + 100), std::byte{0});
        const SharedCheckpoint result = exported(opened("zeroed", file), {.donor = donor->path()});
        QVERIFY2(result, qPrintable(m_refusal));
        QCOMPARE(numbersAt(*result, "fc1/weight"), numbersAt(*own, "fc1/weight"));
        QCOMPARE(numbersAt(*result, "fc2/weight"), numbersAt(*donor, "fc2/weight"));
    }

    void anUndecodedArrayIsLostWithItsLastByte()
    {
        const Bytes whole = readFile(fixture("twins/plain.npz"));
        const SharedCheckpoint cut = opened("cut", ByteSpan(whole).first(asText(whole).find("PK\1\2") - 1));
        QCOMPARE(tensorAt(*cut, "note").status, TensorStatus::Corrupt);
        QCOMPARE(valueTextAt(*exported(cut, {.donor = fixture("twins/plain_earlier.npz")}), "note"), "epoch 3");
    }

    void aCutInTheLastNameLosesNoEntry()
    {
        const Bytes whole = readFile(fixture("twins/zip.pt"));
        const SharedCheckpoint donor = openFixture("twins/zip_earlier.pt");
        const std::size_t name = asText(whole).find("head.bias");
        for (std::size_t size = name; size < name + 40; ++size) {
            const SharedCheckpoint result =
                exported(opened("cut", ByteSpan(whole).first(size)), {.donor = donor->path()});
            QVERIFY(result ? tensorPaths(*result) == tensorPaths(*donor) : offersToDrop());
        }
    }

    void theOtherStepsFollow()
    {
        const SharedCheckpoint result =
            exported(cutAt("twins/run.params", 50),
                     {.target = "a.safetensors", .donor = fixture("twins/run_earlier.params"), .stripPrefix = "fc1."});
        QCOMPARE(numbersAt(*result, "weight"), numbersAt(*openFixture("twins/run.params"), "fc1.weight"));
        QCOMPARE(numbersAt(*result, "head.bias"), numbersAt(*openFixture("twins/run_earlier.params"), "head.bias"));
    }

    void refusesWhatIsNoTwin()
    {
        const std::vector<std::pair<const char*, const char*>> pairs = {
            {"twins/run.jld2", "twins/keyed.jld2"},
            {"twins/run.bson", "julia/zygote_params_cpu.bson"},
            {"twins/run.params", "python/mxnet_v2_gpu2.params"},
            {"twins/plain.npz", "python/base_compressed.npz"},
            {"twins/plain.h5", "twins/gzip.h5"},
            {"twins/protocol2.pkl", "twins/run.states"},
            {"twins/run.jld2", "twins/run.bson"},
            {"twins/compressed.npz", "twins/run.safetensors"}};
        for (const auto& [source, donor] : pairs) {
            QVERIFY2(!exported(cutAt(source, 60), {.donor = fixture(donor)}), source);
            QVERIFY2(offersToDrop(), qPrintable(m_refusal));
        }
    }

    void saysWhenNamesStayLost()
    {
        QVERIFY(exported(cutAt("twins/run.params", 50), {.dropLost = true}));
        QVERIFY(mentions(warnings(), "will not load by name") && mentions(warnings(), "array_0"));
        QCOMPARE(m_preview.warnings.front().remedies, std::vector{Remedy{Remedy::Action::FillFromDonor}});
        QVERIFY(exported(cutAt("twins/plain.npz", 50), {.dropLost = true}));
        QCOMPARE(warnings(), Names());
    }

    void takesNoNaNFromADonor()
    {
        const Bytes nan = bytesOf<float>({std::numeric_limits<float>::quiet_NaN()});
        for (const char* name : {"twins/run.params", "twins/run.safetensors"}) {
            QVERIFY(!exported(cutAt(name, 70), {.donor = spoiled(name, "head.weight", nan)->path()}));
            QVERIFY2(m_refusal.contains("head.weight") && m_refusal.contains("NaN"), qPrintable(m_refusal));
            QVERIFY2(exported(cutAt(name, 70), {.donor = spoiled(name, "fc1.weight", nan)->path()}),
                     qPrintable(m_refusal));
            QVERIFY(mentions(warnings(), "donor is itself non-finite"));
        }
    }

    void findsAVariableUnderAnotherName()
    {
        const auto donorWith = [&](const Names& variables) {
            const SharedCheckpoint state = openFixture("julia/flux_state_cpu.jld2");
            CheckpointBuilder builder("donor");
            for (const std::string& variable : variables) {
                for (const std::string& path : tensorPaths(*state)) {
                    const NodeId id = nodeAt(*state, path);
                    builder.addName(rootNode, Segment::key(variable + state->flatNameOf(id).substr(path.find('/'))),
                                    builder.adoptTensor(*state, state->tensorAt(id)));
                }
            }
            return opened(
                "donor",
                carryOut(formatOf(*openFixture("python/base.safetensors"))->write(*std::move(builder).finish())));
        };
        const SharedCheckpoint source = openFixture("julia/flux_state_gpu_cuda54.jld2");
        const SharedCheckpoint result = exported(source, {.donor = donorWith({"state"})->path()});
        QVERIFY2(result, qPrintable(m_refusal));
        QCOMPARE(tensorPaths(*result), tensorPaths(*source));
        QVERIFY(!exported(source, {.donor = donorWith({"student", "teacher"})->path()}));
    }

    void aLostDirectoryLosesNothing()
    {
        for (const char* name : {"twins/plain.npz", "twins/model.keras"}) {
            const Bytes whole = readFile(fixture(name));
            const SharedCheckpoint result = exported(opened("cut", ByteSpan(whole).first(whole.size() - 30)), {});
            QVERIFY2(result, qPrintable(m_refusal));
            QVERIFY(m_preview.isFaithful() && !mentions(m_preview.notes, "lost"));
            QVERIFY(entriesOf(*result) == entriesOf(*openFixture(name)));
        }
    }

    void tellsHowMuchIsMissing()
    {
        for (const char* name : {"twins/zip.pt", "twins/legacy.pt", "twins/run.safetensors"}) {
            const SharedCheckpoint cut = cutAt(name, 50);
            std::uint64_t missing = 0;
            for (const TensorId id : cut->tensorIds())
                missing += cut->storage(cut->tensor(id).view.storage).bytes ? 0 : cut->tensor(id).byteCount();
            const ByteRange loss = cut->findings().front().extent->range;
            QCOMPARE_GE(loss.size, missing);
            QCOMPARE_LE(loss.end(), readFile(fixture(name)).size());
        }
        QVERIFY(
            cutAt("twins/run.params", 10)->findings().front().message.ends_with("5 arrays, whose sizes are lost too."));
    }

    void mxnetIgnoresWhatFollowsItsNames()
    {
        const Bytes whole = readFile(fixture("twins/run.params"));
        for (const std::byte filler : {std::byte{0}, std::byte{'\n'}}) {
            Bytes file = whole;
            file.resize(file.size() + 100, filler);
            const SharedCheckpoint longer = opened("longer", file);
            QCOMPARE(problemCodes(longer->findings()), Names());
            QVERIFY(readFile(exported(longer, {})->path()) == whole);
            QVERIFY(mentions(m_preview.notes, "100 bytes"));
        }
        for (const std::size_t zeroed : {3, 40, 150}) {
            Bytes file = whole;
            std::ranges::fill(std::span(file).last(zeroed), std::byte{0});
            QCOMPARE(problemCodes(readBytes(file)->findings()), Names{"malformed"});
        }
    }

    void announcesWhatWillNotLoad()
    {
        Bytes file = readFile(fixture("twins/run.params"));
        const SharedCheckpoint sound = readBytes(file);
        const std::uint64_t values = sound->storage(tensorAt(*sound, "head.bias").view.storage).extent->range.offset;
        file.at(values - sizeof(std::int32_t)) = std::byte{10}; // The flag of uint32.
        const SharedCheckpoint source = opened("later.params", file);
        QVERIFY(exported(source, {.target = "same.params"}));
        QVERIFY(mentions(warnings(), "will not load"));
        const SharedCheckpoint converted = exported(source, {.target = "other.safetensors"});
        QCOMPARE(warnings(), Names());
        QVERIFY(!exported(converted, {.target = "back.params"}));
        QVERIFY(m_refusal.contains("head.bias (uint32)"));

        // Here nothing could announce it: the array whose dtype is lost takes the donor's.
        const SharedCheckpoint donor = exported(source, {.target = "bias.npy", .root = "head.bias"});
        const SharedCheckpoint cut = opened("cut", ByteSpan(file).first(values - sizeof(std::int32_t)));
        QVERIFY(!exported(cut, {.target = "filled.params", .donor = donor->path(), .dropLost = true}));
        QVERIFY2(m_refusal.contains("would not load"), qPrintable(m_refusal));
        QVERIFY(!stampOf(m_scratch.path("filled.params")));
    }

    void announcesTheCodeThatItCopies()
    {
        const SharedCheckpoint source = opened("runs.pkl", asBytes("\x80\2]q\1cos\nsystem\nq\2U\4true\x85Ra."));
        QVERIFY2(exported(source, {}), qPrintable(m_refusal));
        QVERIFY(mentions(warnings(), "os.system"));
    }
};

QTEST_APPLESS_MAIN(TestRescue)
#include "tst_rescue.moc"

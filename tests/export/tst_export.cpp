#include "model/analysis/scan/diagnosis.h"
#include "model/core/target_name.h"
#include "model/export/export.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

#include <algorithm>

using namespace ckpt;
using namespace ckpt::test;

namespace {

Verdict verdictOf(const Checkpoint& checkpoint)
{
    return diagnose(checkpoint, scanAll(checkpoint)).verdict;
}

std::multiset<std::pair<double, double>> figuresOf(const Checkpoint& checkpoint)
{
    std::multiset<std::pair<double, double>> figures;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Summary summary = summarize(TensorReader(checkpoint, id));
        figures.emplace(summary.mean(), summary.deviation());
    }
    return figures;
}

bool mentions(const Names& sentences, std::string_view words)
{
    return std::ranges::any_of(sentences,
                               [&](const std::string& each) { return each.find(words) != std::string::npos; });
}

} // namespace

class TestExport : public QObject {
    Q_OBJECT

    /// The request's target is a name in the scratch folder.
    SharedCheckpoint exported(const SharedCheckpoint& source, ExportRequest request)
    {
        request.target = m_scratch.path(request.target);
        request.replaceTarget = true;
        Export job(source, request);
        m_preview = job.preview();
        job.run();
        return openCheckpoint(request.target);
    }

    QString refusal(const char* source, const ExportRequest& request)
    {
        m_remedies.clear();
        try {
            exported(openFixture(source), request);
        } catch (const Error& error) {
            m_remedies = Failure::from(error).remedies;
            return error.kind() == ErrorKind::Refused ? error.what() : "";
        }
        return {};
    }

    Scratch m_scratch;
    ExportPreview m_preview;
    std::vector<Remedy> m_remedies; ///< Of the last refusal.

private slots:
    void aSelectionKeepsPositionsInAList()
    {
        const SharedCheckpoint source = openFixture("julia/flux_state_cpu.jld2");
        const std::string path = "model_state/layers/2/bias";
        const SharedCheckpoint part = exported(source, {.target = "part.jld2", .selected = {path}});
        QCOMPARE(tensorPaths(*part), Names{path});
        QCOMPARE(numbersAt(*part, path), numbersAt(*source, path));
    }

    void everyDeviceTaggedFixtureBecomesHealthy()
    {
        const std::map<std::string_view, std::string_view> successors = {{"pytorch-legacy", "pytorch-zip"},
                                                                         {"jls", "jld2"}};
        int tagged = 0;
        for (const char* set : {"julia/", "python/"}) {
            for (const std::string& name : listFolder(fixture(set))) {
                const SharedCheckpoint source = openFixture(set + name);
                if (verdictOf(*source) != Verdict::DeviceTagged)
                    continue;
                ++tagged;
                const SharedCheckpoint result = exported(source, {.target = fileNameOf(suggestedTarget(*source))});
                QVERIFY2(verdictOf(*result) == Verdict::Healthy, name.c_str());
                QVERIFY2(figuresOf(*result) == figuresOf(*source), name.c_str());
                const std::string_view id = source->format().id;
                QCOMPARE(result->format().id, successors.contains(id) ? successors.at(id) : id);
            }
        }
        QCOMPARE(tagged, 17);
    }

    void aSwapDoesNotMerge()
    {
        const DeviceMap swap = {{{Placement::cuda(0), Placement::cuda(1)}, {Placement::cuda(1), Placement::cuda(0)}}};
        const SharedCheckpoint result =
            exported(openFixture("python/torch_split_cuda0_cuda1.pt"), {.target = "swap.pt", .devices = swap});
        QCOMPARE(result->placementOf(tensorIdAt(*result, "embed.weight")), Placement::cuda(1));
        QCOMPARE(result->placementOf(tensorIdAt(*result, "head.weight")), Placement::cuda(0));
    }

    void saysWhenNothingMovesOrNothingCan()
    {
        const DeviceMap toGpu = {.otherDevices = Placement::cuda(0)};
        QCOMPARE(deviceNames(*exported(openFixture("python/base.pt"), {.target = "same.pt", .devices = toGpu})),
                 Names());
        QVERIFY(mentions(m_preview.notes, "Nothing moves"));
        QVERIFY(refusal("python/torch_zip_cuda2.pt", {.target = "a.safetensors", .devices = toGpu})
                    .contains("cannot record"));
        QVERIFY(
            refusal("julia/cuda63_values_kept.jld2", {.target = "a.jld2", .devices = toGpu}).contains("cannot record"));
    }

    void lostValuesStopItByDefault()
    {
        const std::vector<Remedy> choices = {{Remedy::Action::FillFromDonor}, {Remedy::Action::DropLost}};
        for (const char* name : {"julia/flux_state_gpu_cuda54.jld2", "python/torch_meta_tensors.pt",
                                 "python/damaged_crc_mismatch.pt", "julia/damaged_writer_killed.jld2"}) {
            const QString message = refusal(name, {.target = "refused"});
            QVERIFY2(message.contains("two choices") && !message.contains("--"), name);
            QCOMPARE(m_remedies, choices);
        }
        QVERIFY(!stampOf(m_scratch.path("refused")));
    }

    void fillsFromADonor_data()
    {
        QTest::addColumn<QString>("source");
        QTest::addColumn<QString>("donor");
        const auto row = [](const char* source, const char* donor) { QTest::newRow(source) << source << donor; };
        row("julia/flux_state_gpu_cuda54.jld2", "julia/flux_state_cpu.jld2");
        row("julia/flux_state_gpu_cuda54_jld2v04.jld2", "julia/flux_state_cpu.jld2");
        row("julia/flux_state_mixed_cpu_gpu.jld2", "julia/flux_state_cpu.jld2");
        row("julia/zygote_params_gpu_cuda35.bson", "julia/zygote_params_cpu.bson");
        row("julia/damaged_cut_60.jld2", "julia/flux_state_cpu.jld2");
        row("julia/damaged_flipped_header_byte.jld2", "julia/flux_state_cpu.jld2");
        row("julia/damaged_writer_killed.jld2", "julia/flux_state_cpu.jld2");
        row("python/torch_meta_tensors.pt", "python/base.safetensors");
        row("python/damaged_crc_mismatch.pt", "python/base_fortran_bigendian.npz");
        row("python/damaged_truncated.safetensors", "python/torch_legacy_cuda2.pt");
    }

    void fillsFromADonor()
    {
        QFETCH(QString, source);
        QFETCH(QString, donor);
        const SharedCheckpoint original = openFixture(donor.toStdString());
        const SharedCheckpoint result =
            exported(openFixture(source.toStdString()), {.target = "filled", .donor = original->path()});
        QCOMPARE(verdictOf(*result), Verdict::Healthy);
        QVERIFY(m_preview.fills.empty() || mentions(m_preview.notes, "not the lost ones"));
        for (const std::string& path : tensorPaths(*original))
            QCOMPARE(numbersAt(*result, path), numbersAt(*original, path));
    }

    void aTensorWithNoMatchStopsItUnlessDropped()
    {
        ExportRequest request = {.target = "partial.jld2", .donor = fixture("julia/flux_state_cpu_later_epoch.jld2")};
        const QString message = refusal("julia/flux_state_gpu_cuda54.jld2", request);
        QVERIFY(message.contains("the donor's is float32 9×1×3×12") && message.contains("nothing at this path"));

        request.dropLost = true;
        const SharedCheckpoint result = exported(openFixture("julia/flux_state_gpu_cuda54.jld2"), request);
        QCOMPARE(m_preview.dropped.size(), 2U);
        QCOMPARE(result->tensorIds().size(), 20U);
        QCOMPARE(valueTextAt(*result, "model_state/layers/2/weight"), "none");
    }

    void whatSurvivesAnyDamageCanBeWritten()
    {
        for (const char* name : {"python/damaged_truncated_zip.pt", "python/damaged_crc_mismatch.pt",
                                 "python/damaged_truncated.safetensors", "julia/damaged_cut_60.bson",
                                 "julia/damaged_cut_60.jld2", "julia/knet_param_cuarray_pointer_only.jld2"}) {
            const SharedCheckpoint source = openFixture(name);
            for (const char* target : {"rest", "rest.pt", "rest.jld2"}) {
                const SharedCheckpoint result = exported(source, {.target = target, .dropLost = true});
                QVERIFY2(verdictOf(*result) == Verdict::Healthy, name);
                QCOMPARE(result->tensorIds().size() + m_preview.dropped.size(), source->tensorIds().size());
            }
        }
    }

    void placeholdersDoNotStopAMove()
    {
        const SharedCheckpoint result =
            exported(openFixture("python/torch_zero3_placeholders.pt"), {.target = "zero.pt"});
        QCOMPARE(deviceNames(*result), Names());
        QCOMPARE(verdictOf(*result), Verdict::PointerOnly);
        QVERIFY(refusal("python/torch_zero3_placeholders.pt", {.target = "zero.safetensors"}).contains("two choices"));
    }

    void stripsAWrappersPrefix()
    {
        const SharedCheckpoint source = openFixture("python/finetuned_module_prefix.pt");
        QCOMPARE(wrapperPrefix(*source), "module.");
        for (const char* target : {"bare.pt", "bare.safetensors"})
            QCOMPARE(numbersAt(*exported(source, {.target = target, .stripPrefix = "module."}), "fc1.bias"),
                     numbersAt(*source, "module.fc1.bias"));
    }

    void keepsEachElementAtItsIndex()
    {
        const SharedCheckpoint result = exported(openFixture("julia/variety.jld2"), {.target = "variety.pt"});
        QCOMPARE(tensorAt(*result, "ramp").shape(), (Shape{2, 3}));
        QCOMPARE(numbersAt(*result, "ramp"), (Numbers{1, 3, 5, 2, 4, 6}));
        QCOMPARE(valueTextAt(*result, "epoch"), "12");
    }

    void namesTheBookkeepingThatStaysBehind()
    {
        exported(openFixture("python/base.safetensors"), {.target = "base.pt"});
        QVERIFY(mentions(m_preview.notes, "left out: __metadata__"));
    }

    void exportsASelection()
    {
        const SharedCheckpoint source = openFixture("python/torch_training_state_cuda2.pt");
        QCOMPARE(tensorPaths(*exported(source, {.target = "part.pt", .root = "model", .selected = {"fc1"}})),
                 (Names{"fc1.weight", "fc1.bias"}));
        const SharedCheckpoint one = exported(source, {.target = "one.npy", .root = "model/fc1.weight"});
        QCOMPARE(numbersOf(TensorReader(*one, TensorId{0})), numbersAt(*source, "model/fc1.weight"));
    }

    void namesADTypeThatTheTargetLacks()
    {
        QVERIFY(refusal("python/torch_dtypes.pt", {.target = "dtypes.safetensors"}).contains("complex128"));
        QVERIFY(!stampOf(m_scratch.path("dtypes.safetensors")));
    }

    void suggestsANameBesideTheSource()
    {
        QCOMPARE(suggestedTarget(*openFixture("containers/keras3.weights.h5")),
                 fixture("containers/keras3.cpu.weights.h5"));
        QCOMPARE(suggestedTarget(*openFixture("python/base.pt")), fixture("python/base.cpu.pt"));
        QCOMPARE(suggestedTarget(*openFixture("python/base.pt"), Placement::cuda(1)), fixture("python/base.cuda1.pt"));
    }
};

QTEST_APPLESS_MAIN(TestExport)
#include "tst_export.moc"

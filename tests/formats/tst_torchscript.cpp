#include "model/analysis/roles/roles.h"
#include "model/analysis/scan/diagnosis.h"
#include "model/core/text.h"
#include "model/export/export.h"
#include "model/formats/contract/zip_members.h"
#include "tests/support/checkpoints.h"
#include "tests/support/files.h"

#include <QTest>

using namespace ckpt;
using namespace ckpt::test;

namespace {

std::string sample(const std::string& name)
{
    return fixture("torchscript/" + name);
}

Verdict verdictOf(const Checkpoint& file)
{
    return diagnose(file, scanAll(file)).verdict;
}

SharedCheckpoint exported(const SharedCheckpoint& source, const ExportRequest& request)
{
    Export(source, request).run();
    return openCheckpoint(request.target);
}

std::string memberOf(const Checkpoint& file, std::string_view ending)
{
    for (const ZipMember& member : membersOf(file.openFiles().front(), {})) {
        if (member.name.ends_with(ending))
            return member.bytes->readText();
    }
    return {};
}

/// The fixture with a text replaced in one member, under a right checksum.
Bytes withReplaced(const std::string& name, std::string_view ending, std::string_view from, std::string_view to)
{
    std::vector<ZipMember> members = membersOf(inMemory(readFile(sample(name))), {});
    for (ZipMember& member : members) {
        if (std::string text = member.bytes->readText(); member.name.ends_with(ending))
            member = {member.name, textInMemory(text.replace(text.find(from), from.size(), to))};
    }
    return carryOut(planZip(std::move(members)));
}

/// The fixture up to the first place that has `mark`.
SharedCheckpoint cutAt(const Scratch& scratch, const std::string& name, std::string_view mark)
{
    const Bytes whole = readFile(sample(name));
    return openCheckpoint(scratch.write("cut_" + name, ByteSpan(whole).first(asText(whole).find(mark))));
}

} // namespace

class TestTorchScript : public QObject {
    Q_OBJECT

private slots:
    void readsEveryLayout_data()
    {
        QTest::addColumn<QString>("format");
        QTest::addColumn<QString>("scale");
        QTest::newRow("scripted.pt") << "torchscript" << "scale";
        QTest::newRow("traced_1.1.pt") << "torchscript" << "CONSTANTS/c0";
        QTest::newRow("program_2.4.pt2") << "pytorch-export" << "constants/scale";
        QTest::newRow("program_2.8.pt2") << "pytorch-export" << "constants/scale";
        QTest::newRow("program_2.16.pt2") << "pytorch-export" << "constants/scale";
    }

    void readsEveryLayout()
    {
        QFETCH(const QString, format);
        QFETCH(const QString, scale);
        const Scratch scratch;
        const SharedCheckpoint file = openCheckpoint(sample(QTest::currentDataTag()));
        QCOMPARE(file->format().id, format.toStdString());
        QCOMPARE(verdictOf(*file), Verdict::Healthy);
        QCOMPARE(numbersAt(*file, scale.toStdString()), (Numbers{30, 31}));

        const SharedCheckpoint state = exported(file, {.target = scratch.path("state.safetensors")});
        QCOMPARE(state->tensorIds().size(), 3);
        QCOMPARE(numbersAt(*state, "fc.weight"), (Numbers{0, 1, 2, 3, 4, 5}));
        QCOMPARE(numbersAt(*state, "fc.bias"), (Numbers{10, 11}));
        QCOMPARE(numbersAt(*state, "shift"), (Numbers{20, 21}));
    }

    void movesEveryLayout_data() { readsEveryLayout_data(); }

    void movesEveryLayout()
    {
        const Scratch scratch;
        const std::string name = QTest::currentDataTag();
        const SharedCheckpoint file = openCheckpoint(sample(name));
        const DeviceMap toGpu = {.rules = {{Placement::cpu(), Placement::cuda(3)}}};
        const SharedCheckpoint moved = exported(file, {.target = scratch.path("gpu_" + name), .devices = toGpu});
        QCOMPARE(deviceNames(*moved), Names{"cuda:3"});
        QVERIFY(!contains(memberOf(*moved, "model.json") + memberOf(*moved, "program.json"), R"("cpu")"));
        const SharedCheckpoint back = exported(moved, {.target = scratch.path(name)});
        QCOMPARE(back->format().id, file->format().id);
        QCOMPARE(verdictOf(*back), Verdict::Healthy);
    }

    void showsAModuleAsPythonKnewIt()
    {
        const SharedCheckpoint file = openCheckpoint(sample("scripted.pt"));
        QCOMPARE(file->node(nodeAt(*file, "fc")).typeName, "torch.nn.modules.linear.Linear");
        QCOMPARE(valueTextAt(*file, "sizes"), "[3, 2]");
        QCOMPARE(valueTextAt(*file, "extra_files/config.txt"), "two classes");
    }

    void takesTheConstantsOfAFrozenModuleForItsWeights()
    {
        const SharedCheckpoint file = openCheckpoint(sample("frozen.pt"));
        QCOMPARE(numbersAt(*file, "CONSTANTS/c1"), (Numbers{10, 11}));
        QCOMPARE(parameterCount(*file, Roles(*file)), 12);
    }

    void movesTheDevicesInTheCode()
    {
        const Scratch scratch;
        const SharedCheckpoint file = openCheckpoint(sample("names_devices.pt"));
        QCOMPARE(deviceNames(*file), (Names{"cuda", "cuda:1", "cuda:2"}));
        const SharedCheckpoint moved = exported(file, {.target = scratch.path("cpu.pt")});
        QCOMPARE(valueTextAt(*moved, "home"), "cpu");
        const std::string code = memberOf(*moved, ".py");
        QVERIFY(contains(code, R"(torch.to(x, torch.device("cpu")))"));
        QVERIFY(contains(code, R"(device=torch.device("cpu"))"));
        QVERIFY2(contains(code, "cuda:7") && contains(code, "cuda:8"), "A comparison and a message must stay.");
    }

    void givesTheWeightsAloneAsAPyTorchFile()
    {
        const Scratch scratch;
        const SharedCheckpoint file = openCheckpoint(sample("scripted.pt"));
        QCOMPARE(exported(file, {.target = scratch.path("a.pt"), .weightsOnly = true})->format().id, "pytorch-zip");
    }

    void readsAndMovesAnAgent()
    {
        const Scratch scratch;
        const SharedCheckpoint file = openCheckpoint(sample("ppo_cuda1.zip"));
        QCOMPARE(verdictOf(*file), Verdict::DeviceTagged);
        QCOMPARE(Roles(*file).of(nodeAt(*file, "policy.optimizer/state/0/exp_avg")), Role::Optimizer);

        const SharedCheckpoint moved = exported(file, {.target = scratch.path("cpu.zip")});
        QCOMPARE(moved->format().id, "stable-baselines3");
        QCOMPARE(verdictOf(*moved), Verdict::Healthy);
        QCOMPARE(numbersAt(*moved, "policy/action_net.weight"), (Numbers{0, 1, 2, 3, 4, 5, 6, 7}));
        QCOMPARE(numbersAt(*moved, "data/goal"), (Numbers{50, 51}));
        QCOMPARE(valueTextAt(*moved, "data/num_timesteps"), "8");
        QCOMPARE(valueTextAt(*moved, "data/target_kl"), "Inf");
    }

    void findsACommandAmongTheSettings()
    {
        const std::string setting = R"({"x": {":serialized:": "Y29zCnN5c3RlbQou"},)"; // cos\nsystem\n.
        QCOMPARE(problemCodes(readBytes(withReplaced("ppo_cuda1.zip", "data", "{", setting))->findings()),
                 Names{"dangerous-import"});
    }

    void checksTheBytesAroundANestedSave()
    {
        const Scratch scratch;
        Bytes bytes = readFile(sample("ppo_cuda1.zip"));
        bytes[asText(bytes).find("ZZZZ", asText(bytes).find("policy.pth"))] = std::byte{0}; // Padding.
        const SharedCheckpoint file = openCheckpoint(scratch.write("flipped.zip", bytes));
        QCOMPARE(problemCodes(file->findings()), Names{"checksum-mismatch"});
        QCOMPARE(verdictOf(*exported(file, {.target = scratch.path("mended.zip")})), Verdict::Healthy);
    }

    void reportsADescriptionThatDoesNotFit_data()
    {
        QTest::addColumn<QByteArray>("from");
        QTest::addColumn<QByteArray>("to");
        QTest::newRow("too large") << QByteArray(R"([{"as_int": 2})") << QByteArray(R"([{"as_int": 9})");
        QTest::newRow("fewer sizes") << QByteArray(R"([{"as_int": 2}, )") << QByteArray("[");
        QTest::newRow("no member") << QByteArray("weight_0") << QByteArray("../../x");
    }

    void reportsADescriptionThatDoesNotFit()
    {
        QFETCH(const QByteArray, from);
        QFETCH(const QByteArray, to);
        const SharedCheckpoint file =
            readBytes(withReplaced("program_2.16.pt2", "weights_config.json", from.toStdString(), to.toStdString()));
        QCOMPARE(verdictOf(*file), Verdict::Corrupt);
        QCOMPARE(numbersAt(*file, "shift"), (Numbers{20, 21}));
    }

    void reportsAClassThatTheCodeLacks()
    {
        const SharedCheckpoint file =
            readBytes(withReplaced("scripted.pt", "linear.py", "class Linear", "class Other"));
        QCOMPARE(problemCodes(file->findings()), Names{"malformed"});
    }

    void keepsTheWeightsOfAModuleWhoseCodeIsCutOff()
    {
        const Scratch scratch;
        const SharedCheckpoint file = cutAt(scratch, "scripted.pt", "scripted/code/");
        QCOMPARE(problemCodes(file->findings()), Names{"truncated"});
        const SharedCheckpoint saved = exported(file, {.target = scratch.path("saved.pt"), .dropLost = true});
        QCOMPARE(saved->format().id, "pytorch-zip");
        QCOMPARE(numbersAt(*saved, "fc.bias"), (Numbers{10, 11}));
    }

    void namesTheStoragesOfACutModuleAfterAnotherSave()
    {
        const Scratch scratch;
        const SharedCheckpoint file = cutAt(scratch, "scripted.pt", "scripted/data/3");
        QCOMPARE(tensorPaths(*file), (Names{"storage_0", "storage_1", "storage_2"}));
        Export completion(file, {.target = scratch.path("whole.pt"), .donor = sample("scripted_later.pt")});
        QCOMPARE(completion.preview().fills.size(), 1);
        completion.run();
        const SharedCheckpoint whole = openCheckpoint(scratch.path("whole.pt"));
        QCOMPARE(numbersAt(*whole, "fc.weight"), (Numbers{0, 1, 2, 3, 4, 5}));
        QCOMPARE(numbersAt(*whole, "fc.bias"), (Numbers{110, 111}));
    }

    void keepsThePolicyOfACutAgent()
    {
        const Scratch scratch;
        const SharedCheckpoint file = cutAt(scratch, "ppo_cuda1.zip", "archive/data/5");
        QCOMPARE(problemCodes(file->findings()), Names{"truncated"});
        QCOMPARE(numbersAt(*file, "policy/action_net.weight").back(), 7);
        QCOMPARE(tensorAt(*file, "policy.optimizer/state/0/exp_avg").status, TensorStatus::Ok);
        QCOMPARE(tensorAt(*file, "policy.optimizer/state/3/exp_avg").status, TensorStatus::Corrupt);

        const std::string twin = exported(openCheckpoint(sample("ppo_cuda1.zip")), {scratch.path("twin.zip")})->path();
        QCOMPARE(verdictOf(*exported(file, {.target = scratch.path("whole.zip"), .donor = twin})), Verdict::Healthy);
    }
};

QTEST_APPLESS_MAIN(TestTorchScript)
#include "tst_torchscript.moc"

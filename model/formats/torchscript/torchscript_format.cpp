#include "model/formats/torchscript/torchscript_format.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/pytorch/pytorch_format.h"
#include "model/formats/torch_bundle/completion.h"
#include "model/formats/torch_bundle/gpu_operators.h"
#include "model/formats/torchscript/described_module.h"
#include "model/formats/torchscript/pickled_module.h"

namespace ckpt::torchscript {
namespace {

constexpr std::string_view codeFolder = "code/";
constexpr std::string_view codeExtension = ".py";
constexpr std::string_view startOfModule = "\x80\2c__torch__";

class ScriptFile {
public:
    static constexpr FormatInfo info = {.id = "torchscript", .name = "TorchScript", .checksumsValues = true};

    ScriptFile(const Input& input, CheckpointBuilder& builder, python::Origins* origins)
        : m_bundle(input.bytes, zip::Loader::Miniz, builder, origins)
    {
        readCode();
        pytorch::Members& members = m_bundle.members();
        if (members.find("model.json") || members.find("tensors/0"))
            m_bundle.buildTree(m_described.emplace(m_bundle).root());
        else
            m_bundle.buildTree(m_pickled.emplace(m_bundle, m_classes).root());
        for (const std::string_view folder : {"data/", "constants/", "tensors/"})
            m_bundle.addNameless(folder);
        m_bundle.reportImports(true);
        m_bundle.addExtraFiles("extra/");
        members.checkTheRest();
    }

    std::optional<WritePlan> edit(const Edits& edits)
    {
        // The bytecode for mobile phones refers to the storages of the constants too.
        if (!pytorch::keepsStructure(edits) || (!edits.fills.empty() && m_bundle.members().find("bytecode.pkl")))
            return std::nullopt;
        if (m_pickled)
            m_pickled->readOtherPickles();
        std::optional<WritePlan> plan = m_bundle.applyEdits(edits);
        if (!plan)
            return std::nullopt;
        for (const auto& [name, code] : m_code) {
            pytorch::refuseGpuOperators(code, "torch.", m_bundle.builder().draft(), edits.devices);
            m_bundle.members().replaceText(
                name, relocateCode(code, std::bind_front(&DeviceMap::targetOf, std::cref(edits.devices))));
        }
        if (m_pickled)
            m_pickled->write();
        else
            m_described->write();
        return m_bundle.planCopy(std::move(*plan));
    }

private:
    /// The classes of the module a.b are in code/a/b.py.
    void readCode()
    {
        for (const std::string& name : m_bundle.members().names(codeFolder, codeExtension)) {
            std::optional<std::string> code = m_bundle.members().readText(name);
            if (!code)
                continue;
            const std::string path = name.substr(0, name.size() - codeExtension.size()).substr(codeFolder.size());
            declareClasses(*code, dotted(path), m_classes);
            relocateCode(*code, m_bundle.deviceRecorder());
            m_code.emplace(name, std::move(*code));
        }
    }

    Bundle m_bundle;
    std::map<std::string, std::string> m_code;
    Classes m_classes;
    std::optional<PickledModule> m_pickled;
    std::optional<DescribedModule> m_described;
};

bool isTorchScript(const Input& input)
{
    const pytorch::FirstRecord first(input);
    if (first.record.empty() || first.name.ends_with(".npy"))
        return false;
    if (first.isPickle()) // A module with no tensors of its own, such as a frozen one.
        return contains(input.head().substr(0, first.name.size() + 256), startOfModule);

    const zip::Archive archive(input.bytes, {}, {}, zip::Loader::Miniz);
    const std::string folder(pytorch::folderOf(archive));
    const auto find = [&](std::string_view name) { return archive.find(folder + std::string(name)); };
    if ((find("constants.pkl") && find("data.pkl")) || (find("model.json") && find("version")))
        return true;
    if (!first.isPadded)
        return false;
    if (const zip::Entry* objects = find("data.pkl"))
        return slice(input.bytes, objects->range)->readText(startOfModule.size()) == startOfModule;
    // `torch.save` writes its pickle before its storages, so only TorchScript is cut off between the two.
    return archive.damage() && (find("data/0") || find("tensors/0") || first.record.starts_with("extra/"));
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "TorchScript",
                               .extensions = {".pt", ".pth", ".jit", ".torchscript", ".ptl"},
                               .recognises = isTorchScript,
                               .read = pytorch::readBundle<ScriptFile>,
                               .edit = pytorch::editBundle<ScriptFile>,
                               .writesDevices = true,
                               .rewritesAs = pytorch::format,
                               .complete = pytorch::completeBundle};
    return row;
}

} // namespace ckpt::torchscript

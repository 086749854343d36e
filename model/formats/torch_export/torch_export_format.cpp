#include "model/formats/torch_export/torch_export_format.h"

#include "model/core/text.h"
#include "model/formats/torch_bundle/completion.h"
#include "model/formats/torch_bundle/gpu_operators.h"
#include "model/formats/torch_export/payloads.h"

namespace ckpt::torch_export {
namespace {

constexpr std::string_view weightsFolder = "data/weights/";
constexpr std::string_view compiledFolder = "data/aotinductor/";

/// Up to PyTorch 2.7, Python's `zipfile` wrote a few members with fixed names, in no folder.
bool isFlat(const Input& input)
{
    const std::string_view first = zip::firstName(input.head());
    return first == "serialized_exported_program.json" || first.starts_with("serialized_state_dict.") ||
           first.starts_with("serialized_constants.") || first == "serialized_example_inputs.pt";
}

class ExportFile {
public:
    static constexpr FormatInfo info = {.id = "pytorch-export", .name = "torch.export", .checksumsValues = true};

    ExportFile(const Input& input, CheckpointBuilder& builder, python::Origins* origins)
        : m_bundle(input.bytes, isFlat(input) ? zip::Loader::Zipfile : zip::Loader::Miniz, builder, origins),
          m_members(m_bundle.members())
    {
        m_bundle.buildTree(isFlat(input) ? readFlatProgram() : readPrograms());
        m_bundle.addNameless("data/");
        m_bundle.reportImports();
        m_bundle.addExtraFiles(isFlat(input) ? "extra_files/" : "extra/");
        m_members.checkTheRest();
    }

    std::optional<WritePlan> edit(const Edits& edits)
    {
        std::optional<WritePlan> plan = pytorch::keepsStructure(edits) ? m_bundle.applyEdits(edits) : std::nullopt;
        if (!plan)
            return std::nullopt;
        for (const auto& [name, json] : m_programs) {
            pytorch::refuseGpuOperators(json, "torch.ops.aten.", m_bundle.builder().draft(), edits.devices);
            m_members.replaceText(
                name, relocateProgram(json, std::bind_front(&DeviceMap::targetOf, std::cref(edits.devices))));
        }
        std::ranges::for_each(m_payloads, &Payloads::write);
        if (!m_members.names(compiledFolder).empty())
            plan->notes.emplace_back("What AOTInductor compiled keeps its own device and weights.");
        return m_bundle.planCopy(std::move(*plan));
    }

private:
    Object& readFlatProgram()
    {
        const auto read = [&](const std::string& stem) -> Object& {
            return readArtifact(stem + (m_members.find(stem + ".json") ? ".json" : ".pt")); // Misnamed before 2.3.
        };
        m_members.require("version");
        if (!m_members.find("serialized_state_dict.json"))
            m_members.require("serialized_state_dict.pt");
        readGraph("serialized_exported_program.json");
        Object& weights = read("serialized_state_dict");
        Object& constants = read("serialized_constants");
        return present(weights, constants, read("serialized_example_inputs"));
    }

    /// `torch.export.save` writes one program. `package_pt2` can write several, and each is then a group.
    Object& readPrograms()
    {
        std::set<std::string> models;
        for (const auto& [folder, ending] : {std::pair<std::string_view, std::string_view>{"models/", ".json"},
                                             {weightsFolder, "_weights_config.json"},
                                             {weightsFolder, ".pt"}}) {
            for (const std::string& name : m_members.names(folder, ending))
                models.insert(name.substr(folder.size(), name.size() - folder.size() - ending.size()));
        }
        if (models.empty() && !m_members.hasLoss())
            throw Error(ErrorKind::Unsupported,
                        "This PT2 archive holds no exported program. What AOTInductor compiles has its weights inside "
                        "machine code, which is not read here. Open the model that it was compiled from.");
        m_members.require("archive_format");
        m_members.require("archive_version");
        if (models.size() == 1)
            return readProgram(*models.begin());
        Object& all = m_bundle.graph().collection(Kind::Dict);
        for (const std::string& model : models)
            m_bundle.graph().insert(all, m_bundle.graph().text(model), readProgram(model));
        return all;
    }

    Object& readProgram(const std::string& model)
    {
        const auto readPayloads = [&](const std::string& kind) -> Object& {
            const std::string stem = "data/" + kind + "/" + model;
            if (m_members.find(stem + ".pt")) // PyTorch 2.8.
                return readArtifact(stem + ".pt");
            return m_payloads.emplace_back(m_bundle, stem + "_" + kind + "_config.json").objects();
        };
        readGraph("models/" + model + ".json");
        Object& weights = readPayloads("weights");
        Object& constants = readPayloads("constants");
        const std::string inputs = "data/sample_inputs/" + model + ".pt";
        m_members.require(inputs);
        return present(weights, constants, readArtifact(inputs));
    }

    /// None is saved as an empty member.
    Object& readArtifact(const std::string& name)
    {
        const zip::Entry* entry = m_members.find(name);
        return entry && entry->size > 0 ? m_bundle.readSave(name) : Object::missing();
    }

    void readGraph(const std::string& name)
    {
        m_members.require(name);
        if (std::optional<std::string> json = m_members.readText(name)) {
            relocateProgram(*json, m_bundle.deviceRecorder());
            m_programs.emplace(name, std::move(*json));
        }
    }

    /// As the state dict, so that its names are those of the module. The rest are attributes of that.
    Object& present(const Object& weights, Object& constants, Object& inputs)
    {
        Graph& graph = m_bundle.graph();
        Object& attributes = graph.collection(Kind::Dict);
        const bool hasWeights = !weights.entries().empty();
        if (hasWeights && !constants.entries().empty())
            graph.insert(attributes, graph.word("constants"), constants);
        if (inputs.exists())
            graph.insert(attributes, graph.word("example_inputs"), inputs);
        return m_bundle.makeInstance(
            {.entries = (hasWeights ? weights : constants).entries(), .state = &attributes, .isMapping = true});
    }

    pytorch::Bundle m_bundle;
    pytorch::Members& m_members;
    std::map<std::string, std::string> m_programs;
    std::deque<Payloads> m_payloads;
};

bool isTorchExport(const Input& input)
{
    const pytorch::FirstRecord first(input);
    if (isFlat(input) || contains(first.name, compiledFolder) ||
        (first.isPadded && (first.record.starts_with(weightsFolder) || first.record.starts_with("models/"))))
        return true;
    if (first.record.empty() || first.isPickle() || first.name.ends_with(".npy"))
        return false;
    const zip::Archive archive(input.bytes, {}, {}, zip::Loader::Miniz);
    return archive.find(std::string(pytorch::folderOf(archive)) + "archive_format") != nullptr;
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "torch.export",
                               .extensions = {".pt2"},
                               .recognises = isTorchExport,
                               .read = pytorch::readBundle<ExportFile>,
                               .edit = pytorch::editBundle<ExportFile>,
                               .writesDevices = true,
                               .complete = pytorch::completeBundle};
    return row;
}

} // namespace ckpt::torch_export

#include "model/formats/stable_baselines/stable_baselines_format.h"

#include "model/core/text.h"
#include "model/formats/stable_baselines/settings.h"
#include "model/formats/torch_bundle/completion.h"

#include <algorithm>

namespace ckpt::stable_baselines {
namespace {

constexpr std::string_view saveExtension = ".pth";
constexpr std::string_view versionName = "_stable_baselines3_version";

class AgentFile {
public:
    static constexpr FormatInfo info = {
        .id = "stable-baselines3", .name = "Stable-Baselines3", .checksumsValues = true};

    AgentFile(const Input& input, CheckpointBuilder& builder, python::Origins* origins)
        : m_bundle(input.bytes, zip::Loader::Zipfile, builder, origins),
          m_settings(m_bundle),
          m_root(m_bundle.graph().collection(Kind::Dict))
    {
        pytorch::Members& members = m_bundle.members();
        for (const std::string& name : members.names("", saveExtension)) {
            if (!zip::isMacMetadata(name))
                add(name, name.substr(0, name.size() - saveExtension.size()), m_bundle.readSave(name));
        }
        add(std::string(settingsName), settingsName, m_settings.objects());
        members.require(settingsName);
        members.require("policy.pth");
        if (const std::optional<std::string> version = members.readText(versionName))
            builder.addProperty("Stable-Baselines3", abridged(*version));
        m_bundle.buildTree(m_root);
        m_bundle.reportImports();
        members.checkTheRest();
    }

    std::optional<WritePlan> edit(const Edits& edits)
    {
        const Checkpoint& tree = m_bundle.builder().draft();
        const auto isMember = [&](const auto& rename) { return tree.node(rename.first).parent == rootNode; };
        std::optional<WritePlan> plan =
            std::ranges::any_of(edits.renames, isMember) ? std::nullopt : m_bundle.applyEdits(edits);
        if (!plan)
            return std::nullopt;
        m_settings.write(!edits.onlyMovesDevices());
        for (const Object::Entry& kept : m_root.entries())
            m_memberNames.erase(kept.key);
        for (const auto& [key, name] : m_memberNames)
            m_bundle.members().remove(name);
        if (!edits.drops.empty() || !edits.removals.empty() || !edits.renames.empty())
            plan->notes.emplace_back(
                "An agent's `load` wants every entry under its old name. To take what is left, use "
                "set_parameters with exact_match=False.");
        return m_bundle.planCopy(std::move(*plan));
    }

private:
    void add(const std::string& member, std::string_view name, Object& objects)
    {
        if (!objects.exists())
            return;
        Object& key = m_bundle.graph().text(name);
        m_bundle.graph().insert(m_root, key, objects);
        m_memberNames.emplace(&key, member);
    }

    pytorch::Bundle m_bundle;
    Settings m_settings;
    Object& m_root;
    std::unordered_map<const Object*, std::string> m_memberNames; ///< By their keys in the root.
};

bool isAgent(const Input& input)
{
    const std::string_view first = zip::firstName(input.head());
    if (first != settingsName && first != versionName && first != "system_info.txt" && !first.ends_with(saveExtension))
        return false;
    const zip::Archive archive(input.bytes);
    if (archive.find(settingsName) && (archive.find("policy.pth") || archive.find(versionName)))
        return true;
    // Its forerunner for TensorFlow has the same settings, and `parameters` after them.
    return archive.damage() && first == settingsName && contains(input.head(), ":serialized:") &&
           !archive.find("parameters");
}

} // namespace

const Format& format()
{
    static const Format row = {.name = "Stable-Baselines3",
                               .extensions = {".zip"},
                               .recognises = isAgent,
                               .read = pytorch::readBundle<AgentFile>,
                               .edit = pytorch::editBundle<AgentFile>,
                               .writesDevices = true,
                               .complete = pytorch::completeBundle};
    return row;
}

} // namespace ckpt::stable_baselines

#include "model/export/survey.h"

#include "model/core/module_wrappers.h"
#include "model/formats/registry.h"
#include "model/io/system.h"

#include <algorithm>

namespace ckpt {
namespace {

template <typename Wanted>
std::vector<FileType> fileTypes(Wanted wanted)
{
    std::vector<FileType> types;
    for (const Format* format : allFormats()) {
        if (wanted(*format) && !format->extensions.empty())
            types.push_back({format->name, format->extensions});
    }
    return types;
}

/// The wrappers' names at the front of `name`, however they are stacked.
std::string_view wrappersOf(std::string_view name)
{
    std::size_t end = 0;
    for (bool found = true; found;) {
        found = false;
        for (const std::string_view wrapper : moduleWrappers) {
            if (name.substr(end).starts_with(wrapper)) {
                end += wrapper.size();
                found = true;
            }
        }
    }
    return name.substr(0, end);
}

} // namespace

std::vector<DeviceUse> deviceUses(const Checkpoint& checkpoint)
{
    std::map<Placement, DeviceUse> byDevice;
    for (const TensorId id : checkpoint.tensorIds()) {
        const Tensor& tensor = checkpoint.tensor(id);
        if (checkpoint.node(tensor.mainName).role == NodeRole::Part)
            continue;
        DeviceUse& use = byDevice[checkpoint.placementOf(id)];
        ++use.tensors;
        use.bytes += std::min(tensor.byteCount(), tensor.view.span().size);
    }

    std::vector<DeviceUse> uses;
    const auto add = [&](const Placement& device) {
        uses.push_back({device, byDevice[device].tensors, byDevice[device].bytes});
    };
    std::ranges::for_each(checkpoint.devices(), add);
    if (byDevice.contains(Placement::cpu()))
        add(Placement::cpu());
    return uses;
}

std::string wrapperPrefix(const Checkpoint& checkpoint)
{
    for (const NodeId id : checkpoint.nodeIds()) {
        const std::string_view prefix = wrappersOf(checkpoint.node(id).name.text);
        if (checkpoint.node(id).kind == NodeKind::Tensor && !prefix.empty())
            return std::string(prefix);
    }
    return {};
}

std::string taggedTarget(const Checkpoint& checkpoint, const std::string& tag)
{
    const std::string& path = checkpoint.path();
    if (checkpoint.files().size() > 1) {
        const std::string folder = absolutePath(folderOf(checkpoint.files().front()->path()));
        return joinPath(folderOf(folder), fileNameOf(folder) + "." + tag);
    }
    std::size_t extensionSize = extensionOf(path).size();
    for (const std::string_view compound : {kerasWeightsSuffix, std::string_view(".pth.tar")})
        extensionSize = path.ends_with(compound) ? compound.size() : extensionSize;
    return std::string(path).insert(path.size() - extensionSize, "." + tag);
}

std::string suggestedTarget(const Checkpoint& checkpoint, const Placement& device)
{
    std::string tag = device.toString();
    std::erase(tag, ':');
    return taggedTarget(checkpoint, tag);
}

std::vector<FileType> readableFileTypes()
{
    return fileTypes([](const Format& format) { return format.read != nullptr; });
}

std::vector<FileType> conversionFileTypes()
{
    return fileTypes([](const Format& format) { return format.write != nullptr; });
}

} // namespace ckpt

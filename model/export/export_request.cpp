#include "model/export/export_request.h"

#include "model/core/module_wrappers.h"

#include <map>

namespace ckpt {
namespace {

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

std::vector<DeviceUse> deviceUses(const Manifest& checkpoint)
{
    std::map<Placement, Totals> totals;
    for (const TensorId id : checkpoint.tensorIds()) {
        if (isCounted(checkpoint, id))
            totals[checkpoint.placementOf(id)].add(checkpoint.tensor(id));
    }
    std::vector<DeviceUse> uses;
    for (const Placement& device : checkpoint.devices())
        uses.push_back({device, totals[device]});
    if (const auto cpu = totals.find(Placement::cpu()); cpu != totals.end())
        uses.push_back({cpu->first, cpu->second});
    return uses;
}

std::string wrapperPrefix(const Manifest& checkpoint)
{
    for (const NodeId id : checkpoint.nodeIds()) {
        const std::string_view prefix = wrappersOf(checkpoint.node(id).name.text);
        if (checkpoint.node(id).kind == NodeKind::Tensor && !prefix.empty())
            return std::string(prefix);
    }
    return {};
}

} // namespace ckpt

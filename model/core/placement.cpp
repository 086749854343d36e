#include "model/core/placement.h"

#include <algorithm>
#include <charconv>

namespace ckpt {

std::optional<Placement> Placement::parse(std::string_view text)
{
    const std::size_t nameEnd = std::min(text.find_first_of(":("), text.size());
    const std::string_view name = text.substr(0, nameEnd);
    if (name.empty() || name.front() < 'a' ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") != std::string_view::npos)
        return std::nullopt;

    Placement placement = {.kind = std::string(name == "gpu" ? "cuda" : name)};
    if (nameEnd < text.size()) {
        std::string_view digits = text.substr(nameEnd + 1);
        if (text[nameEnd] == '(') {
            if (!digits.ends_with(')'))
                return std::nullopt;
            digits.remove_suffix(1);
        }
        int index = 0;
        const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), index);
        if (failure != std::errc() || end != digits.end() || index < 0)
            return std::nullopt;
        placement.index = index;
    }
    return name == "cpu" || name == "cpu_pinned" || name == "cpu_shared" ? cpu() : placement;
}

std::string Placement::toString() const
{
    return index ? kind + ":" + std::to_string(*index) : kind;
}

Placement DeviceMap::targetOf(const Placement& saved) const
{
    for (const Placement& name : {saved, Placement{.kind = saved.kind}}) {
        if (const auto rule = std::ranges::find(rules, name, &Rule::from); rule != rules.end())
            return rule->to;
    }
    return saved.isDevice() ? otherDevices.value_or(saved) : saved;
}

} // namespace ckpt

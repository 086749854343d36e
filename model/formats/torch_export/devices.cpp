#include "model/formats/torch_export/devices.h"

#include "model/formats/torch_bundle/json_objects.h"
#include "model/io/error.h"

namespace ckpt::torch_export {
namespace {

constexpr std::size_t longestDevice = 128;

/// Offers `replace` each short object that has `sign` in it, and no object inside. A graph can be tens of megabytes, so
/// only these are parsed. Quotes within strings are escaped, so a sign that has some is not found there.
std::string replaceObjects(std::string_view json, std::string_view sign,
                           const std::function<Object*(Graph& graph, const Object& object)>& replace)
{
    Graph graph;
    std::map<std::string_view, std::string> replacements;
    std::string result;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = json.find(sign, std::max(at, done))) != std::string_view::npos;) {
        at += sign.size();
        const std::size_t from = std::max(done, at - std::min(at, longestDevice));
        const std::size_t open = json.substr(from, at - from).rfind('{');
        const std::size_t close = json.substr(at, longestDevice).find('}');
        if (open == std::string_view::npos || close == std::string_view::npos)
            continue;
        const std::string_view text = json.substr(from + open, at + close + 1 - from - open);
        const auto [known, isNew] = replacements.try_emplace(text, text);
        std::string& replacement = known->second;
        graph.charge(isNew ? text.size() : 0);
        ignoreDamage([&, isNew = isNew] {
            if (const Object* changed = isNew ? replace(graph, pytorch::parseJson(graph, text)) : nullptr)
                replacement = pytorch::jsonOf(*changed);
        });
        result.append(json.substr(done, from + open - done)).append(replacement);
        done = at + close + 1;
    }
    return result.append(json.substr(done));
}

} // namespace

std::optional<Placement> placementIn(const Object& device)
{
    const std::optional<std::int64_t> index = device.get("index").integer();
    return Placement::parse(std::string(device.get("type").text()) + (index ? ":" + std::to_string(*index) : ""));
}

Object& makeDevice(Graph& graph, const Placement& placement)
{
    Object& device = graph.collection(Kind::Dict);
    pytorch::setEntry(graph, device, "type", graph.text(placement.kind));
    pytorch::setEntry(graph, device, "index", placement.index ? graph.integer(*placement.index) : graph.none());
    return device;
}

std::string relocateProgram(std::string_view json, const python::Relocate& relocate)
{
    const auto targetOf = [&](const std::optional<Placement>& recorded) {
        const std::optional<Placement> target = recorded ? std::optional(relocate(*recorded)) : std::nullopt;
        return target == recorded ? std::nullopt : Placement::parse(pytorch::locationOf(*target));
    };
    const auto moveDevice = [&](Graph& graph, const Object& device) {
        const bool isDevice = device.entries().size() == (device.find("index") ? 2U : 1U);
        const auto target = targetOf(isDevice ? placementIn(device) : std::nullopt);
        return target ? &makeDevice(graph, *target) : nullptr;
    };
    // `move_to_device_pass` leaves the name of a device as text.
    const auto moveName = [&](Graph& graph, const Object& argument) -> Object* {
        const auto target = targetOf(Placement::parse(argument.get("as_string").text()));
        if (!target)
            return nullptr;
        Object& moved = graph.collection(Kind::Dict);
        pytorch::setEntry(graph, moved, "as_string", graph.text(target->toString()));
        return &moved;
    };
    return replaceObjects(replaceObjects(json, R"("type":)", moveDevice), R"("device", "arg": {"as_string":)",
                          moveName);
}

} // namespace ckpt::torch_export

#include "model/core/text.h"
#include "model/layouts/assembly/layout.h"

#include <algorithm>

/// Keras 3: NAME.weights.json maps each group of variables to the files NAME_00000.weights.h5 that have it.
namespace ckpt::layouts {
namespace {

constexpr std::string_view mapEnding = ".weights.json";

/// By file, the groups that the map puts there.
std::map<std::string, std::vector<std::string>> groupsByShard(const Json& map)
{
    std::map<std::string, std::vector<std::string>> groups;
    for (const auto& member : memberOf(map, "weight_map").items()) {
        for (const Json& file : member.value()) // One name, or a list of them.
            groups[textIn(file)].push_back(member.key());
    }
    return groups;
}

std::vector<Save> findKerasShards(const Listing& listing)
{
    std::vector<Save> saves;
    for (const std::string& name : listing.files()) {
        if (!name.ends_with(mapEnding) || name.starts_with('.'))
            continue;
        Save& save = saves.emplace_back(Save{.files = {name}, .isWholeFolder = false});
        for (const auto& [shard, groups] : groupsByShard(peekJson(listing.pathOf(name)))) {
            if (staysInFolder(shard))
                save.files.push_back(shard);
        }
    }
    return saves;
}

/// The group at a path such as /layers/dense/vars.
Branch branchAt(Branch branch, std::string_view path)
{
    for (std::size_t start = 1, end = 0; start < path.size(); start = end + 1) {
        end = std::min(path.find('/', start), path.size());
        branch = branch[path.substr(start, end - start)];
    }
    return branch;
}

void readKerasShards(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("keras-shards", "Sharded Keras weights");
    assembly.composition().weightsFile.clear();
    const Json map = assembly.readJson(place, save.files.front());
    if (!map.is_null() && !memberOf(map, "weight_map").is_object())
        assembly.report(place, {FindingCode::Malformed, printable(save.files.front()) + " has no \"weight_map\"."});

    for (auto& [name, groups] : groupsByShard(map)) {
        Part shard = assembly.open(place, name);
        assembly.graft(shard, rootNode, place.parent);
        assembly.adoptFindings(shard, true);
        std::erase_if(groups, [&](const std::string& path) {
            return static_cast<bool>(branchAt(Branch(shard.content.get()), path));
        });
        if (!groups.empty() && (!shard.content || !shard.failure)) {
            Finding lack = shard.failure.value_or(
                Finding{FindingCode::Malformed, printable(name) + " is not the shard that the map means."});
            lack.message += " It should hold " + printable(listInWords(groups)) + ".";
            assembly.report(place, std::move(lack));
        }
        assembly.recipe().parts.push_back(std::move(shard));
    }
}

} // namespace

constexpr Layout kerasLayout = {findKerasShards, readKerasShards, [](std::string_view name) {
                                    return name.ends_with(mapEnding) || name.ends_with(".weights.h5");
                                }};

} // namespace ckpt::layouts

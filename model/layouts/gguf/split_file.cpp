#include "model/core/text.h"
#include "model/layouts/assembly/layout.h"
#include "model/layouts/gguf/block_count.h"
#include "model/layouts/huggingface/shard_index.h"

#include <fmt/core.h>

#include <algorithm>

/// NAME-00001-of-00003.gguf. Each part is a whole file, and llama.cpp finds the others by the name of the first.
namespace ckpt::layouts {
namespace {

bool isGgufPart(std::string_view name)
{
    const std::optional<ShardName> part = name.ends_with(".gguf") ? ShardName::parse(name) : std::nullopt;
    return part && !name.starts_with('.') && part->name.number > 0 && part->name.number <= part->count &&
           part->count <= UINT16_MAX;
}

std::vector<Save> findGgufParts(const Listing& listing)
{
    std::map<std::string, Save> saves; // By the name of the first part.
    for (const std::string& name : listing.files()) {
        if (!isGgufPart(name))
            continue;
        const ShardName part = *ShardName::parse(name);
        Save& save = saves.try_emplace(part.name.with(1), Save{.isWholeFolder = false}).first->second;
        for (std::uint32_t number = 1; save.files.size() < part.count; ++number)
            save.files.push_back(part.name.with(number));
    }
    std::vector<Save> found;
    found.reserve(saves.size());
    for (auto& [first, save] : saves)
        found.push_back(std::move(save));
    return found;
}

void readGgufParts(const Save& save, const Place& place, Assembly& assembly)
{
    assembly.setFormat("gguf", "GGUF");
    assembly.composition().weightsFile.clear();
    assembly.composition().joinedExtension = ".gguf";
    std::uint64_t number = 0;
    std::uint64_t tensors = 0;
    std::optional<std::uint64_t> expected;
    bool isSound = true;
    std::set<std::string> names;
    std::vector<Finding> absences;
    assembly.openEach(place, save.files, [&](Part& part) {
        const Branch root(part.content.get());
        const Branch keys = root["__metadata__"];
        assembly.graft(part, rootNode, place.parent);
        assembly.adoptFindings(part);
        if (!part.content)
            absences.push_back(*part.failure);

        bool fits = keys["split.no"].count() == number++ && keys["split.count"].count() == save.files.size() &&
                    keys["split.tensors.count"].count() == (expected ? expected : keys["split.tensors.count"].count());
        for (const Branch& entry : root.children()) {
            fits = fits && (!entry.tensor() || names.insert(entry.name()).second);
            tensors += entry.tensor() ? 1 : 0;
        }
        if (!part.failure && !fits && save.files.size() > 1) {
            assembly.report(place,
                            {FindingCode::Malformed, printable(part.name) + " is not the part that its name says.",
                             "The parts may be from different splits, or were renamed. Copy them all again."});
        }
        expected = expected ? expected : keys["split.tensors.count"].count();
        isSound = isSound && fits && !part.failure;
        assembly.recipe().parts.push_back(std::move(part));
    });
    for (Finding& absence : absences) {
        absence.message += expected ? " All the parts have " + counted(*expected, "tensor") + "." : "";
        assembly.report(place, std::move(absence));
    }
    if (isSound && expected && expected != tensors) {
        assembly.report(place,
                        {FindingCode::Malformed, fmt::format("The parts hold {}, and their headers call for {}.",
                                                             counted(tensors, "tensor"), groupDigits(*expected))});
    }
    checkBlockCount(assembly.builder());
}

} // namespace

constexpr Layout ggufLayout = {findGgufParts, readGgufParts, isGgufPart};

} // namespace ckpt::layouts

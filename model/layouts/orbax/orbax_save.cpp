#include "model/core/text.h"
#include "model/core/words.h"
#include "model/layouts/assembly/layout.h"
#include "model/layouts/orbax/store.h"
#include "model/layouts/orbax/tree_item.h"

#include <algorithm>
#include <charconv>

/// Orbax: a folder that is one item, or a step that has a subfolder for each of its items.
namespace ckpt::layouts {
namespace orbax {
namespace {

constexpr std::string_view recordName = "_CHECKPOINT_METADATA";

/// A folder has this in its name until all of it is written.
constexpr std::string_view unfinishedMark = ".orbax-checkpoint-tmp";

bool isOwnFile(std::string_view name)
{
    return isAmong(name, {recordName, treeName, shardingsName, stringsName, aggregateName, ocdbt::manifestName,
                          "commit_success.txt"});
}

std::string finalNameOf(const std::string& name)
{
    return name.substr(0, name.find(unfinishedMark));
}

std::string folderNameOf(const Listing& listing)
{
    return fileNameOf(absolutePath(listing.folder()));
}

bool isNamedLikeStep(const std::string& name)
{
    return isNumber(finalNameOf(name)) || stepInName(name);
}

/// Older versions left no record in a step's folder. Its subfolders are items unless they are saves in their own right.
bool isStepWithoutRecord(const Listing& listing)
{
    const bool hasDefault = listing.hasFolder("default");
    if (!hasDefault && (!isNamedLikeStep(folderNameOf(listing)) || !listing.files().empty()))
        return false;
    bool hasTree = false;
    for (const std::string& name : listing.folders()) {
        if (isNamedLikeStep(name))
            return false;
        const Listing item = Listing::orEmpty(listing.pathOf(name));
        if (item.hasFile(recordName))
            return false;
        hasTree = hasTree || holdsTree(item);
    }
    return hasTree;
}

std::vector<Save> findSave(const Listing& listing)
{
    const bool isItem = holdsTree(listing);
    if (!isItem && !listing.hasFile(recordName) && !contains(folderNameOf(listing), unfinishedMark) &&
        !isStepWithoutRecord(listing))
        return {};
    Save save;
    std::ranges::copy_if(listing.files(), std::back_inserter(save.files), isOwnFile);
    const bool isOnlyAggregate = save.files.size() == 1 && save.files.front() == aggregateName;
    std::ranges::copy_if(listing.folders(), std::back_inserter(save.folders), [&](const std::string& name) {
        return !isOnlyAggregate || isArrayFolder(listing.pathOf(name));
    });
    save.standsAlone = isOnlyAggregate && save.folders.empty();
    if (save.files.empty())
        save.files.emplace_back(recordName);
    return {save};
}

/// Settings, metrics and the state of a data loader. Other files are for handlers that only their owners have.
void readJsonItem(const Place& place, const Listing& listing, const std::string& item, Assembly& assembly)
{
    std::vector<std::string> names;
    std::ranges::copy_if(listing.files(), std::back_inserter(names), [](const std::string& name) {
        return isAmong(name, {"metadata", "metrics"}) || extensionOf(name) == ".json";
    });
    for (const std::string& name : names) {
        const Json json = assembly.readJson(place.asState(), name);
        const NodeId parent = names.size() == 1 ? place.parent : assembly.group(place.parent, Segment::key(item));
        if (!json.is_null())
            addJson(assembly.builder(), parent, Segment::key(names.size() == 1 ? item : name), json);
    }
}

bool isOfArrays(const Json& handler)
{
    const std::string name = textIn(handler);
    return isAmong(name.substr(name.rfind('.') + 1),
                   {"PyTreeCheckpointHandler", "StandardCheckpointHandler", "PyTreeHandler"});
}

/// A save that was interrupted may have nothing but the folders of its first arrays.
bool isTreeItem(const Listing& listing, const Json& handler)
{
    return holdsTree(listing) || isOfArrays(handler) ||
           std::ranges::any_of(listing.folders(),
                               [&](const std::string& name) { return isArrayFolder(listing.pathOf(name)); });
}

void reportMissingItems(const Json& handlers, const Listing& listing, const Place& place, Assembly& assembly)
{
    for (const auto& item : handlers.items()) {
        const auto isItem = [&](const std::string& name) { return finalNameOf(name) == item.key(); };
        if (!listing.hasFolder(item.key()) && std::ranges::none_of(listing.folders(), isItem)) {
            assembly.report(isOfArrays(item.value()) ? place : place.asState(),
                            {FindingCode::IncompleteSave,
                             printable(place.nameOf(item.key())) + "/ is missing, which this step should have."});
        }
    }
}

/// An item can consist of items, as a random key does. One such level is read.
void readItems(const Json& handlers, const Place& place, Assembly& assembly, bool isNested = false)
{
    const Listing listing = assembly.list(place);
    for (const std::string& folder : listing.folders()) {
        const std::string name = finalNameOf(folder);
        const Place item = place.inFolder(folder);
        const Listing content = assembly.list(item);
        const auto inGroup = [&] { // Orbax restores the default item without its name.
            return name == "default" ? item : item.under(assembly.group(place.parent, Segment::key(name)));
        };
        if (name.starts_with('.'))
            continue;
        if (isTreeItem(content, memberOf(handlers, name)))
            readTreeItem(inGroup(), assembly, true);
        else if (content.folders().empty() || isNested)
            readJsonItem(item, content, name, assembly);
        else
            readItems({}, inGroup(), assembly, true);
    }
}

void readStep(const Json& handlers, const Listing& listing, const Place& place, Assembly& assembly)
{
    const std::string number = finalNameOf(folderNameOf(listing));
    if (std::uint64_t step = 0;
        isNumber(number) && std::from_chars(number.data(), number.data() + number.size(), step).ec == std::errc())
        assembly.noteStep(place, "the folder's name", step);
    if (handlers.is_object())
        reportMissingItems(handlers, listing, place, assembly);
    readItems(handlers, place, assembly);
}

void readSave(const Save& /*save*/, const Place& place, Assembly& assembly)
{
    assembly.setFormat("orbax", "Orbax");
    assembly.composition().isSplit = true;
    assembly.noteLackOfChecksums();
    const Listing listing = assembly.list(place);
    const auto isUnfinished = [](const std::string& name) { return contains(name, unfinishedMark); };
    if (isUnfinished(folderNameOf(listing)) || std::ranges::any_of(listing.folders(), isUnfinished)) {
        assembly.report(place, {FindingCode::IncompleteSave,
                                "This save has not finished: a folder still has the temporary name that Orbax gave it.",
                                "If its job has ended, use the save before this one."});
    }

    const bool hasRecord = listing.hasFile(recordName);
    const Json record = hasRecord ? assembly.readJson(place, std::string(recordName)) : Json();
    const Json& handlers = memberOf(record, "item_handlers");
    if (isTreeItem(listing, handlers)) {
        // Other programs use TensorStore's database too, and keep no tree.
        const bool isOfOrbax =
            hasRecord || listing.hasFile(shardingsName) || std::ranges::any_of(listing.folders(), isProcessFolder);
        readTreeItem(place, assembly, isOfOrbax);
    } else if (handlers.is_string() && listing.folders().empty()) {
        readJsonItem(place, listing, "metadata", assembly);
    } else if (listing.folders().empty()) {
        assembly.report(place, {FindingCode::IncompleteSave, "This step has none of its items."});
    } else {
        readStep(handlers, listing, place, assembly);
    }
    assembly.setWeights(place, place.parent);
}

} // namespace
} // namespace orbax

constexpr Layout orbaxLayout = {orbax::findSave, orbax::readSave, orbax::isOwnFile};

} // namespace ckpt::layouts

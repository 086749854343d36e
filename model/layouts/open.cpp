#include "model/layouts/open.h"

#include "model/core/text.h"
#include "model/io/error.h"
#include "model/layouts/assembly/layout.h"
#include "model/layouts/assembly/survey.h"
#include "model/layouts/gguf/block_count.h"
#include "model/layouts/huggingface/shards.h"
#include "model/layouts/quantized/regrouping.h"
#include "model/layouts/tensorflow/bundles.h"

#include <algorithm>

namespace ckpt {
namespace layouts {
namespace {

Recipe readSave(const Listing& listing, const Save& save, CheckpointBuilder& builder)
{
    Assembly assembly(builder, listing.folder());
    save.layout->read(save, {}, assembly);
    if (save.isWholeFolder && !isPointer(save))
        noteWhatIsNotLoaded(listing, save, builder);
    Recipe recipe = std::move(assembly).finish();
    if (!save.isWholeFolder)
        recipe.entry = recipe.indexes.empty() ? save.files.front() : recipe.indexes.front();
    return recipe;
}

const Save* saveWith(const std::vector<Save>& saves, const std::string& name)
{
    const auto has = [&](const Save& save) { return std::ranges::count(save.files, name) > 0; };
    const auto found = std::ranges::find_if(saves, has);
    return found == saves.end() ? nullptr : &*found;
}

std::optional<Recipe> readFolder(CheckpointBuilder& builder, const std::string& folder)
{
    const Listing listing(folder);
    const std::vector<Save> saves = savesIn(listing);
    if (!saves.empty() && saves.front().isWholeFolder)
        return readSave(listing, saves.front(), builder);
    if (saves.size() == 1) {
        Recipe recipe = readSave(listing, saves.front(), builder);
        noteWhatIsNotLoaded(listing, saves.front(), builder);
        return recipe;
    }
    builder.report(describeFolder(listing));
    return std::nullopt;
}

/// An index is known by its content, whatever it is called.
bool isIndexFile(const std::string& path)
{
    const Input input(std::make_shared<const File>(path), path);
    return ShardIndex::recognises(input) && !formatOf(input);
}

/// A layout that is made of others has their descriptions among its files.
bool isDescription(const std::string& name)
{
    return name == "latest" || extensionOf(name) == ".json";
}

std::optional<Recipe> readNamedFile(CheckpointBuilder& builder, const std::string& path)
{
    const std::string name = fileNameOf(path);
    if (needsFolder(name) && !isMissing(path)) {
        const Listing listing = Listing::orEmpty(folderOf(path));
        const std::vector<Save> saves = savesIn(listing);
        const Save* save = saveWith(saves, name);
        if (!save && name == configName && !saves.empty() && saves.front().isWholeFolder)
            save = &saves.front();
        if (save && save->layout->needsFolder && (save->layout->needsFolder(name) || isDescription(name)) &&
            !save->standsAlone)
            return readSave(listing, *save, builder);
    }
    if (isIndexFile(path))
        return readSave({folderOf(path), {}}, {.files = {name}, .isWholeFolder = false, .layout = &shardsLayout},
                        builder);

    readFile(builder, path);
    const std::optional<ShardName> shard = ShardName::parse(name);
    const std::uint64_t shards =
        shard ? shard->count : Branch(&builder.draft())["__metadata__"]["split.count"].count().value_or(1);
    if (shards > 1) {
        builder.report({FindingCode::OneOfSeveral,
                        "It is one of " + counted(shards, "shard") + ", not the whole model.",
                        "Open the folder that has them all."});
    } else if (contains(name, "zero_pp_rank") && name.ends_with("_states.pt")) {
        builder.report({FindingCode::OneOfSeveral,
                        "It is one of several files of a DeepSpeed save, not the whole model.",
                        "Open the folder that has them all."});
    } else {
        checkBlockCount(builder);
    }
    return std::nullopt;
}

} // namespace

std::optional<Recipe> readPath(CheckpointBuilder& builder)
{
    const std::string path = builder.draft().path();
    const bool isFolder = stampOf(path).value_or(FileStamp()).kind == EntryKind::Folder;
    return isFolder ? readFolder(builder, path) : readNamedFile(builder, indexMeantBy(path));
}

} // namespace layouts

SharedCheckpoint openAsStored(const std::string& path, const std::stop_token& stop)
{
    CheckpointBuilder builder(path, stop);
    attempt(builder, [&] { layouts::readPath(builder); });
    return std::move(builder).finish();
}

SharedCheckpoint openCheckpoint(const std::string& path, const std::stop_token& stop)
{
    return layouts::withWeightsDecoded(openAsStored(path, stop), stop);
}

SharedCheckpoint openSaveOf(const std::string& file, const std::string& path, const std::stop_token& stop)
{
    CheckpointBuilder builder(path, stop);
    attempt(builder, [&] {
        const layouts::Listing listing(folderOf(file));
        const std::vector<layouts::Save> saves = layouts::savesIn(listing);
        const layouts::Save* save = layouts::saveWith(saves, fileNameOf(file));
        if (!save)
            throw Error(ErrorKind::ChangedOnDisk, listing.folder() + " changed on disk while it was read.");
        layouts::readSave(listing, *save, builder);
    });
    return layouts::withWeightsDecoded(std::move(builder).finish(), stop);
}

} // namespace ckpt

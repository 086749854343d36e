#include "model/core/text.h"
#include "model/io/error.h"
#include "model/layouts/assembly/layout.h"
#include "model/layouts/assembly/survey.h"

/// A repository in the Hugging Face cache: refs/main names one of the snapshots, whose files are links to blobs.
namespace ckpt::layouts {
namespace {

std::vector<Save> findCachedRepository(const Listing& listing)
{
    if (!listing.hasFolder("snapshots") || !listing.hasFolder("blobs"))
        return {};
    return {{.files = {"refs/main"}, .folders = {"snapshots", "blobs"}}};
}

void readCachedRepository(const Save& save, const Place& place, Assembly& assembly)
{
    const Listing snapshots = assembly.list(place.inFolder("snapshots"));
    const std::string reference = assembly.pathOf(place, save.files.front());
    std::string commit = isMissing(reference) ? "" : File(reference).readText(kibibyte);
    commit.erase(commit.find_last_not_of(" \r\n") + 1);
    if (!snapshots.hasFolder(commit) && snapshots.folders().size() == 1)
        commit = snapshots.folders().front();
    if (!snapshots.hasFolder(commit)) {
        assembly.report(place, describeFolder(snapshots));
        return;
    }
    assembly.composition().folder = snapshots.pathOf(commit);
    const Listing snapshot = assembly.list(place);
    if (readSaveIn(place, assembly))
        noteWhatIsNotLoaded(snapshot, savesIn(snapshot).front(), assembly.builder());
    else
        assembly.report(place, describeFolder(snapshot));
}

} // namespace

constexpr Layout cacheLayout = {.find = findCachedRepository, .read = readCachedRepository, .onlyPoints = true};

} // namespace ckpt::layouts

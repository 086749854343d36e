#include "model/core/text.h"
#include "model/io/error.h"
#include "model/layouts/assembly/layout.h"
#include "model/layouts/assembly/survey.h"

/// DeepSpeed's `latest`, a file that names the subfolder of the newest save.
namespace ckpt::layouts {
namespace {

constexpr const char* latestName = "latest";

/// Empty where the file is something else, such as a link to a checkpoint.
std::string tagIn(const std::string& path)
try {
    std::string tag = File(path).readText(256);
    tag.erase(tag.find_last_not_of(" \r\n") + 1);
    return tag.size() < 200 && tag == printable(tag) && staysInFolder(tag) ? tag : "";
} catch (const Error&) {
    return {};
}

std::vector<Save> findLatest(const Listing& listing)
{
    const std::string tag = listing.hasFile(latestName) ? tagIn(listing.pathOf(latestName)) : "";
    if (tag.empty() || (!listing.hasFolder(tag) && !tag.starts_with("global_step")))
        return {};
    return {{.files = {latestName}, .folders = {tag}}};
}

void readLatest(const Save& save, const Place& place, Assembly& assembly)
{
    const std::string& tag = save.folders.front();
    assembly.readRaw(place, latestName, [](const SharedFile& /*file*/, FileId /*id*/) {});
    if (!readSaveIn(place.inFolder(tag), assembly)) {
        assembly.setFormat("deepspeed-zero", "DeepSpeed ZeRO");
        assembly.report(place, {FindingCode::IncompleteSave,
                                "`latest` names " + printable(tag) + ", and there is no such save here."});
    }
    noteWhatIsNotLoaded(assembly.list(place), save, assembly.builder());
}

} // namespace

constexpr Layout latestLayout = {findLatest, readLatest, [](std::string_view name) { return name == latestName; },
                                 true};

} // namespace ckpt::layouts

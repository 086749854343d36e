#include "model/layouts/distributed/rank_families.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/formats/registry.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

bool namesRank(const NumberedName& name)
{
    const std::vector<std::string> words = wordsOf(name.before);
    return !words.empty() && words.back() == "rank";
}

/// The numbers in a family's name, but for its size. Families that share them are from one step.
std::vector<std::string> stepMarksOf(const RankFamily& family)
{
    std::vector<std::string> marks;
    std::string previous;
    for (const std::string& word : wordsOf(family.name.before + "_" + family.name.after)) {
        if (word.front() >= '0' && word.front() <= '9')
            marks.push_back(isAmong(previous, {"size", "of"}) ? "size " + word : word);
        previous = word;
    }
    return marks;
}

/// A number can also be an epoch or an adapter's rank, so unless the name states the size the content decides.
bool isOfRanks(const RankFamily& family, const Listing& listing)
{
    if (family.statedCount())
        return true;
    if (family.files.size() < 2 || (!namesRank(family.name) && !family.files.contains(0)))
        return false;
    const auto& [rank, name] = *std::next(family.files.begin());
    const SharedCheckpoint file = openFile(listing.pathOf(name));
    bool isOfRank = false;
    for (const TensorId id : file->tensorIds()) {
        const Tensor& tensor = file->tensor(id);
        isOfRank |= tensor.rankCount > 0 &&
                    (namesRank(family.name) || (!tensor.pieces.empty() && tensor.pieces.front().rank == rank));
    }
    return isOfRank;
}

} // namespace

bool RankFamily::mayInclude(std::string_view fileName)
{
    const std::optional<NumberedName> name = NumberedName::ofRank(fileName);
    if (!name || fileName.starts_with('.') || !isAmong(extensionOf(fileName), {".pt", ".pth", ".bin", ".ckpt"}))
        return false;
    const std::vector<std::string> words = wordsOf(name->before);
    return words.empty() || !isAmong(words.back(), {"epoch", "step", "iter", "iteration", "of"});
}

std::vector<RankFamily> RankFamily::among(std::span<const std::string> fileNames)
{
    std::map<std::pair<std::string, std::string>, RankFamily> byName;
    for (const std::string& file : fileNames) {
        if (!mayInclude(file))
            continue;
        const NumberedName name = *NumberedName::ofRank(file);
        RankFamily& family = byName.try_emplace({name.before, name.after}, RankFamily{name}).first->second;
        family.name.width = std::max(family.name.width, name.width);
        family.files[name.number] = file;
    }
    std::vector<RankFamily> families;
    families.reserve(byName.size());
    for (auto& [name, family] : byName)
        families.push_back(std::move(family));
    std::ranges::stable_partition(families,
                                  [](const RankFamily& family) { return contains(family.subject(), "model"); });
    return families;
}

std::string RankFamily::subject() const
{
    std::vector<std::string> words = wordsOf(name.before + "_" + name.after.substr(0, name.after.rfind('.')));
    std::erase_if(words, [](const std::string& word) {
        return isAmong(word, {"world", "size", "rank", "of"}) || (word.front() >= '0' && word.front() <= '9');
    });
    return words.empty() ? "model" : join(words, "_");
}

std::optional<std::uint32_t> RankFamily::statedCount() const
{
    std::optional<NumberedName> size = NumberedName::behind(name.before + "_" + name.after, "world_size");
    if (!size && (name.after.starts_with("-of-") || name.after.starts_with("_of_")))
        size = NumberedName::behind(name.after, "of");
    return size && namesRank(name) ? std::optional(size->number) : std::nullopt;
}

std::vector<Save> findRankSaves(const Listing& listing)
{
    std::map<std::vector<std::string>, std::vector<RankFamily>> steps;
    for (RankFamily& family : RankFamily::among(listing.files()))
        steps[stepMarksOf(family)].push_back(std::move(family));

    std::vector<Save> saves;
    for (const auto& [marks, families] : steps) {
        Save save = {.mayGrow = true};
        bool hasRanks = false;
        for (const RankFamily& family : families) {
            const bool isKnown = isOfRanks(family, listing);
            hasRanks = hasRanks || isKnown;
            for (const auto& [rank, name] :
                 isKnown || namesRank(family.name) ? family.files : decltype(family.files)()) {
                save.files.push_back(name);
                if (&family != &families.front())
                    save.state.push_back(name);
            }
        }
        save.standsAlone = save.files.size() == 1;
        if (hasRanks)
            saves.push_back(std::move(save));
    }
    for (Save& save : saves)
        save.isWholeFolder = saves.size() == 1;
    return saves;
}

} // namespace ckpt::layouts

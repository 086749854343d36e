#include "model/layouts/editing/companions.h"

#include "model/core/text.h"
#include "model/core/words.h"
#include "model/layouts/assembly/survey.h"

#include <algorithm>

namespace ckpt::layouts {
namespace {

class CompanionFinder {
public:
    CompanionFinder(const Checkpoint& source, WritePlan& plan) : m_source(source), m_plan(plan)
    {
        for (const PlannedFile& file : plan.files) {
            m_planned.insert(file.name);
            m_plannedFolders.insert(folderOf(file.name));
        }
        for (const FileInfo& file : source.files())
            m_own.insert(file.path);
    }

    void run(const std::string& folder)
    {
        const Listing top(folder);
        // verl keeps the config and the tokenizer apart from the ranks' files.
        if (m_source.isSplit() && top.hasFolder("huggingface") && !top.hasFile("config.json"))
            addFrom(Listing(top.pathOf("huggingface")), "");
        else
            addFrom(top, "");
        if (!m_leftOut.empty())
            m_plan.notes.push_back("These are no part of the new folder: " + printable(listInWords(m_leftOut)) + ".");
    }

private:
    /// Weights and training state are written by the export, or else are meant to be left behind.
    bool isCompanion(const Listing& listing, const std::string& name, const std::vector<Save>& saves) const
    {
        if (isAmong(name, {"config.json", "adapter_config.json", "modules.json"}))
            return true;
        const auto claims = [&](const Save& save) { return std::ranges::count(save.files, name) > 0; };
        return !isNamedLikeCheckpoint(name) && !m_own.contains(listing.pathOf(name)) &&
               std::ranges::none_of(saves, claims);
    }

    void addFrom(const Listing& listing, const std::string& prefix)
    {
        const std::vector<Save> saves = savesIn(listing);
        for (const std::string& name : listing.files()) {
            const std::string path = listing.pathOf(name);
            if (name.starts_with('.') || m_planned.contains(prefix + name))
                continue;
            if (isCompanion(listing, name, saves) && !isMissing(path) &&
                stampOf(path).value_or(FileStamp()).kind == EntryKind::File)
                addCopy(path, prefix + name, m_plan);
            else if (!m_own.contains(path))
                m_leftOut.push_back(prefix + name);
        }
        for (const std::string& name : listing.folders()) {
            const std::string path = listing.pathOf(name);
            if (m_plannedFolders.contains(prefix + name) ||
                !(name.starts_with('.') || isLink(path) || holdsCheckpoint(path)))
                addFrom(Listing(path), prefix + name + "/");
            else if (!name.starts_with('.') && !holdsOwnFile(path))
                m_leftOut.push_back(prefix + name + "/");
        }
    }

    bool holdsOwnFile(const std::string& folder) const
    {
        const auto next = m_own.lower_bound(folder + "/");
        return next != m_own.end() && next->starts_with(folder + "/");
    }

    const Checkpoint& m_source;
    WritePlan& m_plan;
    std::set<std::string> m_planned;
    std::set<std::string> m_plannedFolders;
    std::set<std::string> m_own; ///< The paths of the source's files.
    std::vector<std::string> m_leftOut;
};

} // namespace

void addCopy(const std::string& path, const std::string& name, WritePlan& plan)
{
    const auto file = std::make_shared<const File>(path);
    plan.size += file->size();
    plan.otherInputs.push_back(path);
    plan.files.push_back({name, [file](ByteSink& sink) {
                              sink.copy(*file);
                              file->throwIfChanged();
                          }});
}

void addCompanions(const Checkpoint& source, const std::string& folder, WritePlan& plan)
{
    CompanionFinder(source, plan).run(folder);
}

void addTokenizer(const std::string& folder, WritePlan& plan)
{
    const Listing listing(folder);
    if (!listing.hasFile("tokenizer_config.json"))
        return;
    for (const std::string& name : listing.files()) {
        if (mentions(name, {"tokenizer", "tokens", "vocab", "merges", "template", "spiece"}))
            addCopy(listing.pathOf(name), name, plan);
    }
    plan.notes.push_back("The tokenizer is that of " + folder + ".");
}

} // namespace ckpt::layouts

#include "model/items/file/earlier_save.h"

#include "model/core/words.h"
#include "model/io/paths.h"

#include <algorithm>

namespace ckpt {
namespace {

/// The words of a name that counts steps, and nothing for one whose numbers may mean a rank, a shard or a seed.
std::vector<std::string> wordsOfSave(const std::string& name)
{
    std::vector<std::string> words = wordsOf(name);
    const bool countsSteps =
        isNumber(name) || mentions(words, {"checkpoint", "ckpt", "epoch", "iter", "iteration", "step", "steps"});
    const bool isNumbered = std::ranges::any_of(words, isNumber);
    if (!countsSteps || !isNumbered || mentions(words, {"fold", "of", "rank", "seed", "shard"}))
        return {};
    std::ranges::replace_if(words, isNumber, std::string());
    return words;
}

} // namespace

EarlierSave::EarlierSave(const Document& document, QObject* parent) : QObject(parent), m_document(document)
{
    connect(&document, &Document::diagnosed, this, &EarlierSave::look);
}

void EarlierSave::look()
{
    const std::vector<Remedy>& remedies = m_document.diagnosis().remedies;
    if (!m_path.empty() || !m_document.checkpoint() ||
        std::ranges::count(remedies, Remedy::Action::ReplaceTensors, &Remedy::action) == 0)
        return;
    const std::string& path = m_document.path();
    if (!wordsOfSave(fileNameOf(path)).empty())
        lookFor(path, {});
    else if (!wordsOfSave(fileNameOf(folderOf(path))).empty())
        lookFor(folderOf(path), fileNameOf(path));
}

void EarlierSave::lookFor(const std::string& save, const std::string& fileWithin)
{
    const auto choose = [=, this](const FolderListing& listing) {
        const auto own = std::ranges::find(listing.entries, fileNameOf(save), &FolderListing::Entry::name);
        if (own == listing.entries.end())
            return;
        const std::vector<std::string> words = wordsOfSave(own->name);
        const auto isOfSeries = [&](const FolderListing::Entry& entry) { return wordsOfSave(entry.name) == words; };
        const auto before = std::find_if(std::reverse_iterator(own), listing.entries.rend(), isOfSeries);
        if (before == listing.entries.rend())
            return;
        m_path = joinPath(folderOf(save), before->name);
        if (!fileWithin.empty())
            m_path = joinPath(m_path, fileWithin);
        emit found();
    };
    m_listing = m_document.checkpoint().engine().list(folderOf(save), {choose, [](const Failure&) {}});
}

} // namespace ckpt

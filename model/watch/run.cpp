#include "model/watch/run.h"

#include "model/core/text.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace ckpt::watch {
namespace {

bool byName(const SharedSave& a, const SharedSave& b)
{
    return a->candidate.name == b->candidate.name ? a->id < b->id : naturalLess(a->candidate.name, b->candidate.name);
}

std::int64_t timeOf(const SharedSave& save)
{
    return save->candidate.modifiedNanoseconds();
}

/// Numbers in names are trusted over dates, which a copy changes. Only best.pt and its like are placed by date.
std::vector<SharedSave> inOrderOfTraining(const std::vector<SharedSave>& sortedByName)
{
    std::vector<SharedSave> ordered;
    std::vector<SharedSave> dated;
    for (const SharedSave& save : sortedByName)
        (isNumbered(save->candidate.name) ? ordered : dated).push_back(save);
    std::ranges::stable_sort(dated, {}, timeOf);
    for (const SharedSave& save : dated) {
        const auto isEarlier = [&](const SharedSave& other) { return timeOf(other) <= timeOf(save); };
        ordered.insert(std::ranges::find_if(std::views::reverse(ordered), isEarlier).base(), save);
    }
    return ordered;
}

/// Sorts lists of names into models. The first save may lack the optimiser's state, and a cut one anything.
class Kinship {
public:
    std::size_t familyOf(const TensorNames& names)
    {
        const auto [known, isNew] = m_families.try_emplace(names.get(), m_founders.size());
        if (!isNew)
            return known->second;
        for (std::size_t family = 0; family < m_founders.size(); ++family) {
            const auto& founder = m_founders[family];
            const std::size_t common =
                std::ranges::count_if(*names, [&](const auto& name) { return founder.contains(name); });
            if (2 * common > std::min(names->size(), founder.size()))
                return known->second = family;
        }
        m_founders.emplace_back(names->begin(), names->end());
        return known->second;
    }

private:
    std::map<const void*, std::size_t> m_families;
    std::vector<std::unordered_set<std::string_view>> m_founders;
};

} // namespace

SharedSave Series::lastHealthy() const
{
    const auto last = std::ranges::find_if(std::views::reverse(saves),
                                           [](const SharedSave& save) { return save->isHealthy() && !save->isGone; });
    return last == saves.rend() ? nullptr : *last;
}

Run::Run(std::vector<SharedSave> saves)
{
    std::ranges::sort(saves, byName);
    Kinship kinship;
    for (const SharedSave& save : saves) {
        if (!save->isGone)
            m_present.push_back(save);
        if (save->figures.empty())
            continue;
        const std::size_t family = kinship.familyOf(save->names);
        m_series.resize(std::max(m_series.size(), family + 1));
        m_series[family].saves.push_back(save);
    }
    std::ranges::stable_sort(m_series, std::greater(), [](const Series& each) { return each.saves.size(); });
    for (Series& each : m_series) {
        each.saves = inOrderOfTraining(each.saves);
        if (const SharedSave last = each.lastHealthy())
            m_lastHealthy.push_back(last->id);
    }
}

SharedSave Run::find(std::string_view path) const
{
    const auto found =
        std::ranges::find_if(m_present, [&](const SharedSave& save) { return save->candidate.path() == path; });
    return found == m_present.end() ? nullptr : *found;
}

const Series* Run::seriesOf(const Save& save) const
{
    const auto holds = [&](const Series& each) { return std::ranges::count(each.saves, save.id, &Save::id) > 0; };
    const auto found = std::ranges::find_if(m_series, holds);
    return found == m_series.end() ? nullptr : &*found;
}

SharedSave Run::donorFor(const Save& save) const
{
    const Series* own = seriesOf(save);
    SharedSave donor = own ? own->lastHealthy() : nullptr;
    if (!donor && !save.hasValues() && !m_series.empty())
        donor = m_series.front().lastHealthy();
    return donor && donor->id != save.id ? donor : nullptr;
}

SharedSave Run::unansweredAlarm() const
{
    std::vector<SharedSave> bad;
    for (const Series& each : m_series) {
        const auto last = std::ranges::find_if(std::views::reverse(each.saves), [](const SharedSave& save) {
            return !save->isGone && (save->isHealthy() || save->isBad());
        });
        if (last != each.saves.rend() && (*last)->isBad())
            bad.push_back(*last);
    }
    // One that was too damaged to show its tensors has only its date.
    const SharedSave healthy = m_series.empty() ? nullptr : m_series.front().lastHealthy();
    for (const SharedSave& save : m_present) {
        if (save->isBad() && save->figures.empty() && (!healthy || timeOf(save) >= timeOf(healthy)))
            bad.push_back(save);
    }
    const auto urgency = [](const SharedSave& save) { return std::pair(save->isNew, save->verdict); };
    return bad.empty() ? nullptr : std::ranges::max(bad, {}, urgency);
}

bool Run::isLastHealthy(const Save& save) const
{
    return std::ranges::count(m_lastHealthy, save.id) > 0;
}

} // namespace ckpt::watch

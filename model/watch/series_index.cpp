#include "model/watch/series_index.h"

#include "model/core/text.h"
#include "model/watch/naming.h"

#include <algorithm>
#include <ranges>

namespace ckpt::watch {
namespace {

bool byDate(const SharedSave& a, const SharedSave& b)
{
    const std::int64_t first = a->candidate.modifiedNanoseconds();
    const std::int64_t second = b->candidate.modifiedNanoseconds();
    return first == second ? byName(a, b) : first < second;
}

bool byStep(const SharedSave& a, const SharedSave& b)
{
    return a->step == b->step ? byName(a, b) : a->step < b->step;
}

SharedSave firstHealthy(auto saves)
{
    const auto found = std::ranges::find_if(saves, [](const SharedSave* save) { return (*save)->isHealthy(); });
    return found == saves.end() ? nullptr : **found;
}

} // namespace

bool byName(const SharedSave& a, const SharedSave& b)
{
    return a->candidate.name == b->candidate.name ? a->id < b->id : naturalLess(a->candidate.name, b->candidate.name);
}

bool SeriesIndex::Group::usesList(const TensorNames& names) const
{
    return std::ranges::any_of(nameLists, [&](const auto& list) { return list.lock() == names; });
}

/// Copying a run changes its dates, so the numbers in names decide. A save without a number goes after
/// the last one whose date is not later.
std::vector<const SharedSave*> SeriesIndex::Group::inOrderOfTraining() const
{
    std::vector<const SharedSave*> order(numbered.size());
    std::ranges::transform(numbered, order.begin(), [](const SharedSave& save) { return &save; });
    for (const SharedSave& save : dated) {
        const auto isNoYounger = [date = save->candidate.modifiedNanoseconds()](const SharedSave* other) {
            return (*other)->candidate.modifiedNanoseconds() <= date;
        };
        order.insert(std::ranges::find_if(std::views::reverse(order), isNoYounger).base(), &save);
    }
    return order;
}

/// Replaces `names` by an equal list, if one is in use.
SeriesIndex::Group& SeriesIndex::groupFor(TensorNames& names)
{
    for (Group& group : m_groups) {
        std::erase_if(group.nameLists, [](const auto& list) { return list.expired(); });
        for (const auto& list : group.nameLists) {
            if (const TensorNames known = list.lock(); known && (known == names || *known == *names)) {
                names = known;
                return group;
            }
        }
    }
    auto related = std::ranges::find_if(m_groups, [&](const Group& group) {
        const std::size_t common =
            std::ranges::count_if(*names, [&](const std::string& name) { return group.firstNames.contains(name); });
        return 2 * common > std::min(names->size(), group.firstNames.size());
    });
    if (related == m_groups.end())
        related = m_groups.insert(related, Group{.firstNames = {names->begin(), names->end()}});
    related->nameLists.emplace_back(names);
    return *related;
}

SharedSave SeriesIndex::add(Save save)
{
    Group* group = save.figures.empty() ? nullptr : &groupFor(save.names);
    auto kept = std::make_shared<const Save>(std::move(save));
    if (group && isNumbered(kept->candidate.name))
        group->numbered.insert(std::ranges::upper_bound(group->numbered, kept, byStep), kept);
    else if (group)
        group->dated.insert(std::ranges::upper_bound(group->dated, kept, byDate), kept);
    return kept;
}

void SeriesIndex::remove(const SharedSave& save)
{
    if (save->figures.empty())
        return;
    const auto group = std::ranges::find_if(m_groups, [&](const Group& each) { return each.usesList(save->names); });
    std::erase(group->numbered, save);
    std::erase(group->dated, save);
    if (group->numbered.empty() && group->dated.empty())
        m_groups.erase(group);
}

HealthyNeighbours SeriesIndex::neighboursOf(const SharedSave& save) const
{
    if (save->figures.empty())
        return {};
    const auto group = std::ranges::find_if(m_groups, [&](const Group& each) { return each.usesList(save->names); });
    const std::vector<const SharedSave*> order = group->inOrderOfTraining();
    const auto own = std::ranges::find_if(order, [&](const SharedSave* each) { return *each == save; });
    return {firstHealthy(std::span(order)), firstHealthy(std::views::reverse(std::span(order.begin(), own))),
            firstHealthy(std::span(own + 1, order.end()))};
}

std::vector<Series> SeriesIndex::series() const
{
    std::vector<Series> all;
    for (const Group& group : m_groups) {
        Series& series = all.emplace_back();
        for (const SharedSave* save : group.inOrderOfTraining())
            series.saves.push_back(*save);
    }
    std::ranges::sort(all, [](const Series& a, const Series& b) {
        return a.saves.size() == b.saves.size() ? byName(a.saves[0], b.saves[0]) : a.saves.size() > b.saves.size();
    });
    return all;
}

} // namespace ckpt::watch

#include "model/watch/types/run.h"

#include <algorithm>
#include <ranges>

namespace ckpt::watch {
namespace {

std::int64_t timeOf(const SharedSave& save)
{
    return save->candidate.modifiedNanoseconds();
}

} // namespace

SharedSave Series::lastHealthy() const
{
    const auto last = std::ranges::find_if(std::views::reverse(saves),
                                           [](const SharedSave& save) { return save->isHealthy() && !save->isGone; });
    return last == saves.rend() ? nullptr : *last;
}

Run::Run(std::vector<SharedSave> present, std::vector<Series> series)
    : m_present(std::move(present)), m_series(std::move(series))
{
    for (const Series& each : m_series) {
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

SharedSave Run::activeAlarm() const
{
    std::vector<SharedSave> bad;
    for (const Series& each : m_series) {
        const auto last = std::ranges::find_if(std::views::reverse(each.saves), [](const SharedSave& save) {
            return !save->isGone && (save->isHealthy() || save->isBad());
        });
        if (last != each.saves.rend() && (*last)->isBad())
            bad.push_back(*last);
    }
    // A save too damaged to show its tensors is in no series, so its date decides whether a healthy one followed.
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

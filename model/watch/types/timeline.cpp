#include "model/watch/types/timeline.h"

#include "model/core/text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

namespace ckpt::watch {
namespace {

constexpr std::string_view separators = "/.";

/// Pools tensors as if their values were one array.
class PooledFigures {
public:
    void add(const TensorFigures& tensor, double distance)
    {
        const auto count = static_cast<long double>(tensor.count);
        const long double gap = tensor.mean - m_mean;
        m_squaredDeviations += count * square(tensor.deviation) + square(gap) * count * m_count / (m_count + count);
        m_count += count;
        m_mean += gap * count / m_count;
        m_squares += square(tensor.norm);
        if (!std::isnan(distance))
            m_squaredDistances = m_squaredDistances.value_or(0) + square(distance);
    }

    /// For when a tensor has lost all its values. Figures of the others alone would look like a model that shrank.
    void invalidate() { m_isWhole = false; }

    TimelinePoint pointOf(SharedSave save) const
    {
        const auto root = [this](bool isKnown, long double number) {
            return static_cast<double>(isKnown && m_isWhole ? std::sqrt(number) : NAN);
        };
        return {std::move(save), root(m_count > 0, m_squares), root(m_count > 0, m_squaredDeviations / m_count),
                root(m_squaredDistances.has_value(), m_squaredDistances.value_or(0))};
    }

private:
    static long double square(long double number) { return number * number; }

    bool m_isWhole = true;
    long double m_count = 0;
    long double m_mean = 0;
    long double m_squaredDeviations = 0;
    long double m_squares = 0;
    std::optional<long double> m_squaredDistances;
};

/// What is known of one tensor across the saves.
struct Track {
    bool isPlotted = false;
    TensorFigures first{};
    std::size_t appearances = 0;
    bool hasMoved = false;

    void add(const TensorFigures& figures, double distance)
    {
        if (figures.count > 0 && appearances++ == 0)
            first = figures;
        hasMoved = hasMoved || figures.isNonFinite || (figures.count > 0 && figures != first) || distance > 0;
    }
};

/// Finds each name's track once for all the saves that share a list of names.
class Tracks {
public:
    explicit Tracks(std::string_view layer) : m_layer(layer) {}

    const std::vector<Track*>& of(const TensorNames& names)
    {
        std::vector<Track*>& tracks = m_byList[names.get()];
        for (std::size_t i = tracks.size(); i < names->size(); ++i)
            tracks.push_back(&m_byName.try_emplace((*names)[i], Track{isWithin((*names)[i], m_layer)}).first->second);
        return tracks;
    }

    const std::unordered_map<std::string_view, Track>& byName() const { return m_byName; }

private:
    std::string_view m_layer;
    std::unordered_map<std::string_view, Track> m_byName;
    std::map<const void*, std::vector<Track*>> m_byList;
};

/// Lone numbers are step counts and losses, which would drown the weights. So would a step's optimizer.
bool isPooled(const TensorFigures& figures, std::string_view name, std::string_view layer)
{
    const bool isAside = layer.empty() && figures.isTrainingState;
    return !isAside && (figures.count > 1 || (figures.count == 1 && name == layer));
}

void listNames(const Tracks& tracks, Timeline& timeline)
{
    std::set<std::string_view> layers;
    for (const auto& [name, track] : tracks.byName()) {
        if (track.appearances > 1 && !track.hasMoved && track.first.count > 1)
            timeline.neverMoved.emplace_back(name);
        for (std::string_view path = name; !path.empty() && layers.insert(path).second;) {
            const std::size_t end = path.find_last_of(separators);
            path = path.substr(0, end == std::string_view::npos ? 0 : end);
        }
    }
    timeline.layers.assign(layers.begin(), layers.end());
    std::ranges::sort(timeline.layers, naturalLess);
    std::ranges::sort(timeline.neverMoved, naturalLess);
}

} // namespace

bool isWithin(std::string_view path, std::string_view layer)
{
    return layer.empty() || path == layer ||
           (path.starts_with(layer) && separators.find(path[layer.size()]) != std::string_view::npos);
}

Timeline timelineOf(const Series& series, std::string_view layer)
{
    Timeline timeline;
    Tracks tracks(layer);
    const Save* previous = nullptr;
    for (const SharedSave& save : series.saves) {
        const bool isMeasured = previous && save->movement && save->movement->since == previous->id;
        const std::vector<Track*>& own = tracks.of(save->names);
        PooledFigures pool;
        std::vector<std::string> nonFinite;
        for (std::size_t i = 0; i < own.size(); ++i) {
            const TensorFigures& figures = save->figures[i];
            const double distance = isMeasured ? save->movement->distances[i] : NAN;
            if (own[i]->isPlotted && own[i]->first.count > 1 && figures.count == 0)
                pool.invalidate();
            own[i]->add(figures, distance);
            if (figures.isNonFinite && !timeline.firstNan)
                nonFinite.push_back((*save->names)[i]);
            if (own[i]->isPlotted && isPooled(figures, (*save->names)[i], layer))
                pool.add(figures, distance);
        }
        if (!nonFinite.empty())
            timeline.firstNan = {timeline.points.size(), std::move(nonFinite)};
        timeline.points.push_back(pool.pointOf(save));
        previous = save->hasValues() ? save.get() : previous;
    }
    listNames(tracks, timeline);
    return timeline;
}

} // namespace ckpt::watch

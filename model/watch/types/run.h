#pragma once

#include "model/watch/types/save.h"

namespace ckpt::watch {

/// The saves of one model, oldest first, with those that are gone. A folder has several where the model and the
/// optimiser are saved apart.
struct Series {
    std::vector<SharedSave> saves{};

    /// The latest that is healthy and still there, or null.
    SharedSave lastHealthy() const;
};

/// An immutable snapshot of a watched folder.
class Run {
public:
    Run() = default;
    Run(std::vector<SharedSave> present, std::vector<Series> series);

    /// What is there now, in the natural order of its names.
    const std::vector<SharedSave>& saves() const { return m_present; }

    /// The longest first.
    const std::vector<Series>& series() const { return m_series; }

    /// These may return null.
    SharedSave find(std::string_view path) const;
    const Series* seriesOf(const Save& save) const;

    /// The last healthy save of the same model, or of the longest series where damage hides which that is.
    SharedSave donorFor(const Save& save) const;

    bool isLastHealthy(const Save& save) const;

    /// Of the bad saves that no healthy one of their model has followed, a new one or else the worst. May be null.
    SharedSave activeAlarm() const;

private:
    std::vector<SharedSave> m_present;
    std::vector<Series> m_series;
    std::vector<SaveId> m_lastHealthy;
};

using SharedRun = std::shared_ptr<const Run>;

} // namespace ckpt::watch

#pragma once

#include "model/analysis/health/health.h"
#include "model/analysis/overview/overview.h"
#include "model/reports/common/text_layout.h"

namespace ckpt {

struct OverviewReport {
    const Manifest& checkpoint;
    const Diagnosis& diagnosis;
    const Overview& overview;
    Measure measure = Measure::RootMeanSquare; ///< Of the grid. JSON has them all.

    std::string toText(const TextStyle& style) const;
    std::string toJson() const;
    std::string toHtml() const;
};

struct HealthReport {
    const Manifest& checkpoint;
    NodeId name;
    Health health;
    std::optional<Spectrum> spectrum{};

    std::string toText(const TextStyle& style) const;
    std::string toJson() const;
};

} // namespace ckpt

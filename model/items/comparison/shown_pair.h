#pragma once

#include "model/analysis/compare/comparison.h"
#include "model/analysis/statistics/summary.h"
#include "model/items/values/shown_tensor.h"

#include <QString>

namespace ckpt {

/// What the views need in order to draw a pair.
struct ShownPair {
    struct Side {
        std::optional<ShownTensor> tensor{};
        Summary summary{};
        QString absence{}; ///< Why there is no tensor.
    };

    Side a{};
    Side b{};
    Side gap{}; ///< B − A. It has no summary.
    Difference difference{};
    FormatInfo format{}; ///< Whose way of counting the indices follow.

    /// Reads both sides once, so it is for a background job.
    static ShownPair read(const Comparison& comparison, const TensorPair& pair, const Effort& effort);

    Summary bothSummaries() const;

    /// Reads one element of a pair that has a `gap`: "[3, 17]   A = 0.5   B = 0.75   B − A = 0.25".
    Job describeElement(const Shape& element, std::function<void(QString)> done) const;
};

} // namespace ckpt

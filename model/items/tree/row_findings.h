#pragma once

#include "model/analysis/scan/diagnosis.h"
#include "model/items/common/tone.h"
#include "model/items/tree/outline.h"

namespace ckpt {

/// What a diagnosis holds against each row of an outline, rolled up to the root.
class RowFindings {
public:
    /// The worst finding about a tensor.
    struct Worst {
        Tone tone = Tone::Neutral;
        FindingCode code{};
        std::uint32_t finding = 0; ///< Its place in the diagnosis.

        QString word() const;
    };

    /// The places at or below a row that have the most severe finding there. Notes are not counted.
    struct Tally {
        Tone tone = Tone::Neutral;
        std::uint64_t count = 0;
    };

    RowFindings() = default;
    RowFindings(const Outline& outline, const Diagnosis& diagnosis);

    std::optional<Worst> of(TensorId id) const;
    Tally at(RowId id) const;

private:
    std::vector<std::uint64_t> count(Tone tone, const Outline& outline, const Diagnosis& diagnosis) const;

    // All three are empty while nothing is wrong.
    std::vector<Worst> m_tensors;
    std::vector<std::uint64_t> m_errors;
    std::vector<std::uint64_t> m_warnings;
};

} // namespace ckpt

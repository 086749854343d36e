#pragma once

#include "model/analysis/roles/training_record.h"
#include "model/analysis/scan/diagnosis.h"
#include "model/analysis/structure/layer_map.h"
#include "model/core/totals.h"

#include <array>

namespace ckpt {

enum class Measure : std::uint8_t { RootMeanSquare, Largest, Zeros, Kurtosis, Bits };

inline constexpr std::array allMeasures = {Measure::RootMeanSquare, Measure::Largest, Measure::Zeros, Measure::Kurtosis,
                                           Measure::Bits};

/// Its key in JSON: "rms".
std::string_view nameOf(Measure measure);

/// For people: "RMS".
std::string_view titleOf(Measure measure);

/// A model at a glance: what it is, where its parameters are, and what is unlike its siblings.
struct Overview {
    struct Share {
        std::string name;
        Totals totals{};
    };

    /// Of one cell of `layers`.
    struct Figures {
        std::array<std::optional<double>, allMeasures.size()> measures{}; ///< Empty until the values have been read.
        std::uint64_t parameters = 0;
        Severity severity = Severity::Note; ///< Of the worst finding about its values.
        std::string finding{};
        NodeId weight{}; ///< The one to look at.

        const std::optional<double>& operator[](Measure measure) const { return measures.at(indexOf(measure)); }
    };

    /// A cell that is far from the same kind in other layers.
    struct Standout {
        std::size_t cell = 0;
        Measure measure{};
        double usual = 0; ///< The median of its siblings.
    };

    std::string architecture{}; ///< As a config names it, if one does.
    std::uint64_t parameters = 0;
    TrainingRecord training{};

    // Each without what is empty. The last two are of the weights, with the largest first.
    std::vector<Share> roles{};
    std::vector<Share> families{};
    std::vector<Share> dtypes{};

    LayerMap layers{};
    std::vector<Figures> figures{};
    std::vector<Standout> standouts{}; ///< The furthest first.

    /// "LlamaForCausalLM, 30 layers, 135 M parameters"
    std::string headline() const;

    /// "Step 400, learning rate 2e-05, loss 1.52", or empty.
    std::string trainingText() const;

    /// "layer 17 down_proj has an RMS of 3.1, where 0.2 is usual."
    std::string describe(const Standout& standout) const;
};

using SharedOverview = std::shared_ptr<const Overview>;

/// Reads nothing. It has figures for the tensors that `results` has.
Overview overviewOf(const Manifest& checkpoint, const ScanResults& results, const Diagnosis& diagnosis);

} // namespace ckpt

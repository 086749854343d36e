#pragma once

#include "model/layouts/distributed/gathering.h"

namespace ckpt::layouts {

/// A parameter that ZeRO flattens, as a model file's `param_shapes` gives it.
struct ZeroParameter {
    std::string name;
    Shape shape;
    std::size_t group = 0;
};

/// Cuts the ranks' flat buffers into the pieces of each parameter: its float32 weights and the optimizer's moments.
class ZeroPartitions {
public:
    ZeroPartitions(std::vector<ZeroParameter> parameters, std::uint32_t rankCount, Assembly& assembly);

    /// Takes a rank's `optimizer_state_dict`. Ranks must come in order, and in stages 1 and 2 none may be left out.
    /// False if its buffers are not as long as the parameters call for.
    bool add(const Branch& state, std::uint32_t rank);

    /// Whether the ranks so far hold every parameter to its end. Only stages 1 and 2 can fail this.
    bool reachesEnd() const;

    /// By name. `cause` explains any hole.
    std::map<std::string, TensorId> joinWeights(const std::optional<Finding>& cause);

    /// Adds `state` and `param_groups` as in PyTorch's own state dict, but keyed by name. `first` is a rank's file.
    void addOptimizer(Part& first, NodeId parent, const std::optional<Finding>& cause);

private:
    struct Entry {
        ZeroParameter parameter;
        std::map<std::string, Gathering> tensors{}; ///< The weights have the empty name.
        std::optional<std::size_t> buffer{};        ///< Which flat buffer it lies in, and so which state it shares.
    };

    /// A stretch of one flat buffer on one rank.
    struct Stretch {
        std::size_t buffer;
        std::uint64_t first;
        std::uint64_t count;
    };

    bool addStage3(const Branch& state, std::uint32_t rank);
    bool addStage2(const Branch& state, std::uint32_t rank);
    void addPieces(Entry& entry, const Branch& weights, const Branch& moments, Stretch stretch, std::uint64_t offset,
                   std::uint32_t rank);

    std::vector<Entry> m_entries;
    std::uint32_t m_rankCount;
    Assembly& m_assembly;
    std::vector<std::uint64_t> m_reached; ///< In stages 1 and 2, how far into each group the ranks so far go.
    std::vector<std::uint64_t> m_needed;
};

/// The optimizer inside ZeRO's own state dict.
Branch baseOptimizerOf(const Branch& state);

} // namespace ckpt::layouts

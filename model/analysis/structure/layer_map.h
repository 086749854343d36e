#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ckpt {

/// Names laid out as layers against kinds. It goes by the numbers in them alone, so it serves any architecture.
class LayerMap {
public:
    /// Layers that repeat, or all the names that are in no such layer.
    struct Stack {
        std::string name{}; ///< "layers", "encoder.block". Empty for the rest, whose layers are modules.
        std::vector<std::string> layers{};
        std::vector<std::string> kinds{}; ///< As short as tells them apart.

        bool repeats() const { return !name.empty(); }
    };

    /// The names of one kind in one layer. Only experts make it more than one.
    struct Cell {
        std::size_t stack = 0;
        std::size_t layer = 0;
        std::size_t kind = 0;
        std::vector<std::size_t> members{}; ///< Places among the names.
    };

    LayerMap() = default;
    explicit LayerMap(std::span<const std::string> names);

    /// The rest comes last.
    const std::vector<Stack>& stacks() const { return m_stacks; }

    /// By stack, layer and kind.
    const std::vector<Cell>& cells() const { return m_cells; }
    const Cell& cellOf(std::size_t name) const { return m_cells[m_cellOfName[name]]; }

    /// "layer 17", "decoder.block 3", "lm_head".
    std::string layerNameOf(const Cell& cell) const;

    /// "layer 17 down_proj", "lm_head", "fc.bias".
    std::string nameOf(const Cell& cell) const;

    /// The same for one of the names, with its number among the experts: "layer 17 up_proj #3".
    std::string shortNameOf(std::size_t name) const;

private:
    std::vector<Stack> m_stacks;
    std::vector<Cell> m_cells;
    std::vector<std::size_t> m_cellOfName;
    std::vector<std::string> m_experts;
};

} // namespace ckpt

#pragma once

#include "model/items/tree/tree_facts.h"

namespace ckpt {

struct TreeQuery {
    QString filter{};                       ///< For a `RowFilter`.
    bool isFlat = false;                    ///< The tensors alone, as one list.
    std::optional<TreeColumn> sortColumn{}; ///< Without one, the outline's own order.
    Qt::SortOrder order = Qt::AscendingOrder;

    bool needsFigures() const { return sortColumn || !filter.isEmpty(); }
};

/// Which rows of an outline are shown, and in what order. Making one takes too long for the window's thread.
class Arrangement {
public:
    Arrangement(const TreeFacts& facts, const TreeQuery& query, const std::stop_token& stop = {});

    std::span<const RowId> children(RowId parent) const
    {
        const std::size_t index = indexOf(parent);
        return std::span(m_children).subspan(m_starts[index], m_starts[index + 1] - m_starts[index]);
    }

    /// Among its siblings, or -1 where it is filtered out.
    int positionOf(RowId id) const { return m_positions[indexOf(id)]; }

    bool isFlat() const { return m_isFlat; }
    bool isFiltered() const { return m_isFiltered; }
    std::uint64_t shownTensors() const { return m_shownTensors; }

private:
    std::size_t parentOf(const Outline& outline, std::size_t row) const;
    void gatherChildren(const Outline& outline, const std::vector<bool>& shown);

    std::vector<RowId> m_children; ///< Those of row 0, then those of row 1, and so on.
    std::vector<std::uint32_t> m_starts;
    std::vector<int> m_positions;
    bool m_isFlat;
    bool m_isFiltered = false;
    std::uint64_t m_shownTensors = 0;
};

} // namespace ckpt

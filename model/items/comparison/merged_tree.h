#pragma once

#include "model/items/comparison/change_digest.h"

#include <bitset>

namespace ckpt {

/// The names of both checkpoints as one tree, with changes added up towards the root. It never changes once built.
class MergedTree {
public:
    using RowNumber = std::uint32_t;
    static constexpr RowNumber root = 0;

    struct Row {
        std::string_view label{}; ///< Dotted where groups with one child were folded.
        std::string_view name{};  ///< From the root on.
        RowNumber parent = root;
        std::vector<RowNumber> children{};
        const TensorPair* tensor = nullptr;
        const ValuePair* value = nullptr;
        bool isMetadata = false; ///< It counts as identical, whatever it says.
        ChangeCounts counts{};
        Difference difference{}; ///< Of the pairs that have figures.

        bool isGroup() const { return !tensor && !value; }

        /// Of a group, the one kind that all its entries share, or else `Changed`.
        Change change() const;
    };

    explicit MergedTree(SharedComparison comparison);

    const Comparison& comparison() const { return *m_comparison; }
    const ChangeDigest& digest() const { return m_digest; }
    const ChangeScale& scale() const { return m_scale; }
    std::size_t size() const { return m_rows.size(); }
    const Row& row(RowNumber number) const { return m_rows[number]; }

    /// Between rows and places in `Comparison::tensors`.
    RowNumber rowOfTensor(std::size_t place) const { return m_tensorRows[place]; }
    std::size_t placeOf(const TensorPair& pair) const { return &pair - m_comparison->tensors.data(); }

    /// Outside the tree: "layer 17 down_proj" for a weight in a layer, and otherwise its whole name.
    std::string_view shortNameOf(const Row& row) const
    {
        return row.tensor ? std::string_view(m_digest.shortNames[placeOf(*row.tensor)]) : row.name;
    }

    /// The entry to look at first, or the root if there is none. The size of a scalar's change is
    /// ignored, or a step counter would always win.
    RowNumber mostChanged() const { return m_mostChanged; }

    std::optional<RowNumber> rowNamed(std::string_view name) const;

private:
    class Builder;

    SharedComparison m_comparison;
    ChangeScale m_scale;
    ChangeDigest m_digest;
    std::vector<Row> m_rows;
    std::vector<RowNumber> m_tensorRows;
    RowNumber m_mostChanged = root;
};

using SharedMergedTree = std::shared_ptr<const MergedTree>;

enum class ChangeColumn : std::uint8_t { Name, Kind, Relative, Elements, Remarks };

/// Which rows to show, and in what order.
struct ChangeQuery {
    std::bitset<allChanges.size()> kinds{}; ///< By the value of each `Change`. None stands for all.
    std::string text{};                     ///< Part of a name, in any case.
    ChangeColumn column = ChangeColumn::Name;
    bool isDescending = false;

    /// A ranking would be lost among groups, so any order but that of names is a flat list.
    bool isFlat() const { return column != ChangeColumn::Name; }
};

/// The answer to a query. Each vector but `order` has an entry for every row of the tree.
struct ChangeLayout {
    static constexpr int hidden = -1;

    ChangeLayout(const MergedTree& tree, const ChangeQuery& query);

    bool isFlat;
    std::vector<std::vector<MergedTree::RowNumber>> children;
    std::vector<int> placeAmongSiblings;
    std::vector<MergedTree::RowNumber> order; ///< From top to bottom, with every group open.
};

} // namespace ckpt

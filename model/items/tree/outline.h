#pragma once

#include "model/analysis/roles/state_links.h"
#include "model/core/totals.h"
#include "model/items/tree/sections.h"

#include <stop_token>

namespace ckpt {

enum class RowId : std::uint32_t {};

constexpr RowId rootRow{0};

struct OutlineRow {
    std::string label{}; ///< A chain of groups with one child each is one row: "layers › 1".
    RowId parent = rootRow;

    /// The last node of the chain. For a fold, the first of the nodes in it.
    NodeId node = rootNode;

    /// A fold is a group that the file does not have: the keys that share a start such as "encoder.", of this length.
    std::uint32_t foldLength = 0;

    /// For one more name of a tensor: the nearest row that also holds the name before it.
    std::optional<RowId> tiedWithin{};

    Totals totals{}; ///< Of the tensors at or below it.

    Section section = Section::Weights;

    /// It holds a long run of numbered groups, such as a model's layers. This is the first number and the last: "0–29".
    std::string repeats{};

    bool isFold() const { return foldLength > 0; }
    bool isSection() const { return node == rootNode; } ///< Its heading, or the root.
    bool isNode() const { return !isFold() && !isSection(); }
};

/// A checkpoint's tree as its author thinks of it. Each row comes before its children, which are in reading order.
/// It is immutable, and so safe to share with jobs.
class Outline {
public:
    explicit Outline(SharedManifest checkpoint, const std::stop_token& stop = {});

    const Manifest& checkpoint() const { return *m_checkpoint; }

    IdRange<RowId> rowIds() const { return IdRange<RowId>(m_rows.size()); }
    const OutlineRow& row(RowId id) const { return m_rows[indexOf(id)]; }
    RowId rowOf(NodeId node) const { return m_rowOfNode[indexOf(node)]; }

    /// A fold is a group.
    NodeKind kindOf(RowId id) const;
    NodeRole roleOf(RowId id) const;
    std::optional<TensorId> tensorAt(RowId id) const;
    std::string pathOf(RowId id) const;

    /// The elements of the weights.
    std::uint64_t parameters() const { return m_parameters; }

    /// Whether the row is a node, and shows all that is below that. Another section may have the rest.
    bool isWholeNode(RowId id) const;

    /// The weight that a row of optimizer state belongs to.
    std::optional<NodeId> weightOf(RowId id) const;

    /// That, or the state of a weight.
    std::optional<NodeId> partnerOf(RowId id) const;

    /// What a row is called outside the tree: "layer 17 down_proj", "layer 17 down_proj › exp_avg", or else its path.
    std::string shortNameOf(RowId id) const;

    /// The names of tensors at or below these rows, in the outline's order.
    std::vector<NodeId> tensorsBelow(std::span<const RowId> tops) const;

    /// For each row, the sum of `weigh(TensorId)` at and below it. Ties count once, and parts not at all.
    template <typename Weigh>
    std::vector<std::uint64_t> rollUp(Weigh weigh) const
    {
        std::vector<std::uint64_t> sums(m_rows.size());
        for (std::size_t index = m_rows.size() - 1; index > 0; --index) {
            const OutlineRow& each = m_rows[index];
            if (const std::optional<TensorId> tensor = countedTensorAt(static_cast<RowId>(index))) {
                const std::uint64_t weight = weigh(*tensor);
                sums[index] += weight;
                if (each.tiedWithin) // This may wrap around, until that row's children have been added.
                    sums[indexOf(*each.tiedWithin)] -= weight;
            }
            sums[indexOf(each.parent)] += sums[index];
        }
        return sums;
    }

    /// What some rows show, as an export takes it.
    struct Part {
        NodeId top = rootNode;
        std::vector<NodeId> entries{}; ///< Below that. Empty for all.
    };

    Part partOf(std::span<const RowId> rows) const;

private:
    struct Branch;

    std::vector<RowId> rowsBelow(std::span<const RowId> tops) const;
    std::optional<TensorId> countedTensorAt(RowId id) const;
    std::vector<Branch> branchesOf(std::span<const NodeId> nodes, std::size_t skipped, Section section,
                                   int depth) const;
    std::vector<Branch> branchesBelow(const Branch& branch, int depth) const;
    void addSection(Section section, const std::stop_token& stop);
    void nameWeights(const Roles& roles);
    void addRows(RowId parent, Branch branch, int depth, const std::stop_token& stop);
    void findTies();
    void addUp();

    SharedManifest m_checkpoint;
    std::vector<OutlineRow> m_rows;
    std::vector<RowId> m_rowOfNode;
    Sections m_sections;
    StateLinks m_links;
    std::uint64_t m_parameters = 0;
    std::unordered_map<NodeId, std::string> m_weightNames;
};

using SharedOutline = std::shared_ptr<const Outline>;

} // namespace ckpt

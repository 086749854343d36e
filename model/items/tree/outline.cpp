#include "model/items/tree/outline.h"

#include "model/core/text.h"
#include "model/io/error.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace ckpt {
namespace {

/// Below this, keys stay whole. It bounds the recursion, however many dots a file holds.
constexpr int deepestFold = 64;

bool isDigit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/// The part of a key from `skipped` up to and with the next separator. Empty where the rest is one piece.
std::string_view nextPiece(const Segment& name, std::size_t skipped)
{
    const std::string_view key = name.text;
    const bool isNumber = skipped == 0 && key.find_first_not_of("0123456789.e+-") == std::string_view::npos;
    const std::size_t end = key.find_first_of("./", skipped);
    if (name.kind != Segment::Kind::Key || isNumber || end == skipped || end >= key.size() - 1)
        return {};
    return key.substr(skipped, end + 1 - skipped);
}

/// The file's order is usually the author's, so it stays. Only names that differ in nothing but their numbers change
/// places, which undoes an alphabetical "1, 10, 2".
template <typename Labelled>
void putNumbersInOrder(std::vector<Labelled>& items)
{
    std::unordered_map<std::string, std::vector<std::size_t>> placesOfStem;
    for (std::size_t place = 0; place < items.size(); ++place) {
        std::string stem(items[place].label);
        if (std::erase_if(stem, isDigit) > 0)
            placesOfStem[stem].push_back(place);
    }
    for (const auto& [stem, places] : placesOfStem) {
        std::vector<Labelled> family(places.size());
        std::ranges::transform(places, family.begin(), [&](std::size_t place) { return std::move(items[place]); });
        std::ranges::stable_sort(family, naturalLess, &Labelled::label);
        for (std::size_t i = 0; i < places.size(); ++i)
            items[places[i]] = std::move(family[i]);
    }
}

} // namespace

/// One node, or a fold of several.
struct Outline::Branch {
    std::string_view label;
    std::vector<NodeId> nodes;
    std::size_t foldLength = 0;

    bool isFold() const { return nodes.size() > 1; }
};

Outline::Outline(SharedManifest checkpoint, const std::stop_token& stop)
    : m_checkpoint(std::move(checkpoint)), m_rows(1), m_rowOfNode(m_checkpoint->nodeIds().size())
{
    for (Branch& branch : branchesOf(m_checkpoint->children(rootNode), 0, 0))
        addRows(rootRow, std::move(branch), 1, stop);
    findTies();
    addUp();
}

std::vector<Outline::Branch> Outline::branchesOf(std::span<const NodeId> nodes, std::size_t skipped, int depth) const
{
    std::vector<Branch> branches;
    std::unordered_map<std::string_view, std::size_t> placeOfPiece;
    for (const NodeId id : nodes) {
        const Segment& name = m_checkpoint->node(id).name;
        const std::string_view piece = depth < deepestFold ? nextPiece(name, skipped) : std::string_view();
        const std::size_t place =
            piece.empty() ? branches.size() : placeOfPiece.try_emplace(piece, branches.size()).first->second;
        if (place == branches.size()) {
            branches.push_back({std::string_view(name.text).substr(skipped), {id}});
        } else {
            branches[place].label = piece.substr(0, piece.size() - 1);
            branches[place].nodes.push_back(id);
            branches[place].foldLength = skipped + piece.size();
        }
    }
    putNumbersInOrder(branches);
    return branches;
}

std::vector<Outline::Branch> Outline::branchesBelow(const Branch& branch, int depth) const
{
    return branchesOf(branch.isFold() ? branch.nodes : m_checkpoint->children(branch.nodes.front()), branch.foldLength,
                      depth);
}

void Outline::addRows(RowId parent, Branch branch, int depth, const std::stop_token& stop)
{
    throwIfCancelled(stop);
    const auto id = static_cast<RowId>(m_rows.size());
    const auto nodeOf = [this](const Branch& each) -> const Node& { return m_checkpoint->node(each.nodes.front()); };
    const auto isGroup = [&](const Branch& each) { return each.isFold() || nodeOf(each).kind == NodeKind::Group; };

    std::string label(branch.label);
    std::vector<Branch> below = branchesBelow(branch, depth);
    while (true) {
        if (!branch.isFold())
            m_rowOfNode[indexOf(branch.nodes.front())] = id;
        if (below.size() != 1 || !isGroup(branch) || !isGroup(below.front()))
            break;
        label += branch.isFold() ? nodeOf(branch).name.text.substr(branch.foldLength - 1, 1) : " › ";
        branch = std::move(below.front());
        label += branch.label;
        below = branchesBelow(branch, depth);
    }

    m_rows.push_back({.label = std::move(label),
                      .parent = parent,
                      .node = branch.nodes.front(),
                      .foldLength = static_cast<std::uint32_t>(branch.foldLength)});
    for (Branch& child : below)
        addRows(id, std::move(child), depth + 1, stop);
}

void Outline::findTies()
{
    std::vector<RowId> latestName(m_checkpoint->tensorIds().size(), rootRow);
    for (const RowId id : rowIds()) {
        const std::optional<TensorId> tensor = countedTensorAt(id);
        const RowId earlier = tensor ? std::exchange(latestName[indexOf(*tensor)], id) : rootRow;
        if (earlier == rootRow)
            continue;
        // In reading order, the first ancestor that does not start after the earlier name holds it too.
        RowId holder = row(id).parent;
        while (holder > earlier)
            holder = row(holder).parent;
        m_rows[indexOf(id)].tiedWithin = holder;
    }
}

void Outline::addUp()
{
    for (const RowId id : rowIds()) {
        const std::optional<TensorId> tensor = countedTensorAt(id);
        if (!tensor)
            continue;
        // From `tiedWithin` up, an earlier name of the same tensor has already been counted.
        for (RowId above = id; above != row(id).tiedWithin; above = row(above).parent) {
            m_rows[indexOf(above)].totals.add(m_checkpoint->tensor(*tensor));
            if (above == rootRow)
                break;
        }
    }
}

NodeKind Outline::kindOf(RowId id) const
{
    return row(id).isFold() ? NodeKind::Group : m_checkpoint->node(row(id).node).kind;
}

NodeRole Outline::roleOf(RowId id) const
{
    return m_checkpoint->node(row(id).node).role;
}

std::optional<TensorId> Outline::tensorAt(RowId id) const
{
    return kindOf(id) == NodeKind::Tensor ? std::optional(m_checkpoint->tensorAt(row(id).node)) : std::nullopt;
}

std::optional<TensorId> Outline::countedTensorAt(RowId id) const
{
    return roleOf(id) == NodeRole::Part ? std::nullopt : tensorAt(id);
}

std::string Outline::pathOf(RowId id) const
{
    const OutlineRow& entry = row(id);
    std::string path = m_checkpoint->pathOf(entry.node);
    if (entry.isFold())
        path.resize(path.size() - m_checkpoint->node(entry.node).name.text.size() + entry.foldLength - 1);
    return path;
}

} // namespace ckpt

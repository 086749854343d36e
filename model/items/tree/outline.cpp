#include "model/items/tree/outline.h"

#include "model/analysis/structure/layer_map.h"
#include "model/core/text.h"
#include "model/core/words.h"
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

template <typename Labelled>
std::string repeatsAmong(const std::vector<Labelled>& items)
{
    constexpr std::size_t fewest = 8;
    const auto numberOf = [](const Labelled& item) { return item.label.substr(0, item.label.find_first_of("./")); };
    if (items.size() < fewest || !std::ranges::all_of(items, isNumber, numberOf))
        return {};
    return std::string(numberOf(items.front())).append("–").append(numberOf(items.back()));
}

} // namespace

/// One node, or a fold of several.
struct Outline::Branch {
    std::string_view label;
    std::vector<NodeId> nodes;
    Section section;
    std::size_t foldLength = 0;

    bool isFold() const { return nodes.size() > 1; }
};

Outline::Outline(SharedManifest checkpoint, const std::stop_token& stop)
    : m_checkpoint(std::move(checkpoint)), m_rows(1), m_rowOfNode(m_checkpoint->nodeIds().size())
{
    const Roles roles(*m_checkpoint);
    m_sections = Sections(*m_checkpoint, roles);
    m_links = StateLinks(*m_checkpoint, roles);
    m_parameters = parameterCount(*m_checkpoint, roles);
    nameWeights(roles);
    for (const Section section : std::span(allSections).first(m_sections.areNeeded() ? allSections.size() : 1))
        addSection(section, stop);
    findTies();
    addUp();
}

void Outline::nameWeights(const Roles& roles)
{
    const std::vector<NodeId> weights = weightsOf(*m_checkpoint, roles);
    std::vector<std::string> names(weights.size());
    std::ranges::transform(weights, names.begin(),
                           [this](NodeId id) { return m_checkpoint->flatNameOf(id, m_checkpoint->weightsNode()); });
    const LayerMap layers(names);
    for (std::size_t i = 0; i < weights.size(); ++i)
        m_weightNames.emplace(weights[i], layers.shortNameOf(i));
}

void Outline::addSection(Section section, const std::stop_token& stop)
{
    std::vector<Branch> branches = branchesOf(m_checkpoint->children(rootNode), 0, section, 0);
    RowId parent = rootRow;
    if (m_sections.areNeeded() && !branches.empty()) {
        parent = static_cast<RowId>(m_rows.size());
        m_rows.push_back({.section = section});
    }
    for (Branch& branch : branches)
        addRows(parent, std::move(branch), 1, stop);
}

std::vector<Outline::Branch> Outline::branchesOf(std::span<const NodeId> nodes, std::size_t skipped, Section section,
                                                 int depth) const
{
    std::vector<Branch> branches;
    std::unordered_map<std::string_view, std::size_t> placeOfPiece;
    for (const NodeId id : nodes) {
        if (m_sections.areNeeded() && !m_sections.holds(section, id))
            continue;
        const Segment& name = m_checkpoint->node(id).name;
        const std::string_view piece = depth < deepestFold ? nextPiece(name, skipped) : std::string_view();
        const std::size_t place =
            piece.empty() ? branches.size() : placeOfPiece.try_emplace(piece, branches.size()).first->second;
        if (place == branches.size()) {
            branches.push_back({std::string_view(name.text).substr(skipped), {id}, section});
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
                      branch.section, depth);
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
        if (RowId& first = m_rowOfNode[indexOf(branch.nodes.front())]; !branch.isFold() && first == rootRow)
            first = id;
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
                      .foldLength = static_cast<std::uint32_t>(branch.foldLength),
                      .section = branch.section,
                      .repeats = std::ranges::all_of(below, isGroup) ? repeatsAmong(below) : std::string()});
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
    return row(id).isNode() ? m_checkpoint->node(row(id).node).kind : NodeKind::Group;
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

bool Outline::isWholeNode(RowId id) const
{
    return row(id).isNode() && !m_sections.isDivided(row(id).node);
}

std::optional<NodeId> Outline::weightOf(RowId id) const
{
    return row(id).isNode() ? m_links.weightOf(row(id).node) : std::nullopt;
}

std::optional<NodeId> Outline::partnerOf(RowId id) const
{
    const std::optional<TensorId> tensor = tensorAt(id);
    return tensor && row(id).section == Section::Weights ? m_links.stateOf(*tensor) : weightOf(id);
}

std::string Outline::shortNameOf(RowId id) const
{
    const std::optional<NodeId> weight = weightOf(id);
    const auto name = m_weightNames.find(weight.value_or(row(id).node));
    if (name == m_weightNames.end() || !row(id).isNode())
        return pathOf(id);
    if (!weight || kindOf(id) == NodeKind::Group)
        return name->second;
    // State is kept as moment/weight about as often as it is as weight/moment.
    const bool isNamedAsMoment = m_links.weightOf(m_checkpoint->node(row(id).node).parent).has_value();
    return isNamedAsMoment ? name->second + " › " + row(id).label : pathOf(id);
}

std::vector<RowId> Outline::rowsBelow(std::span<const RowId> tops) const
{
    std::vector<bool> isBelow(m_rows.size());
    for (const RowId top : tops)
        isBelow[indexOf(top)] = true;
    std::vector<RowId> rows;
    for (const RowId id : rowIds()) {
        isBelow[indexOf(id)] = isBelow[indexOf(id)] || isBelow[indexOf(row(id).parent)];
        if (isBelow[indexOf(id)])
            rows.push_back(id);
    }
    return rows;
}

std::vector<NodeId> Outline::tensorsBelow(std::span<const RowId> tops) const
{
    std::vector<NodeId> nodes;
    for (const RowId id : rowsBelow(tops)) {
        if (tensorAt(id))
            nodes.push_back(row(id).node);
    }
    return nodes;
}

Outline::Part Outline::partOf(std::span<const RowId> rows) const
{
    if (rows.size() == 1 && isWholeNode(rows.front()))
        return {row(rows.front()).node};
    Part part;
    for (const RowId id : rowsBelow(rows)) {
        if (!isWholeNode(id))
            continue;
        NodeId parent = m_checkpoint->node(row(id).node).parent;
        part.top = part.entries.empty() ? parent : part.top;
        while (parent != part.top) {
            NodeId& deeper = m_checkpoint->node(parent).depth > m_checkpoint->node(part.top).depth ? parent : part.top;
            deeper = m_checkpoint->node(deeper).parent;
        }
        part.entries.push_back(row(id).node);
    }
    // The weights of a training state are usually one group, whose keys are those that a model loads.
    const bool isOneGroup = !part.entries.empty() && rows.size() == 1 &&
                            m_checkpoint->node(part.entries.front()).kind == NodeKind::Group &&
                            row(rowOf(part.entries.front())).totals == row(rows.front()).totals;
    return isOneGroup && row(rows.front()).isSection() ? Part{part.entries.front()} : part;
}

} // namespace ckpt

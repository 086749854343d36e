#include "model/export/lost_values.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace ckpt {
namespace {

/// An ending that more names than this share tells nothing, and weighing them all would take quadratic time.
constexpr std::size_t mostCandidates = 1000;

bool fits(const Tensor& wanted, const Tensor& offered)
{
    const bool dtypeIsLost = wanted.dtype() == DType::Unknown && wanted.foreignDType.empty();
    return (dtypeIsLost || wanted.dtype() == offered.dtype()) &&
           (!wanted.shapeIsKnown || wanted.shape() == offered.shape());
}

/// The lowest node at or above `id` whose real name is lost, or the root.
NodeId inventedAncestor(const Checkpoint& checkpoint, NodeId id)
{
    while (id != rootNode && checkpoint.node(id).name.kind != Segment::Kind::Invented)
        id = checkpoint.node(id).parent;
    return id;
}

class Matcher {
public:
    Matcher(const Checkpoint& source, const Checkpoint& donor, const ScanResults& donorResults)
        : m_source(source), m_donor(donor), m_donorResults(donorResults)
    {
        for (const NodeId id : donor.nodeIds()) {
            if (donor.node(id).kind == NodeKind::Tensor)
                m_byName[donor.flatNameOf(id)].push_back(id);
        }
        for (const NodeId id : source.nodeIds()) {
            if (source.node(id).kind != NodeKind::Tensor)
                continue;
            m_namesOf[source.tensorAt(id)].push_back(id);
            if (const NodeId ancestor = inventedAncestor(source, id); ancestor != rootNode)
                m_namesBelow[ancestor].push_back(id);
        }
        if (!m_namesBelow.empty())
            inferLostNames();
    }

    const std::map<NodeId, std::string>& inferredNames() const { return m_inferred; }

    /// A tied tensor may be in the donor under any of its names.
    DonorMatch match(TensorId lost) const
    {
        DonorMatch first;
        for (const NodeId name : m_namesOf.at(lost)) {
            DonorMatch result = choose(lost, candidatesFor(name), m_source.pathOf(name));
            if (result.donorName)
                return result;
            if (first.obstacle.empty())
                first = std::move(result);
        }
        return first;
    }

private:
    using Names = std::vector<NodeId>;
    using Index = std::unordered_map<std::string, Names>;

    static std::span<const NodeId> lookUp(const Index& index, const std::string& name)
    {
        const auto entry = index.find(name);
        return entry == index.end() ? std::span<const NodeId>() : entry->second;
    }

    const Tensor& donorTensor(NodeId name) const { return m_donor.tensor(m_donor.tensorAt(name)); }

    void indexEndings()
    {
        for (const auto& [name, nodes] : m_byName) {
            Names& all = m_byEnding[""];
            all.insert(all.end(), nodes.begin(), nodes.end());
            for (std::size_t dot = 0; dot != std::string::npos; dot = name.find('.', dot + 1)) {
                Names& ending = m_byEnding[name.substr(dot == 0 ? 0 : dot + 1)];
                ending.insert(ending.end(), nodes.begin(), nodes.end());
            }
        }
    }

    /// One ending such as "layers.2.weight" can fit at several depths. The names below a lost one vote together on
    /// what came before them.
    void inferLostNames()
    {
        indexEndings();
        for (const auto& [ancestor, names] : m_namesBelow) {
            std::map<std::string, std::size_t> votes;
            for (const NodeId name : names) {
                const std::string ending = m_source.flatNameOf(name, ancestor);
                const std::span<const NodeId> candidates = lookUp(m_byEnding, ending);
                for (const NodeId candidate :
                     candidates.first(candidates.size() > mostCandidates ? 0 : candidates.size())) {
                    const std::string full = m_donor.flatNameOf(candidate);
                    if (fits(m_source.tensor(m_source.tensorAt(name)), donorTensor(candidate)))
                        ++votes[full.substr(0, full.size() - ending.size())];
                }
            }
            const auto tally = [](const auto& entry) { return entry.second; };
            const auto best = std::ranges::max_element(votes, {}, tally);
            if (best != votes.end() && std::ranges::count(votes, best->second, tally) == 1 &&
                2 * best->second > names.size())
                m_inferred[ancestor] = best->first;
        }
    }

    std::span<const NodeId> candidatesFor(NodeId name) const
    {
        const NodeId ancestor = inventedAncestor(m_source, name);
        const std::string ending = m_source.flatNameOf(name, ancestor);
        if (ancestor == rootNode)
            return lookUp(m_byName, ending);
        const auto beginning = m_inferred.find(ancestor);
        return beginning == m_inferred.end() ? lookUp(m_byEnding, ending)
                                             : lookUp(m_byName, beginning->second + ending);
    }

    DonorMatch choose(TensorId lost, std::span<const NodeId> candidates, const std::string& path) const
    {
        const auto refusal = [lost](std::string obstacle) {
            return DonorMatch{lost, std::nullopt, std::move(obstacle)};
        };
        if (candidates.empty())
            return refusal("the donor has nothing at this path");
        if (candidates.size() > mostCandidates)
            return refusal("too little is known to tell which of the donor's it is");

        std::map<TensorId, NodeId> fitting;
        for (const NodeId candidate : candidates) {
            if (!fits(m_source.tensor(lost), donorTensor(candidate)))
                continue;
            if (m_donor.pathOf(candidate) == path) { // "a.b" and "a/b" share a flat name.
                fitting = {{m_donor.tensorAt(candidate), candidate}};
                break;
            }
            fitting.emplace(m_donor.tensorAt(candidate), candidate);
        }
        if (fitting.size() > 1)
            return refusal(std::to_string(fitting.size()) + " of the donor's tensors fit equally well");
        if (fitting.empty()) {
            const Tensor& other = donorTensor(candidates.front());
            return refusal(candidates.size() > 1
                               ? "none of the donor's has this dtype and shape"
                               : "the donor's is " + std::string(other.dtypeName()) + " " + shapeText(other.shape()));
        }
        const auto [tensor, name] = *fitting.begin();
        if (const TensorStatus status = m_donorResults.statusOf(m_donor, tensor); status != TensorStatus::Ok)
            return refusal("the donor's is " + std::string(nameOf(status)));
        return {lost, name};
    }

    const Checkpoint& m_source;
    const Checkpoint& m_donor;
    const ScanResults& m_donorResults;
    Index m_byName;
    Index m_byEnding;
    std::map<TensorId, Names> m_namesOf;
    std::map<NodeId, Names> m_namesBelow;
    std::map<NodeId, std::string> m_inferred; ///< What comes before the surviving part of a name, with its dot.
};

} // namespace

std::vector<TensorId> lostTensors(const Checkpoint& checkpoint, const ScanResults& results, NodeId top)
{
    std::vector<TensorId> lost;
    std::set<TensorId> seen;
    for (const NodeId id : checkpoint.subtree(top)) {
        const Node& node = checkpoint.node(id);
        if (node.kind != NodeKind::Tensor ||
            (node.role == NodeRole::Part && checkpoint.node(top).role != NodeRole::Part))
            continue;
        const TensorStatus status = results.statusOf(checkpoint, checkpoint.tensorAt(id));
        const bool isLost = status == TensorStatus::PointerOnly || status == TensorStatus::Corrupt;
        if (isLost && seen.insert(checkpoint.tensorAt(id)).second)
            lost.push_back(checkpoint.tensorAt(id));
    }
    return lost;
}

std::vector<DonorMatch> matchDonor(const Checkpoint& source, std::span<const TensorId> lost, const Checkpoint& donor,
                                   const ScanResults& donorResults)
{
    const Matcher matcher(source, donor, donorResults);
    std::vector<DonorMatch> matches(lost.size());
    std::ranges::transform(lost, matches.begin(), [&](TensorId id) { return matcher.match(id); });
    return matches;
}

std::map<NodeId, std::string> recoverNames(const Checkpoint& source, const Checkpoint& donor)
{
    std::set<std::string> donorNames;
    for (const NodeId id : donor.children(rootNode))
        donorNames.insert(donor.node(id).name.text);
    for (const NodeId id : source.children(rootNode))
        donorNames.erase(source.node(id).name.text);

    const ScanResults unscanned;
    const Matcher matcher(source, donor, unscanned);
    std::multimap<std::string, NodeId> claims;
    for (const auto& [node, beginning] : matcher.inferredNames()) {
        const std::string name = beginning.substr(0, beginning.size() - (beginning.ends_with('.') ? 1 : 0));
        if (source.node(node).parent == rootNode && donorNames.contains(name))
            claims.emplace(name, node);
    }
    std::map<NodeId, std::string> names;
    for (const auto& [name, node] : claims) {
        if (claims.count(name) == 1)
            names.emplace(node, name);
    }
    return names;
}

} // namespace ckpt

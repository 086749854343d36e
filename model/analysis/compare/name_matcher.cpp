#include "model/analysis/compare/name_matcher.h"

#include "model/core/module_wrappers.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

namespace ckpt {
namespace {

using Names = std::vector<MatchName>;

/// Where training scripts usually keep the weights.
constexpr std::array<std::string_view, 14> containers = {
    "state_dict.", "model_state_dict.", "model_state.", "model.", "base_model.", "net.",    "network.",
    "params.",     "weights.",          "state.",       "arg:",   "aux:",        "module.", "_orig_mod."};

constexpr std::string_view separators = ".:";
constexpr std::size_t deepestPrefix = 5;
constexpr std::size_t mostPrefixes = 4;
constexpr std::size_t mostVoters = 2000;
constexpr std::size_t mostCandidates = 8;

bool isUsualContainer(std::string_view prefix)
{
    while (!prefix.empty()) {
        const std::string_view word = prefix.substr(0, prefix.find_first_of(separators) + 1);
        if (std::ranges::find(containers, word) == containers.end())
            return false;
        prefix.remove_prefix(word.size());
    }
    return true;
}

std::string without(std::string name, std::string_view wrapper)
{
    for (std::size_t at = name.find(wrapper); at != std::string::npos; at = name.find(wrapper, at)) {
        if (at == 0 || name[at - 1] == '.')
            name.erase(at, wrapper.size());
        else
            ++at;
    }
    return name;
}

/// Calls `visit(prefix, rest)` for each way to cut a name near its start, the empty prefix included.
template <typename Visit>
void forEachCut(std::string_view name, Visit visit)
{
    std::size_t cut = 0;
    for (std::size_t depth = 0; depth <= deepestPrefix; ++depth) {
        visit(name.substr(0, cut), name.substr(cut));
        cut = name.find_first_of(separators, cut) + 1;
        if (cut == 0)
            return;
    }
}

class Matcher {
public:
    Matcher(Names& a, Names& b) : m_a(a), m_b(b) {}

    std::vector<Inference> run() &&
    {
        m_equalTensors = adopt(findLinks({}, {}));
        removeWrappers();
        for (std::size_t round = 0; round < mostPrefixes && removePrefix(round == 0); ++round) {
        }
        return std::move(m_inferences);
    }

private:
    using Links = std::vector<std::pair<std::size_t, std::size_t>>;

    /// Pairs of unmatched names that are equal after these prefixes. A tensor takes a tensor before a plain value.
    Links findLinks(std::string_view prefixA, std::string_view prefixB) const
    {
        std::unordered_map<std::string_view, std::array<std::vector<std::size_t>, 2>> waiting;
        for (std::size_t i = m_b.size(); i-- > 0;) {
            if (!m_b[i].partner && m_b[i].text.starts_with(prefixB))
                waiting[std::string_view(m_b[i].text).substr(prefixB.size())].at(m_b[i].isTensor).push_back(i);
        }
        Links links;
        for (std::size_t i = 0; i < m_a.size(); ++i) {
            if (m_a[i].partner || !m_a[i].text.starts_with(prefixA))
                continue;
            const auto found = waiting.find(std::string_view(m_a[i].text).substr(prefixA.size()));
            if (found == waiting.end())
                continue;
            const bool kind = m_a[i].isTensor != found->second.at(m_a[i].isTensor).empty();
            if (std::vector<std::size_t>& places = found->second.at(kind); !places.empty()) {
                links.emplace_back(i, places.back());
                places.pop_back();
            }
        }
        return links;
    }

    std::size_t tensorsAmong(const Links& links) const
    {
        return std::ranges::count_if(
            links, [this](const auto& link) { return m_a[link.first].isTensor && m_b[link.second].isTensor; });
    }

    std::size_t adopt(const Links& links)
    {
        for (const auto& [inA, inB] : links) {
            m_a[inA].partner = inB;
            m_b[inB].partner = inA;
        }
        return tensorsAmong(links);
    }

    /// For each wrapper, whether an unmatched name has it.
    static std::array<bool, moduleWrappers.size()> wrappersIn(const Names& names)
    {
        std::array<bool, moduleWrappers.size()> found = {};
        for (std::size_t i = 0; i < moduleWrappers.size(); ++i) {
            found.at(i) = std::ranges::any_of(names, [&](const MatchName& name) {
                return !name.partner && without(name.text, moduleWrappers.at(i)) != name.text;
            });
        }
        return found;
    }

    void removeWrappers()
    {
        const auto inA = wrappersIn(m_a);
        const auto inB = wrappersIn(m_b);
        for (std::size_t i = 0; i < moduleWrappers.size(); ++i) {
            if (inA.at(i))
                m_wrappers.inA += moduleWrappers.at(i);
            if (inB.at(i))
                m_wrappers.inB += moduleWrappers.at(i);
        }
        if (m_wrappers.inA.empty() && m_wrappers.inB.empty())
            return;
        for (Names* side : {&m_a, &m_b}) {
            for (MatchName& name : *side) {
                for (const std::string_view wrapper : moduleWrappers)
                    name.text = name.partner ? name.text : without(name.text, wrapper);
            }
        }
        m_wrappers.matches = adopt(findLinks({}, {}));
        if (m_wrappers.matches > 0)
            m_inferences.push_back(std::exchange(m_wrappers, {}));
    }

    /// Each unmatched tensor votes for the prefixes that would give it a partner. The likeliest come first.
    std::vector<Inference> candidatePrefixes() const
    {
        const auto isVoter = [](const MatchName& name) { return name.isTensor && !name.partner; };
        const std::size_t stride = std::ranges::count_if(m_a, isVoter) / mostVoters + 1;
        std::unordered_map<std::string_view, std::vector<std::string_view>> prefixesOf;
        std::size_t seen = 0;
        for (const MatchName& name : m_a) {
            if (isVoter(name) && seen++ % stride == 0)
                forEachCut(name.text, [&](auto prefix, auto rest) { prefixesOf[rest].push_back(prefix); });
        }
        // An ending such as "weight" follows too many prefixes to identify one, so it gets no vote.
        std::erase_if(prefixesOf, [](const auto& entry) { return entry.second.size() > mostCandidates; });

        std::map<std::pair<std::string_view, std::string_view>, std::size_t> votes;
        const auto vote = [&](std::string_view prefixB, std::string_view rest) {
            if (const auto found = prefixesOf.find(rest); found != prefixesOf.end()) {
                for (const std::string_view prefixA : found->second)
                    ++votes[{prefixA, prefixB}];
            }
        };
        for (const MatchName& name : m_b) {
            if (isVoter(name))
                forEachCut(name.text, vote);
        }

        std::vector<Inference> candidates;
        candidates.reserve(votes.size());
        for (const auto& [prefixes, count] : votes)
            candidates.push_back({std::string(prefixes.first), std::string(prefixes.second), count});
        std::ranges::stable_sort(candidates, std::greater(), [](const Inference& each) {
            return std::tuple(each.matches, isUsualContainer(each.inA) && isUsualContainer(each.inB),
                              SIZE_MAX - each.inA.size() - each.inB.size());
        });
        candidates.resize(std::min(candidates.size(), mostCandidates));
        return candidates;
    }

    /// Whether the prefixes wrap the same model on both sides, and do not name one removed and one added layer.
    bool isConvincing(const Inference& prefixes, const Links& links, bool isFirst) const
    {
        const bool isUsual = isUsualContainer(prefixes.inA) && isUsualContainer(prefixes.inB);
        const std::size_t pairedOtherwise = m_equalTensors + (m_inferences.empty() ? 0 : m_inferences[0].matches);
        if (!isFirst)
            return isUsual;
        if (prefixes.inA.empty() || prefixes.inB.empty())
            return tensorsAmong(links) > pairedOtherwise;
        const auto namesALayer = [&](const auto& link) {
            return m_a[link.first].text.find('.', prefixes.inA.size()) != std::string::npos;
        };
        return isUsual || (pairedOtherwise == 0 && std::ranges::count_if(links, namesALayer) >= 2);
    }

    bool removePrefix(bool isFirst)
    {
        const std::vector<Inference> candidates = candidatePrefixes();
        Links links;
        const auto best = std::ranges::find_if(candidates, [&](const Inference& prefixes) {
            links = findLinks(prefixes.inA, prefixes.inB);
            return isConvincing(prefixes, links, isFirst);
        });
        if (best == candidates.end())
            return false;
        stripFromUnmatched(m_a, best->inA);
        stripFromUnmatched(m_b, best->inB);
        m_inferences.push_back({best->inA + m_wrappers.inA, best->inB + m_wrappers.inB, adopt(links)});
        return true;
    }

    static void stripFromUnmatched(Names& names, std::string_view prefix)
    {
        for (MatchName& name : names) {
            if (!name.partner && name.text.starts_with(prefix))
                name.text.erase(0, prefix.size());
        }
    }

    Names& m_a;
    Names& m_b;
    std::size_t m_equalTensors = 0;
    Inference m_wrappers; ///< Those that were taken out, and have paired nothing by themselves.
    std::vector<Inference> m_inferences;
};

} // namespace

std::vector<Inference> matchNames(std::vector<MatchName>& a, std::vector<MatchName>& b)
{
    return Matcher(a, b).run();
}

} // namespace ckpt

#include "model/formats/jls/field_counts.h"

#include "model/codecs/julia/types.h"
#include "model/formats/jls/known_types.h"
#include "model/formats/julia/devices.h"

#include <algorithm>
#include <bit>

namespace ckpt::jls {
namespace {

using namespace julia;

constexpr std::uint64_t mostFields = 1024;
constexpr std::size_t mostChoices = 4096;
constexpr std::size_t mostTrackedParameters = 64;

/// What all instances of a type share, whatever its parameters.
struct Family {
    Ref type = nullptr;
    std::vector<std::uint32_t> listedCounts{};
    std::optional<std::uint64_t> count{}; ///< As the search has it now.
};

/// A value whose items are being taken.
struct Frame {
    std::size_t token = 0;
    std::uint64_t taken = 0;
    const Refs* slotTypes = nullptr;
    std::uint64_t awaited = 0; ///< A bit for each parameter that may be a field's type, and that no field has had yet.
    bool awaitsDims = false;   ///< It is a GPU array, whose shape follows the structs around its pointer.
    bool wrapsPointer = false; ///< It is one of those. Nothing shows them, so their counts need not be right.
    std::size_t lastItem = 0;
};

class CountSearch {
public:
    CountSearch(Graph& graph, std::span<const Token> tokens, Leeway leeway, FieldCounts& counts)
        : m_graph(graph), m_tokens(tokens), m_leeway(leeway), m_counts(counts)
    {
        m_counts = {.ofTokens = std::vector<std::optional<std::uint64_t>>(tokens.size(), 0)};
        m_familyOf = mapEach(tokens, [&](const Token& token) { return familyFor(token.object); });
    }

    SearchResult run(std::int64_t& stepsLeft)
    {
        while (m_next < m_tokens.size() || !m_stack.empty()) {
            throwIfCancelled(m_graph.stopToken());
            if (--stepsLeft < 0)
                return SearchResult::GaveUp;
            if (step())
                continue;
            do {
                if (m_choices.empty())
                    return m_hasSkippedChoices ? SearchResult::GaveUp : SearchResult::Impossible;
                stepsLeft -= std::ssize(m_choices.back().stack);
            } while (!takeOtherWay());
        }
        for (const Family* family : m_settled) {
            if (std::ranges::count(family->listedCounts, family->count) == 0)
                m_counts.inferred.push_back(family->type);
        }
        return SearchResult::Found;
    }

private:
    struct Choice {
        std::vector<Frame> stack;
        std::size_t next;
        std::size_t settledCount;
        bool hasClosed;
    };

    Family* familyFor(const Object* value)
    {
        const Object* type = value->type;
        switch (value->kind) {
        case Kind::String: return &m_families["Core.String"];
        case Kind::Symbol: return &m_families["Core.Symbol"];
        case Kind::Tuple: return &m_families["Core.Tuple"];
        case Kind::Array:
        case Kind::Buffer: return &m_families[value->form == Form::Memory ? "Core.GenericMemory" : "Core.Array"];
        default: break;
        }
        if (!type)
            return nullptr;
        Family& family = m_families[type->text];
        if (!family.type)
            family = {value->type, fieldCountsOf(type)};
        return &family;
    }

    /// Null for a type that may be abstract, since no value in the file has it.
    const Family* familyDeclaredBy(const Object* type) const
    {
        const auto family = is(type, Kind::Type) ? m_families.find(type->text) : m_families.end();
        return family == m_families.end() ? nullptr : &family->second;
    }

    const Object* objectOf(const Frame& frame) const { return m_tokens[frame.token].object; }
    const Object* next() const { return m_tokens[m_next].object; }
    bool atEnd() const { return m_next == m_tokens.size() || next()->kind == Kind::Group; }

    bool nextHas(const Object* type) const
    {
        if (!m_familyOf[m_next] || familyDeclaredBy(type) != m_familyOf[m_next])
            return false;
        const std::optional<std::int64_t> rank = integerIn(parameterOf(type, 1));
        return !isType(type, "Core.Array") || !rank || *rank == std::ssize(next()->elements->shape);
    }

    bool nextIsDims() const
    {
        const std::uint64_t length = m_tokens[m_next].itemCount.value_or(0);
        const auto isLength = [](const Token& token) { return integerIn(token.object).has_value(); };
        return next()->kind == Kind::Tuple && length < m_tokens.size() - m_next && length <= limits::rank.most &&
               std::ranges::all_of(m_tokens.subspan(m_next + 1, length), isLength);
    }

    /// The type of the frame's next item, or null.
    const Object* declaredBy(const Frame& frame) const
    {
        const Object* holder = objectOf(frame);
        if (frame.slotTypes)
            return frame.taken < frame.slotTypes->size() ? (*frame.slotTypes)[frame.taken] : nullptr;
        if (holder->kind == Kind::Dict)
            return parameterOf(holder->type, frame.taken % 2);
        if (bareNameOf(holder->type) == "Chain" && holder->type->items.size() == 1 && frame.taken == 0)
            return slotTypesOf(holder->type->items.front()) ? holder->type->items.front() : nullptr;
        return holder->kind == Kind::Array ? holder->type : nullptr;
    }

    std::optional<std::uint64_t> countOf(const Frame& frame) const
    {
        const Token& token = m_tokens[frame.token];
        return token.itemCount ? token.itemCount : m_familyOf[frame.token]->count;
    }

    bool step()
    {
        if (m_stack.empty())
            return (next()->kind == Kind::Group || m_leeway.leftovers) && take();
        const Frame& frame = m_stack.back();
        const std::optional<std::uint64_t> count = countOf(frame);
        const bool mayClose = count ? frame.taken == *count : mayHaveEnded(frame);
        const bool mayTake = count ? frame.taken < *count : mayGoOn(frame);
        if (m_next == m_tokens.size() && m_leeway.cut && mayTake) {
            m_counts.ofTokens[frame.token] = count;
            m_stack.pop_back();
            return true;
        }
        if (atEnd() || !mayTake)
            return mayClose && close();
        if (!mayClose)
            return take();
        if (frame.wrapsPointer)
            return nextIsDims() || m_familyOf[m_next] == m_familyOf[frame.token] ? close() : take();

        if (m_leeway.unevenCounts && !m_situations.insert(situation()).second)
            return false;
        const bool closes = seemsToHaveEnded(frame);
        if (m_choices.size() < mostChoices)
            m_choices.push_back({m_stack, m_next, m_settled.size(), closes});
        else
            m_hasSkippedChoices = true;
        return closes ? close() : take();
    }

    /// With uneven counts, what can follow depends only on this. So one that comes up again has failed before.
    std::uint64_t situation() const
    {
        const auto mixed = [](std::uint64_t hash, std::uint64_t part) {
            return std::rotl(hash ^ part, 29) * 0x9E3779B97F4A7C15;
        };
        std::uint64_t hash = mixed(mixed(0, m_next), m_stack.size());
        bool isInOpenStruct = false;
        for (const Frame& frame : m_stack) {
            const bool isOpen = !countOf(frame) && m_familyOf[frame.token]->listedCounts.empty();
            if (!isOpen || !isInOpenStruct)
                hash = isOpen ? mixed(hash, UINT64_MAX) : mixed(mixed(hash, frame.token), frame.taken);
            isInOpenStruct = isOpen;
        }
        return hash;
    }

    bool mayHaveEnded(const Frame& frame) const
    {
        const std::vector<std::uint32_t>& listed = m_familyOf[frame.token]->listedCounts;
        if (listed.empty())
            return !frame.awaitsDims;
        return m_leeway.newerVersions ? frame.taken >= std::ranges::min(listed)
                                      : std::ranges::count(listed, frame.taken) > 0;
    }

    bool mayGoOn(const Frame& frame) const
    {
        const Family& family = *m_familyOf[frame.token];
        if (family.listedCounts.empty() || (m_leeway.newerVersions && mayHaveChanged(family)))
            return frame.taken < mostFields;
        return frame.taken < std::ranges::max(family.listedCounts);
    }

    static bool mayHaveChanged(const Family& family)
    {
        return packageOf(family.type) != "Core" && packageOf(family.type) != "Base";
    }

    /// The bit of the parameter that is the next value's type, or 0.
    std::uint64_t awaitedBitOfNext(const Frame& frame) const
    {
        for (std::uint64_t rest = frame.awaited; rest != 0; rest &= rest - 1) {
            const auto position = static_cast<std::size_t>(std::countr_zero(rest));
            if (nextHas(objectOf(frame)->type->items[position]))
                return std::uint64_t{1} << position;
        }
        return 0;
    }

    /// Whether the nearest holder that still wants an item is known to want the next value.
    bool isAwaitedAbove() const
    {
        for (auto frame = m_stack.rbegin() + 1; frame != m_stack.rend(); ++frame) {
            const std::optional<std::uint64_t> count = countOf(*frame);
            if (count != frame->taken && (count || frame->awaited != 0))
                return nextHas(declaredBy(*frame)) || awaitedBitOfNext(*frame) != 0;
        }
        return false;
    }

    bool seemsToHaveEnded(const Frame& frame) const
    {
        const Family& family = *m_familyOf[frame.token];
        if (!family.listedCounts.empty())
            return frame.taken >= std::ranges::max(family.listedCounts);
        if (frame.awaited != 0)
            return false;
        const Object* type = objectOf(frame)->type;
        if (isFunctionType(type) || isGpuArrayType(type) || isAwaitedAbove())
            return true;
        if (frame.taken == 0 || next()->kind != Kind::Struct || m_tokens[m_next].itemCount)
            return false;
        // A layer after a weight is more often the next layer than a part of this one.
        const bool isAnotherKind =
            m_familyOf[m_next]->listedCounts.empty() && m_familyOf[m_next] != m_familyOf[frame.lastItem];
        return (isAnotherKind && !isFunctionType(next()->type)) ||
               m_tokens[frame.lastItem].object->kind == Kind::Buffer;
    }

    bool take()
    {
        Frame inner = {.token = m_next};
        const Object* declared = nullptr;
        if (!m_stack.empty()) {
            Frame& frame = m_stack.back();
            declared = declaredBy(frame);
            if (familyDeclaredBy(declared) && next()->kind != Kind::Undefined && !nextHas(declared))
                return false;
            if (const std::uint64_t bit = awaitedBitOfNext(frame); bit != 0) {
                frame.awaited ^= bit;
                declared = objectOf(frame)->type->items[static_cast<std::size_t>(std::countr_zero(bit))];
            }
            frame.awaitsDims = frame.awaitsDims && !nextIsDims();
            inner.wrapsPointer = frame.awaitsDims || frame.wrapsPointer;
            frame.lastItem = m_next;
            ++frame.taken;
        }
        if (m_tokens[m_next].itemCount != 0U) {
            if (m_stack.size() >= limits::nesting.most && !m_choices.empty())
                return false;
            limits::nesting.enforce(m_stack.size() + 1);
            m_stack.push_back(opened(inner, declared));
        }
        ++m_next;
        return true;
    }

    Frame opened(Frame frame, const Object* declared) const
    {
        const Object* object = objectOf(frame);
        if (object->kind == Kind::Tuple) {
            const Refs* slots = slotTypesOf(declared);
            frame.slotTypes = slots && slots->size() == m_tokens[frame.token].itemCount ? slots : nullptr;
        } else if (isNamedTuple(object)) {
            frame.slotTypes = slotTypesOf(object->type);
        } else if (object->kind == Kind::Struct && isGpuArrayType(object->type)) {
            frame.awaitsDims = !isGpuNumberType(object->type);
            frame.wrapsPointer = false;
        } else if (object->kind == Kind::Struct && m_familyOf[frame.token]->listedCounts.empty()) {
            // A number's type is more often that of an array's elements than that of a field.
            const Refs& parameters = object->type->items;
            for (std::size_t i = 0; i < std::min(parameters.size(), mostTrackedParameters); ++i) {
                if (familyDeclaredBy(parameters[i]) && dtypeOf(parameters[i]) == DType::Unknown)
                    frame.awaited |= std::uint64_t{1} << i;
            }
        }
        return frame;
    }

    bool close()
    {
        const Frame& frame = m_stack.back();
        if (!countOf(frame) && !frame.wrapsPointer) {
            Family* family = m_settled.emplace_back(m_familyOf[frame.token]);
            if (!m_leeway.unevenCounts || !family->listedCounts.empty())
                family->count = frame.taken;
        }
        m_counts.ofTokens[frame.token] = frame.taken;
        m_stack.pop_back();
        return true;
    }

    bool takeOtherWay()
    {
        Choice choice = std::move(m_choices.back());
        m_choices.pop_back();
        for (; m_settled.size() > choice.settledCount; m_settled.pop_back())
            m_settled.back()->count.reset();
        m_stack = std::move(choice.stack);
        m_next = choice.next;
        return choice.hasClosed ? take() : close();
    }

    Graph& m_graph;
    std::span<const Token> m_tokens;
    Leeway m_leeway;
    FieldCounts& m_counts;
    std::unordered_map<std::string_view, Family> m_families;
    std::vector<Family*> m_familyOf;
    std::vector<Family*> m_settled;
    std::vector<Frame> m_stack;
    std::vector<Choice> m_choices;
    std::unordered_set<std::uint64_t> m_situations;
    std::size_t m_next = 0;
    bool m_hasSkippedChoices = false;
};

} // namespace

SearchResult findFieldCounts(Graph& graph, std::span<const Token> tokens, Leeway leeway, std::int64_t& stepsLeft,
                             FieldCounts& counts)
{
    return CountSearch(graph, tokens, leeway, counts).run(stepsLeft);
}

} // namespace ckpt::jls

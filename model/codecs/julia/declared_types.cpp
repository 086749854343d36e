#include "model/codecs/julia/declared_types.h"

#include "model/codecs/julia/types.h"

namespace ckpt::julia {
namespace {

/// Types can share their parameters, so a small file can declare exponentially many slots. Past this many, a lost tuple
/// stays one lost value.
constexpr std::uint64_t mostRestoredSlots = 500'000;

Object tupleOfType(Graph& graph, Ref type, Refs items, std::vector<bool> omitted)
{
    return {.kind = isType(type, "Core.Tuple") ? Kind::Tuple : Kind::Struct,
            .type = type,
            .fields = graph.keep(Fields{slotNamesOf(type), std::move(omitted)}),
            .items = std::move(items)};
}

class LostTypeInference {
public:
    explicit LostTypeInference(Graph& graph) : m_graph(graph), m_singletons(graph) {}

    void run()
    {
        const std::size_t count = m_graph.objects().size(); // This adds objects, which need no visit.
        for (std::size_t i = 0; i < count; ++i) {
            Object& object = m_graph.objects()[i];
            if (object.kind == Kind::Array && object.type) {
                for (Ref item : object.items)
                    declare(item, object.type);
            } else if (object.kind == Kind::Struct && bareNameOf(object.type) == "Chain" && object.items.size() == 1) {
                declare(object.items.front(), parameterOf(object.type, 0));
            } else if (object.kind == Kind::Struct || object.kind == Kind::Tuple || object.kind == Kind::Lost) {
                declare(&object, object.type);
            }
        }
    }

private:
    void declare(Ref value, Ref type)
    {
        if (!is(type, Kind::Type) || isType(type, "Core.Any"))
            return;
        if (value->kind == Kind::Lost && !value->type)
            value->type = type;
        if (value->kind == Kind::Lost && holdsNoData(type))
            replace(*value, *m_singletons.of(type));
        if (isType(type, "Flux.Dense") || isType(type, "Main.Flux.Dense"))
            restoreDense(*value, type);
        const Refs* slots = slotTypesOf(type);
        const bool isTupleLike = value->kind == Kind::Tuple || value->kind == Kind::Lost || isNamedTuple(value);
        if (!slots || !isTupleLike || value->items.size() > slots->size() || !m_visited.insert(value).second)
            return;

        const NestingGuard guard(m_depth);
        if (value->kind == Kind::Lost || value->isPartial)
            restoreSlots(*value, type, *slots);
        for (std::size_t i = 0; i < value->items.size(); ++i)
            declare(value->items[i], (*slots)[i]);
    }

    /// The parameters of Dense{σ, weight, bias} are the types of all its fields, so lost fields can be restored.
    void restoreDense(Object& value, Ref type)
    {
        const bool isStruct = value.kind == Kind::Struct && !value.items.empty() && value.items.size() <= 3;
        if (type->items.size() != 3 || (value.kind != Kind::Lost && !isStruct) || !m_visited.insert(&value).second)
            return;
        const NestingGuard guard(m_depth);
        if (value.kind == Kind::Lost || value.isPartial) {
            Refs items = value.items;
            while (items.size() < 3)
                items.push_back(m_graph.lost(value.damage));
            const Fields* fields =
                m_graph.keep(Fields{{"weight", "bias", "σ"}, {false, false, holdsNoData(type->items[0])}});
            value = {.kind = Kind::Struct, .type = type, .fields = fields, .items = std::move(items)};
        }
        for (std::size_t i = 0; i < value.items.size(); ++i)
            declare(value.items[i], type->items[(i + 1) % 3]);
    }

    static void replace(Object& lost, const Object& known)
    {
        lost = known;
        lost.isInterned = false;
    }

    void restoreSlots(Object& value, Ref type, const Refs& slots)
    {
        m_restoredSlots += slots.size();
        if (m_restoredSlots > mostRestoredSlots)
            return;
        Refs items = value.items;
        std::vector<bool> omitted(slots.size());
        for (std::size_t i = items.size(); i < slots.size(); ++i) {
            omitted[i] = holdsNoData(slots[i]);
            items.push_back(omitted[i] ? m_singletons.of(slots[i]) : m_graph.lost(value.damage));
        }
        value = tupleOfType(m_graph, type, std::move(items), std::move(omitted));
    }

    static bool holdsNoData(const Object* type)
    {
        const bool isFunction = bareNameOf(type).starts_with('#') && bareNameOf(type).rfind('#') == 0;
        return isFunction || isType(type, "Core.Nothing") || (slotTypesOf(type) && slotTypesOf(type)->empty());
    }

    Graph& m_graph;
    Singletons m_singletons;
    std::unordered_set<Ref> m_visited;
    std::uint64_t m_restoredSlots = 0;
    std::size_t m_depth = 0;
};

} // namespace

Ref Singletons::of(Ref type)
{
    return m_values.get(type, [&] {
        const Refs* slots = slotTypesOf(type);
        if (!slots)
            return m_graph.singleton(type);
        Refs items = mapEach(*slots, [&](Ref slot) { return of(slot); });
        return m_graph.add(tupleOfType(m_graph, type, std::move(items), std::vector(slots->size(), true)));
    });
}

void inferLostTypes(Graph& graph)
{
    if (graph.hasLosses())
        LostTypeInference(graph).run();
}

} // namespace ckpt::julia

#include "model/formats/jls/assembly.h"

#include "model/codecs/julia/field_names.h"
#include "model/codecs/julia/types.h"

#include <algorithm>

namespace ckpt::jls {
namespace {

using namespace julia;

bool isBufferToken(const Token& token)
{
    return token.object->kind == Kind::Buffer;
}

class Assembler {
public:
    Assembler(Graph& graph, std::span<const Token> tokens, const FieldCounts& counts,
              const std::function<const Finding*()>& damage)
        : m_graph(graph), m_tokens(tokens), m_counts(counts), m_damage(damage)
    {
    }

    Assembled run()
    {
        const auto lastArray = std::ranges::find_if(m_tokens.rbegin(), m_tokens.rend(), isBufferToken);
        Assembled result;
        while (m_next < m_tokens.size()) {
            if (m_tokens[m_next].object->kind == Kind::Group) {
                result.values.push_back(nextValue()->items.front());
            } else if (std::cmp_less(m_next, m_tokens.rend() - lastArray)) { // One Serializer wrote several values.
                result.values.push_back(nextValue());
            } else {
                result.surplus = m_tokens[m_next].offset;
                break;
            }
        }
        return result;
    }

private:
    /// The search has held the depth to its limit.
    Ref nextValue()
    {
        const Token& token = m_tokens[m_next];
        const std::optional<std::uint64_t> count = m_counts.ofTokens[m_next++];
        Ref object = token.object;
        if (token.itemCount == 0U)
            return object;
        while (object->items.size() != count && m_next < m_tokens.size())
            object->items.push_back(nextValue());
        if (object->items.size() != count)
            markPartial(*object, count);
        if (object->kind == Kind::Struct && object->items.empty() && object->form == Form::Inline && !object->isPartial)
            return m_graph.singleton(object->type);
        if (object->kind == Kind::Struct)
            nameFields(*object, count);
        if (isType(object->type, "Base.IdDict") && object->kind == Kind::Struct)
            unhash(*object);
        return object;
    }

    /// One lost item stands for all, whose number a damaged file could make as large as it likes.
    void markPartial(Object& object, std::optional<std::uint64_t> count)
    {
        object.damage = m_damage();
        const bool lacksValue = object.kind == Kind::Dict ? object.items.size() % 2 == 1 : count.has_value();
        if (lacksValue)
            object.items.push_back(m_graph.lost(object.damage));
        object.isPartial = object.items.size() != count;
        if (object.isPartial)
            object.elements = nullptr;
    }

    void nameFields(Object& record, std::optional<std::uint64_t> count)
    {
        const Fields*& fields = m_fields[{record.type, record.items.size(), record.isPartial}];
        if (!fields) {
            std::vector<std::string> names =
                record.type->fields ? record.type->fields->names
                                    : fieldNamesOf(record.type, count.value_or(record.items.size()), !count);
            // A named tuple's other slots are restored from its type.
            if (!isNamedTuple(&record))
                names.resize(std::min(names.size(), record.items.size()));
            fields = m_graph.keep(Fields{.names = std::move(names)});
        }
        record.fields = fields;
    }

    /// Early versions of Julia write an IdDict's table, in which each key is followed by its value.
    void unhash(Object& dict)
    {
        if (dict.items.empty() || dict.items.front()->kind != Kind::Array)
            return;
        const Refs& table = dict.items.front()->items;
        m_graph.charge(table.size());
        Refs pairs;
        for (std::size_t i = 0; i + 1 < table.size(); i += 2) {
            if (table[i + 1]->kind != Kind::Undefined)
                pairs.insert(pairs.end(), {table[i], table[i + 1]});
        }
        dict = {.kind = Kind::Dict, .type = dict.type, .items = std::move(pairs)};
    }

    Graph& m_graph;
    std::span<const Token> m_tokens;
    const FieldCounts& m_counts;
    const std::function<const Finding*()>& m_damage;
    std::map<std::tuple<Ref, std::size_t, bool>, const Fields*> m_fields;
    std::size_t m_next = 0;
};

} // namespace

Assembled assemble(Graph& graph, std::span<const Token> tokens, const FieldCounts& counts,
                   const std::function<const Finding*()>& damage)
{
    return Assembler(graph, tokens, counts, damage).run();
}

Refs looseArraysOf(std::span<const Token> tokens)
{
    Refs arrays;
    std::unordered_set<Ref> seen;
    for (std::size_t i = 1; i < tokens.size(); ++i) {
        if (!isBufferToken(tokens[i]) || !seen.insert(tokens[i].object).second)
            continue;
        const Token& before = tokens[i - 1];
        const bool isHooked = before.object->kind == Kind::Custom;
        if (isHooked)
            before.object->items = {tokens[i].object};
        arrays.push_back(isHooked ? before.object : tokens[i].object);
    }
    return arrays;
}

} // namespace ckpt::jls

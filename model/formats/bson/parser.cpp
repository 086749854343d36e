#include "model/formats/bson/parser.h"

#include "model/codecs/compression/crc32.h"
#include "model/codecs/julia/types.h"
#include "model/core/text.h"
#include "model/formats/bson/tag_decoder.h"
#include "model/formats/contract/trailing_bytes.h"

#include <algorithm>
#include <set>

namespace ckpt::bson {
namespace {

using namespace julia;

class Parser {
public:
    Parser(const SharedBytes& file, Contents& contents)
        : m_file(file), m_contents(contents), m_graph(contents.graph), m_tags(file, m_graph), m_shared(m_graph)
    {
    }

    void parse()
    {
        const auto length = load<std::uint32_t>(m_file->read({0, sizeof(std::uint32_t)}));
        if (length > m_file->size())
            m_cut = m_contents.noteCut(length, m_file->size());

        // Shared objects may come before or after their users, so find them first.
        const std::vector<RawElement> variables = rawElementsIn({0, length});
        for (const RawElement& variable : variables) {
            if (variable.key == backrefsKey && variable.type == ElementType::Array)
                m_backrefs = rawElementsIn(variable.value);
        }
        Refs pairs;
        for (const RawElement& variable : variables) {
            if (variable.key != backrefsKey)
                pairs.insert(pairs.end(), {m_graph.symbol(variable.key), valueAt(variable)});
        }
        if (!m_contents.findings.empty())
            salvageBackrefs(pairs);
        else if (length < m_file->size())
            m_contents.findings.push_back(trailingBytes(length, m_file->size(), "BSON.jl"));
        m_contents.finish(std::move(pairs));
    }

private:
    /// Runs `step`, and returns the damage that stopped it, if any.
    template <typename Step>
    const Finding* attempt(std::uint64_t position, Step step)
    {
        try {
            step();
            return nullptr;
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
            if (error.kind() == ErrorKind::Truncated && m_cut)
                return m_cut;
            return m_contents.noteDamage(
                {.code = FindingCode::Malformed,
                 .message = std::string(error.what()) + " The damage is near offset " + groupDigits(position) + ".",
                 .extent = Extent{.range = {position, 1}}});
        }
    }

    std::vector<RawElement> rawElementsIn(ByteRange document)
    {
        Cursor cursor(*m_file);
        std::vector<RawElement> raws;
        attempt(document.offset, [&] {
            forEachElement(cursor, document, m_elements, m_graph.stopToken(),
                           [&](const RawElement& raw) { raws.push_back(raw); });
        });
        return raws;
    }

    Ref valueAt(const RawElement& raw)
    {
        Ref value = nullptr;
        const std::uint64_t before = m_undecoded;
        const Finding* damage = attempt(raw.value.offset, [&] {
            Cursor cursor(*m_file, raw.value.offset);
            value = m_tags.valueOf(readElement(cursor, raw));
        });
        m_undecoded = before;
        return damage ? m_graph.lost(damage) : value;
    }

    Element readElement(Cursor& cursor, const RawElement& raw)
    {
        Element element = {.key = raw.key, .type = raw.type};
        const auto number = [&](DType dtype) {
            return m_graph.bits(typeFor(m_graph, dtype), cursor.take(sizeOf(dtype)));
        };
        switch (raw.type) {
        case ElementType::Boolean: element.object = number(DType::Bool); break;
        case ElementType::Int32: element.object = number(DType::Int32); break;
        case ElementType::Int64: element.object = number(DType::Int64); break;
        case ElementType::Double: element.object = number(DType::Float64); break;
        case ElementType::String:
            limits::textBytes.enforce(std::min(raw.value.size, cursor.remaining()));
            element.text = cursor.readText(cursor.read<std::uint32_t>() - 1);
            break;
        case ElementType::Binary:
            element.bytes = {raw.value.offset + 5, raw.value.size - 5}; // After the length and the subtype.
            element.damage = m_file->contains(element.bytes) ? nullptr : m_cut;
            break;
        case ElementType::Array: readItems(cursor, raw, element); break;
        case ElementType::Document:
            readItems(cursor, raw, element);
            element = {.key = raw.key, .type = raw.type, .object = decodeDocument(element, raw)};
            break;
        default: element.object = m_graph.nothing();
        }
        return element;
    }

    void readItems(Cursor& cursor, const RawElement& raw, Element& container)
    {
        const NestingGuard guard(m_depth);
        std::uint64_t reached = raw.value.offset + sizeof(std::uint32_t);
        const Finding* damage = attempt(raw.value.offset, [&] {
            forEachElement(cursor, raw.value, m_elements, m_graph.stopToken(), [&](const RawElement& item) {
                const std::uint64_t before = m_undecoded;
                Element& element = container.items.emplace_back(readElement(cursor, item));
                // A list in a list means the same under any tag, so decode it at once: its elements take more memory.
                if (raw.type == ElementType::Array && item.type == ElementType::Array)
                    element = {.object = m_tags.valueOf(element)};
                m_undecoded = (element.items.empty() ? before : m_undecoded) + 1;
                limits::nodes.enforce(m_undecoded);
                reached = item.value.end();
            });
        });
        // The declared length tells whether anything followed the last element that was read.
        const bool lacksItems = damage && reached + 1 < raw.value.end();
        if (lacksItems || raw.type == ElementType::Document)
            container.damage = damage;
        if (lacksItems && raw.type == ElementType::Array)
            container.items.push_back({.object = m_graph.lost(damage)});
    }

    Ref decodeDocument(const Element& document, const RawElement& raw)
    {
        if (document.damage) { // Its damage is reported already, so a failure adds no finding.
            try {
                return decodeOrFollow(document);
            } catch (const Error& error) {
                if (!error.isDamage())
                    throw;
                return m_graph.lost(document.damage);
            }
        }
        Ref object = nullptr;
        const Finding* damage = attempt(raw.value.offset, [&] { object = decodeOrFollow(document); });
        return damage ? m_graph.lost(damage) : object;
    }

    Ref decodeOrFollow(const Element& document)
    {
        const Element* tag = document.find("tag");
        if (!tag || tag->text != "backref")
            return m_tags.decodeDocument(document);
        const Element* target = document.find("ref");
        const std::int64_t number = target ? integerIn(target->object).value_or(0) : 0;
        const bool isListed = number >= 1 && number <= std::ssize(m_backrefs);
        if (number < 1 || (!isListed && m_contents.findings.empty()))
            throw Error(ErrorKind::Malformed, "A reference leads to no object.");
        return sharedObject(number);
    }

    Ref sharedObject(std::int64_t number)
    {
        Ref shared = m_shared.get(number, [&] {
            if (number > std::ssize(m_backrefs))
                return m_graph.lost(m_contents.noteDamage(m_contents.findings.front()));
            Ref object = valueAt(m_backrefs[number - 1]);
            // Only a mutable struct is listed here, so it has an identity even if it has no fields.
            return object->kind == Kind::Struct && object->isInterned ? m_graph.add(*object) : object;
        });
        if (shared->kind == Kind::Undefined && m_shared.isFinished(number))
            *shared = *m_graph.lost(m_contents.noteDamage(
                {.code = FindingCode::Malformed, .message = "A reference leads only to itself."}));
        return shared;
    }

    /// The code of a closure has only arrays of integers, so any other array marks an object as worth salvaging.
    bool holdsFloats(const Object* object)
    {
        if (object->kind == Kind::Buffer)
            return !isInteger(object->elements->dtype);
        if (const auto [known, isNew] = m_holdsFloats.try_emplace(object, false); !isNew)
            return known->second;
        const NestingGuard guard(m_depth);
        const bool holdsAny = std::ranges::any_of(object->items, [&](const Object* item) { return holdsFloats(item); });
        return m_holdsFloats[object] = holdsAny;
    }

    /// Shared objects whose users were lost. BSON.jl lists one again for each further use, so copies are left out.
    void salvageBackrefs(Refs& variables)
    {
        std::set<std::pair<std::uint64_t, std::uint32_t>> seen;
        const auto isNew = [&](const RawElement& raw) {
            if (!m_file->contains(raw.value))
                return false;
            const Bytes start = m_file->read({raw.value.offset, std::min(raw.value.size, mebibyte)});
            return seen.emplace(raw.value.size, crc32Of(start)).second;
        };
        for (std::int64_t number = 1; number <= std::ssize(m_backrefs); ++number) {
            if (m_shared.has(number))
                isNew(m_backrefs[number - 1]);
        }
        // The last copy is the one that references lead to.
        for (std::int64_t number = std::ssize(m_backrefs); number >= 1; --number) {
            if (m_shared.has(number) || !isNew(m_backrefs[number - 1]))
                continue;
            Ref object = sharedObject(number);
            if (object->kind == Kind::Buffer || holdsFloats(object))
                variables.insert(variables.end(), {m_graph.inventedKey(number), object});
        }
    }

    SharedBytes m_file;
    Contents& m_contents;
    Graph& m_graph;
    TagDecoder m_tags;
    Budget m_elements{limits::objects};
    std::uint64_t m_undecoded = 0; ///< Elements that wait for the end of their document, which has the tag.
    std::vector<RawElement> m_backrefs;
    ObjectMemo<std::int64_t> m_shared;
    std::unordered_map<const Object*, bool> m_holdsFloats;
    const Finding* m_cut = nullptr;
    std::size_t m_depth = 0;
};

} // namespace

void parse(const SharedBytes& file, Contents& contents)
{
    Parser(file, contents).parse();
}

} // namespace ckpt::bson

#include "model/codecs/pickle/splice.h"
#include "model/formats/bson/bson_format.h"
#include "model/formats/bson/elements.h"
#include "model/formats/contract/twins.h"

#include <algorithm>

namespace ckpt::bson {
namespace {

using RawElements = std::vector<RawElement>;

bool hasElements(const RawElement& raw)
{
    return raw.type == ElementType::Document || raw.type == ElementType::Array;
}

const RawElement* find(const RawElements& raws, std::string_view key)
{
    const auto raw = std::ranges::find(raws, key, &RawElement::key);
    return raw == raws.end() ? nullptr : &*raw;
}

/// The cut file or its twin.
class RawFile {
public:
    RawFile(SharedBytes file, std::stop_token stop)
        : m_file(std::move(file)), m_cursor(*m_file), m_stop(std::move(stop))
    {
    }

    ByteRange root() const { return {0, load<std::uint32_t>(m_file->read({0, sizeof(std::uint32_t)}))}; }
    bool holds(ByteRange range) const { return m_file->contains(range); }
    SharedBytes bytesOf(const RawElement& raw) const { return slice(m_file, raw.value); }

    /// The elements that start within the file. The value of the last may be cut.
    RawElements rawElementsIn(ByteRange document)
    {
        RawElements raws;
        try {
            forEachElement(m_cursor, document, m_elements, m_stop, [&](const RawElement& raw) { raws.push_back(raw); });
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Truncated)
                throw;
        }
        return raws;
    }

    /// The number in `_backrefs` that a document with these elements stands for, if it is such a reference.
    std::optional<std::uint64_t> referenceIn(const RawElements& raws) const
    {
        const RawElement* number = raws.size() <= 2 && find(raws, "tag") ? find(raws, "ref") : nullptr;
        if (!number || number->type != ElementType::Int64 || !holds(number->value))
            return std::nullopt;
        return load<std::uint64_t>(m_file->read(number->value));
    }

private:
    SharedBytes m_file;
    Cursor m_cursor;
    std::stop_token m_stop;
    Budget m_elements{limits::objects};
};

class Completer {
public:
    explicit Completer(const Twins& twins)
        : m_twins(twins), m_own(twins.cutBytes, twins.stop), m_twin(twins.twinBytes(), twins.stop)
    {
    }

    SharedBytes complete()
    {
        if (m_own.holds(m_own.root()))
            m_twins.refuse("the source is not cut, but damaged within");
        const RawElements own = m_own.rawElementsIn(m_own.root());
        RawElements twin = m_twin.rawElementsIn(m_twin.root());
        adoptVariableName(own, twin);
        if (find(own, backrefsKey) || find(twin, backrefsKey))
            requireSameReferences(own, twin);
        return document(m_own.root(), own, twin);
    }

private:
    /// Where the twin calls one variable by another name, it gets the source's.
    void adoptVariableName(const RawElements& own, RawElements& twin) const
    {
        const auto unmatchedIn = [](auto& raws, const RawElements& others) {
            std::vector<decltype(raws.data())> unmatched;
            for (auto& raw : raws) {
                if (hasElements(raw) && raw.key != backrefsKey && !find(others, raw.key))
                    unmatched.push_back(&raw);
            }
            return unmatched;
        };
        const std::vector<const RawElement*> variables = unmatchedIn(own, twin);
        if (variables.size() != 1)
            return;
        std::vector<RawElement*> candidates = unmatchedIn(twin, own);
        const RawElement& variable = *variables.front();
        if (candidates.size() > 1 || m_own.holds(variable.value))
            std::erase_if(candidates, [&](const RawElement* each) { return each->value.size != variable.value.size; });
        if (candidates.size() == 1)
            candidates.front()->key = variable.key;
    }

    /// A reference is a position in `_backrefs`. The result mixes both files, so their positions must agree.
    void requireSameReferences(const RawElements& own, const RawElements& twin)
    {
        const NestingGuard guard(m_depth);
        if (const std::optional<std::uint64_t> number = m_own.referenceIn(own);
            number && number != m_twin.referenceIn(twin))
            m_twins.refuse("it shares other objects than the source does, or lists them in another order");
        for (std::size_t i = 0; i < own.size(); ++i) {
            if (!hasElements(own[i]))
                continue;
            const RawElement* other = i < twin.size() && twin[i].key == own[i].key ? &twin[i] : find(twin, own[i].key);
            requireSameReferences(m_own.rawElementsIn(own[i].value),
                                  other && hasElements(*other) ? m_twin.rawElementsIn(other->value) : RawElements());
        }
    }

    SharedBytes document(ByteRange range, const RawElements& own, const RawElements& twin)
    {
        const NestingGuard guard(m_depth);
        auto elements = std::make_shared<pickle::Splice>();
        const auto append = [&](const RawElement& raw, SharedBytes value) {
            elements->appendNumber<ElementType>(raw.type);
            elements->appendText(raw.key);
            elements->appendNumber<char>(0);
            elements->append(std::move(value));
        };

        std::set<std::string_view> written;
        for (const RawElement& raw : own) {
            written.insert(raw.key);
            if (m_own.holds(raw.value))
                append(raw, m_own.bytesOf(raw));
            else if (const RawElement* other = find(twin, raw.key))
                append(*other, valueOf(raw, *other));
            else
                m_twins.refuse("it has no " + raw.key + " where the source is cut");
        }
        // The declared length tells whether anything followed.
        const bool lacksElements = own.empty() || own.back().value.end() + 1 < range.end();
        for (const RawElement& raw : twin) {
            if (lacksElements && !written.contains(raw.key))
                append(raw, m_twin.bytesOf(raw));
        }

        const std::uint64_t length = sizeof(std::uint32_t) + elements->size() + 1;
        if (length > INT32_MAX)
            m_twins.refuse("together they pass the 2 GiB that BSON can hold");
        auto whole = std::make_shared<pickle::Splice>();
        whole->appendNumber<std::uint32_t>(static_cast<std::uint32_t>(length));
        whole->append(elements);
        whole->appendNumber<ElementType>(ElementType::End);
        return whole;
    }

    /// For the element that the cut runs through.
    SharedBytes valueOf(const RawElement& cut, const RawElement& other)
    {
        if (cut.type != other.type || !hasElements(cut))
            return m_twin.bytesOf(other);
        const RawElements own = m_own.rawElementsIn(cut.value);
        const RawElements twin = m_twin.rawElementsIn(other.value);

        // An array's size and type must match its data, so if the data is cut, all three come from the twin.
        const RawElement* ownData = find(own, "data");
        const RawElement* twinData = find(twin, "data");
        if (twinData && twinData->type == ElementType::Binary && find(twin, "tag") &&
            !(ownData && m_own.holds(ownData->value)))
            return m_twin.bytesOf(other);
        return document(cut.value, own, twin);
    }

    const Twins& m_twins;
    RawFile m_own;
    RawFile m_twin;
    std::size_t m_depth = 0;
};

} // namespace

WritePlan complete(const Twins& twins)
{
    return planBytes(Completer(twins).complete());
}

} // namespace ckpt::bson

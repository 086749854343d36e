#include "model/formats/bson/completion.h"

#include "model/codecs/pickle/splice.h"
#include "model/formats/bson/walk.h"
#include "model/formats/contract/twins.h"

#include <algorithm>

namespace ckpt::bson {
namespace {

using Places = std::vector<Place>;

bool hasElements(const Place& place)
{
    return place.type == ElementType::Document || place.type == ElementType::Array;
}

const Place* find(const Places& places, std::string_view key)
{
    const auto place = std::ranges::find(places, key, &Place::key);
    return place == places.end() ? nullptr : &*place;
}

/// One of the two files.
class Side {
public:
    Side(SharedBytes file, std::stop_token stop) : m_file(std::move(file)), m_cursor(*m_file), m_stop(std::move(stop))
    {
    }

    ByteRange root() const { return {0, load<std::uint32_t>(m_file->read({0, sizeof(std::uint32_t)}))}; }
    bool holds(ByteRange range) const { return m_file->contains(range); }
    SharedBytes bytesOf(const Place& place) const { return slice(m_file, place.value); }

    /// As far as the file goes, so the value of the last may be cut.
    Places placesIn(ByteRange document)
    {
        Places places;
        try {
            forEachElement(m_cursor, document, m_elements, m_stop,
                           [&](const Place& place) { places.push_back(place); });
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Truncated)
                throw;
        }
        return places;
    }

    /// The number in `_backrefs` that a document with these elements stands for, if it is such a reference.
    std::optional<std::uint64_t> referenceIn(const Places& places) const
    {
        const Place* number = places.size() <= 2 && find(places, "tag") ? find(places, "ref") : nullptr;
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
        const Places own = m_own.placesIn(m_own.root());
        Places twin = m_twin.placesIn(m_twin.root());
        adoptVariableName(own, twin);
        if (find(own, backrefsKey) || find(twin, backrefsKey))
            requireSameReferences(own, twin);
        return document(m_own.root(), own, twin);
    }

private:
    /// Where the twin calls one variable by another name, it gets the source's.
    void adoptVariableName(const Places& own, Places& twin) const
    {
        const auto strangersOf = [](auto& places, const Places& others) {
            std::vector<decltype(places.data())> strangers;
            for (auto& place : places) {
                if (hasElements(place) && place.key != backrefsKey && !find(others, place.key))
                    strangers.push_back(&place);
            }
            return strangers;
        };
        const std::vector<const Place*> variables = strangersOf(own, twin);
        if (variables.size() != 1)
            return;
        std::vector<Place*> candidates = strangersOf(twin, own);
        const Place& variable = *variables.front();
        if (candidates.size() > 1 || m_own.holds(variable.value))
            std::erase_if(candidates, [&](const Place* each) { return each->value.size != variable.value.size; });
        if (candidates.size() == 1)
            candidates.front()->key = variable.key;
    }

    /// Shared objects go by number, and the numbers in one part of the result will be looked up in the other.
    void requireSameReferences(const Places& own, const Places& twin)
    {
        const NestingGuard guard(m_depth);
        if (const std::optional<std::uint64_t> number = m_own.referenceIn(own);
            number && number != m_twin.referenceIn(twin))
            m_twins.refuse("it shares other objects than the source does, or lists them in another order");
        for (std::size_t i = 0; i < own.size(); ++i) {
            if (!hasElements(own[i]))
                continue;
            const Place* other = i < twin.size() && twin[i].key == own[i].key ? &twin[i] : find(twin, own[i].key);
            requireSameReferences(m_own.placesIn(own[i].value),
                                  other && hasElements(*other) ? m_twin.placesIn(other->value) : Places());
        }
    }

    SharedBytes document(ByteRange range, const Places& own, const Places& twin)
    {
        const NestingGuard guard(m_depth);
        auto elements = std::make_shared<pickle::Splice>();
        const auto append = [&](const Place& place, SharedBytes value) {
            elements->appendNumber<ElementType>(place.type);
            elements->appendText(place.key);
            elements->appendNumber<char>(0);
            elements->append(std::move(value));
        };

        std::set<std::string_view> written;
        for (const Place& place : own) {
            written.insert(place.key);
            if (m_own.holds(place.value))
                append(place, m_own.bytesOf(place));
            else if (const Place* other = find(twin, place.key))
                append(*other, valueOf(place, *other));
            else
                m_twins.refuse("it has no " + place.key + " where the source is cut");
        }
        // The declared length tells whether anything followed.
        const bool lacksElements = own.empty() || own.back().value.end() + 1 < range.end();
        for (const Place& place : twin) {
            if (lacksElements && !written.contains(place.key))
                append(place, m_twin.bytesOf(place));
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
    SharedBytes valueOf(const Place& cut, const Place& other)
    {
        if (cut.type != other.type || !hasElements(cut))
            return m_twin.bytesOf(other);
        const Places own = m_own.placesIn(cut.value);
        const Places twin = m_twin.placesIn(other.value);

        // An array's size and type must be those of its bytes.
        const Place* ownData = find(own, "data");
        const Place* twinData = find(twin, "data");
        if (twinData && twinData->type == ElementType::Binary && find(twin, "tag") &&
            !(ownData && m_own.holds(ownData->value)))
            return m_twin.bytesOf(other);
        return document(cut.value, own, twin);
    }

    const Twins& m_twins;
    Side m_own;
    Side m_twin;
    std::size_t m_depth = 0;
};

} // namespace

WritePlan complete(const Twins& twins)
{
    return planBytes(Completer(twins).complete());
}

} // namespace ckpt::bson

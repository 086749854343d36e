#include "model/formats/bson/census.h"

#include "model/formats/bson/walk.h"
#include "model/formats/julia/plain_values.h"

#include <algorithm>

namespace ckpt::bson {
namespace {

/// What an element puts into the tree, below its own entry.
struct Count {
    std::uint64_t entries = 0;
    std::uint64_t values = 0;
    bool isPlain = true;
    bool showsFields = false; ///< Of a type: whether its structs do.

    // Of an array or a document.
    std::uint64_t items = 0;
    std::uint64_t largestItem = 0; ///< The most entries that one item would have as a group.

    void add(const Count& item)
    {
        entries += item.entries;
        values += item.values;
        isPlain = isPlain && item.isPlain;
        ++items;
        largestItem = std::max({largestItem, item.entries, item.items});
    }

    Count asGroup() const { return {.entries = entries + items, .values = values, .isPlain = false, .items = items}; }

    Count asSequence() const
    {
        const bool folds = isPlain && values < julia::mostFolded;
        return folds ? Count{.values = values + 1, .items = items} : asGroup();
    }
};

constexpr Count oneValue = {.values = 1};
constexpr Count tensor = {.isPlain = false};

class Census {
public:
    Census(const ByteSource& file, const std::stop_token& stop) : m_cursor(file), m_stop(stop) {}

    Count countFile()
    {
        Count variables;
        forEachItem({0, m_cursor.read<std::uint32_t>()}, [&](const Place& variable) {
            const bool listsShared = variable.key == backrefsKey && variable.type == ElementType::Array;
            if (listsShared)
                countShared(variable, variables);
            else
                variables.add(countOf(variable));
        });
        return variables.asGroup();
    }

private:
    /// Damage takes the rest of one document, as it does from the parser.
    template <typename Visit>
    void forEachItem(ByteRange document, Visit visit)
    {
        try {
            forEachElement(m_cursor, document, m_elements, m_stop, visit);
        } catch (const Error& error) {
            if (!error.isDamage())
                throw;
        }
    }

    /// A shared object is listed again for each further use, so only the largest is sure to be in the tree.
    void countShared(const Place& list, Count& total)
    {
        Place place = {.type = ElementType::Null};
        forEachItem(list.value, [&](const Place& shared) {
            if (shared.value.size > place.value.size)
                place = shared;
        });
        const Count largest = countOf(place);
        total.entries += largest.entries;
        total.values += largest.values;
    }

    Count countOf(const Place& place)
    {
        switch (place.type) {
        case ElementType::Binary: return tensor;
        case ElementType::Array: return itemsOf(place).asSequence();
        case ElementType::Document: return countDocument(place);
        case ElementType::String: m_lastText = place.value; return oneValue;
        default: return oneValue;
        }
    }

    Count itemsOf(const Place& array)
    {
        const NestingGuard guard(m_depth);
        Count items;
        forEachItem(array.value, [&](const Place& item) { items.add(countOf(item)); });
        return items;
    }

    /// The keys come in any order, so the tag can give the rest a meaning only at the end.
    Count countDocument(const Place& document)
    {
        const NestingGuard guard(m_depth);
        Count members;
        std::optional<Count> data;
        std::string tag;
        bool showsFields = false;
        forEachItem(document.value, [&](const Place& member) {
            const std::string_view key = member.key;
            if (key == "data" && member.type == ElementType::Array) {
                members.add(data.emplace(itemsOf(member)).asSequence());
                return;
            }
            const Count count = countOf(member);
            members.add(count);
            if (key == "tag" && member.type == ElementType::String)
                tag = lastText();
            else if (key == "name" && member.type == ElementType::Array)
                showsFields = typeShowsFields(lastText());
            else if (key == "type")
                showsFields = count.showsFields;
        });

        if (tag == "array" || tag == "tuple")
            return data ? data->asSequence() : tensor;
        if (tag == "struct" && data && data->items > 0)
            return showsFields ? data->asGroup() : Count{.entries = data->largestItem, .values = data->values};
        return tag.empty() ? members.asGroup() : Count{.values = 1, .showsFields = showsFields};
    }

    /// A dictionary's fields are its keys and its values, which pair up.
    static bool typeShowsFields(std::string_view typeName)
    {
        return !typeName.ends_with("Dict") && typeName != "Complex";
    }

    std::string lastText()
    {
        constexpr std::uint64_t framing = 5; // The length and the terminator.
        constexpr std::uint64_t longestOfInterest = 64;
        if (m_lastText.size <= framing || m_lastText.size > longestOfInterest)
            return {};
        m_cursor.seek(m_lastText.offset + sizeof(std::uint32_t));
        return m_cursor.readText(m_lastText.size - framing);
    }

    Cursor m_cursor;
    const std::stop_token& m_stop;
    Budget m_elements{limits::objects};
    ByteRange m_lastText;
    std::size_t m_depth = 0;
};

} // namespace

Tally takeCensus(const ByteSource& file, const std::stop_token& stop)
{
    const Count count = Census(file, stop).countFile();
    Tally tally;
    tally.addEntries(count.entries);
    tally.addValues(count.values);
    return tally;
}

} // namespace ckpt::bson

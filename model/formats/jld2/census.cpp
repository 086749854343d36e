#include "model/formats/jld2/census.h"

#include "model/codecs/julia/types.h"
#include "model/formats/jld2/decoder.h"
#include "model/formats/julia/plain_values.h"

#include <algorithm>
#include <utility>

namespace ckpt::jld2 {
namespace {

using namespace julia;

/// Heaps, and values in several chunks, are searched for the next header. A large file is not read in full for that.
constexpr std::uint64_t mostSearched = 256 * mebibyte;

/// What one element of a datatype is in the tree.
struct Meaning {
    bool isStruct = false;
    bool isOrderedDict = false;
    std::uint64_t fields = 0; ///< With those of the structs inside it.
};

/// Types, complex numbers, and what JLD2 or a hook wraps around a value, have no entries for their fields.
bool showsFields(const Encoding& encoding)
{
    const Object* type = encoding.type;
    return encoding.datatype->typeClass == Datatype::Class::Compound && type && !encoding.writtenType &&
           !encoding.isTypeRecord() && !isType(type, "Base.Complex") && packageOf(type) != "JLD2";
}

class Census {
public:
    Census(const SharedBytes& file, const std::stop_token& stop)
        : m_contents(Library::Jld2, stop), m_decoder(file, m_contents)
    {
    }

    Tally take()
    {
        try {
            m_decoder.records().scan(textHeaderSize + superblockSize, mostSearched, m_contents.graph.stopToken(),
                                     [&](const ObjectHeader& header) { count(header); });
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Unsupported) // The decoder says so, if anything leads there.
                throw;
        }
        return m_tally;
    }

private:
    void count(const ObjectHeader& header)
    {
        if (header.isGroup && (header.links.empty() || header.links.front().name != firstTypeName)) {
            m_groupsAndTensors.spend(1);
            m_tally.addEntries(
                std::ranges::count_if(header.links, [](const Link& link) { return link.name != typesGroupName; }));
        }
        if (!header.datatype || !header.layout)
            return;
        const bool isArray = header.dataspace.kind == Dataspace::Kind::Simple;
        if (!isArray && !header.datatype->committed)
            return; // A number or a string, which its holder has counted.
        const Encoding& encoding = m_decoder.encodingOf(*header.datatype);
        if (encoding.isEmpty || encoding.datatype->size == 0)
            return;
        if (!isArray)
            countScalar(encoding);
        else if (encoding.datatype->isNumber())
            m_groupsAndTensors.spend(1);
        else if (!encoding.datatype->isSelfContained())
            countArray(encoding, elementsPresent(header, encoding));
    }

    /// The header of a cut file still promises all that was meant to follow.
    std::uint64_t elementsPresent(const ObjectHeader& header, const Encoding& encoding)
    {
        const DataLayout& layout = *header.layout;
        const bool isWhole = layout.isOneRun && m_decoder.records().file()->contains(layout.range);
        if (!isWhole || header.seal != ObjectHeader::Seal::Intact)
            return 0;
        return layout.filters.empty() ? layout.range.size / encoding.datatype->size
                                      : elementCount(header.dataspace.shape);
    }

    void countScalar(const Encoding& encoding)
    {
        const Meaning& meaning = meaningOf(encoding);
        m_structs.spend(meaning.isStruct ? 1 : 0);
        m_tally.addEntries(meaning.fields);
        m_keysFollow = m_keysFollow || meaning.isOrderedDict;
    }

    void countArray(const Encoding& encoding, std::uint64_t count)
    {
        if (std::exchange(m_keysFollow, false))
            return;
        const Meaning& meaning = meaningOf(encoding);
        if (meaning.isStruct || count >= mostFolded)
            m_tally.addEntries(checkedMultiply(count, 1 + meaning.fields));
        else
            m_tally.addValues(count);
    }

    const Meaning& meaningOf(const Encoding& encoding)
    {
        const auto [known, isNew] = m_meanings.try_emplace(&encoding);
        Meaning& meaning = known->second;
        if (!isNew || !showsFields(encoding))
            return meaning;
        const bool isTuple = isType(encoding.type, "Core.Tuple");
        const NestingGuard guard(m_depth);
        const std::string_view name = bareNameOf(encoding.type);
        meaning = {.isStruct = !isTuple, .isOrderedDict = name == "OrderedDict"};
        if (name == "Pair" || meaning.isOrderedDict) // A key and its value are one entry.
            return meaning;
        for (const Encoding* member : encoding.members)
            meaning.fields = checkedAdd(meaning.fields, meaningOf(*member).fields);
        const bool mayFold = isTuple && meaning.fields == 0;
        meaning.fields += mayFold ? 0 : encoding.fields.size();
        return meaning;
    }

    // Types have to be decoded. These are apart from the real reading, so that they leave no mark on it.
    Contents m_contents;
    Decoder m_decoder;

    Tally m_tally;

    // Each of these is an entry, even in a list that seemed short enough to fold.
    Budget m_groupsAndTensors{limits::nodes};
    Budget m_structs{limits::nodes};

    std::unordered_map<const Encoding*, Meaning> m_meanings;
    std::size_t m_depth = 0;
    bool m_keysFollow = false;
};

} // namespace

Tally takeCensus(const SharedBytes& file, const std::stop_token& stop)
{
    return Census(file, stop).take();
}

} // namespace ckpt::jld2
